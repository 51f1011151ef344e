package text

import "strings"

// maxName bounds the work of comparing. Nothing longer is a mistyped name.
const maxName = 256

// Nearest returns the valid name that was most likely meant, or "" when none is near.
// Near is a slip in every third letter, or one name being the start or the end of the other.
func Nearest(name string, valid []string) string {
	if name == "" || len(name) > maxName {
		return ""
	}
	a := strings.ToLower(name)
	best, least := "", 0
	for _, candidate := range valid {
		if len(candidate) > maxName {
			continue
		}
		b := strings.ToLower(candidate)
		ra, rb := []rune(a), []rune(b)
		d := distance(ra, rb)
		near := d <= max(len(ra), len(rb))/3 || isPart(a, b) || isPart(b, a)
		if near && (best == "" || d < least) {
			best, least = candidate, d
		}
	}
	return best
}

func isPart(part, whole string) bool {
	return len(part) >= 4 && (strings.HasPrefix(whole, part) || strings.HasSuffix(whole, part))
}

// distance counts the insertions, deletions, substitutions and swaps that turn a into b.
func distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			substitute := old[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
