package code

import (
	"fmt"
	"strings"
)

// notFound shows the part of the file that is most like the text that an edit looked for.
func notFound(path, content, old string) error {
	const maxCompared, maxShown = 20, 30
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	wanted := strings.Split(strings.Trim(old, "\n"), "\n")
	compared := wanted[:min(len(wanted), maxCompared)]

	// Each line of old votes for the start that would put it on a line like it.
	votes := make([]float64, len(lines))
	for i, want := range compared {
		pairs := bytePairs(strings.TrimSpace(want))
		for start := 0; start+i < len(lines); start++ {
			votes[start] += pairs.similarity(strings.TrimSpace(lines[start+i]))
		}
	}
	best := 0
	for start, vote := range votes {
		if vote > votes[best] {
			best = start
		}
	}
	if votes[best] < 0.3 {
		return fmt.Errorf("old is not in %s, and nothing like it is. Read the file again", path)
	}
	hint := "Copy it exactly, without the line numbers"
	if strings.Contains(strings.Join(strings.Fields(content), ""), strings.Join(strings.Fields(old), "")) {
		hint = "Only the spaces, tabs or line breaks differ. " + hint
	}
	return fmt.Errorf("old is not in %s. %s. The nearest text is:\n%s", path, hint, numbered(lines, best-1, best+min(len(wanted), maxShown)+1))
}

// ambiguous shows the first few places where an edit would fit.
func ambiguous(path, content, old string) error {
	const maxShown = 5
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	var places []string
	for from := 0; len(places) < maxShown; from++ {
		at := strings.Index(content[from:], old)
		if at < 0 {
			break
		}
		from += at
		line := strings.Count(content[:from], "\n")
		places = append(places, numbered(lines, line-1, line+2))
	}
	return fmt.Errorf("old occurs %d times in %s. Add the lines around it, so that it occurs once, or set all to replace each:\n%s",
		max(len(places), strings.Count(content, old)), path, strings.Join(places, "--\n"))
}

// numbered prints lines[from:to] as read_file does.
func numbered(lines []string, from, to int) string {
	var out strings.Builder
	for i := max(from, 0); i < min(to, len(lines)); i++ {
		fmt.Fprintf(&out, "%d\t%s\n", i+1, excerpt(lines[i], 0))
	}
	return out.String()
}

// pairSet holds the pairs of adjacent bytes in a line.
type pairSet struct {
	has  [256][256]bool
	size int
}

func bytePairs(s string) *pairSet {
	p := &pairSet{size: len(s) - 1}
	for i := 1; i < len(s); i++ {
		p.has[s[i-1]][s[i]] = true
	}
	return p
}

// similarity is the share of pairs that two lines have in common, from 0 to 1.
func (p *pairSet) similarity(s string) float64 {
	shared := 0
	for i := 1; i < len(s); i++ {
		if p.has[s[i-1]][s[i]] {
			shared++
		}
	}
	if shared == 0 {
		return 0
	}
	return 2 * float64(min(shared, p.size)) / float64(p.size+len(s)-1)
}
