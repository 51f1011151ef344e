package code

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/internal/tools/workspace"
)

const (
	maxMatches = 1000
	maxPattern = 1000
)

type searchArgs struct {
	Pattern string `json:"pattern" jsonschema:"text, or a regular expression"`
}

func (b toolbox) searchFiles(ctx context.Context, args searchArgs) (string, error) {
	if args.Pattern == "" || len(args.Pattern) > maxPattern || strings.Contains(args.Pattern, "\n") {
		return "", fmt.Errorf("pattern must be one line of 1 to %d bytes", maxPattern)
	}
	// Models write "f(x)" as often as "f\(x\)", so a line matches as plain text or as an expression.
	m := matcher{literal: args.Pattern}
	if regexp.QuoteMeta(args.Pattern) != args.Pattern {
		m.expr, _ = regexp.Compile("(?m)" + args.Pattern) // what is no expression is plain text
	}
	var out strings.Builder
	var unclear []string
	matches := 0
	skipped, err := b.ws.Scan(ctx, func(path string, data []byte) bool {
		content, _, err := text.Decode(data)
		if err != nil && !errors.Is(err, text.ErrBinary) {
			unclear = append(unclear, path)
		}
		if content = toLF(content); err != nil || m.index(content) < 0 {
			return true
		}
		number := 0
		for line := range strings.Lines(content) {
			number++
			line = strings.TrimSuffix(line, "\n")
			if at := m.index(line); at >= 0 {
				if matches++; matches > maxMatches {
					return false
				}
				fmt.Fprintf(&out, "%s:%d: %s\n", workspace.QuotePath(path), number, excerpt(line, at))
			}
		}
		return true
	})
	if err != nil {
		return "", err
	}
	if matches == 0 {
		out.WriteString("No matches.\n")
	} else if matches > maxMatches {
		fmt.Fprintf(&out, "[Stopped after %d matches. Use a narrower pattern.]\n", maxMatches)
	}
	if skipped = append(skipped, unclear...); len(skipped) > 0 {
		fmt.Fprintf(&out, "[Not searched, as too large or unreadable: %s]\n", some(skipped))
	}
	return out.String(), nil
}

type matcher struct {
	literal string
	expr    *regexp.Regexp // may be nil
}

func (m matcher) index(s string) int {
	if at := strings.Index(s, m.literal); at >= 0 || m.expr == nil {
		return at
	}
	if span := m.expr.FindStringIndex(s); span != nil {
		return span[0]
	}
	return -1
}

// some names the first few paths.
func some(paths []string) string {
	const shown = 10
	var names []string
	for _, path := range paths[:min(len(paths), shown)] {
		names = append(names, workspace.QuotePath(path))
	}
	if len(paths) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(paths)-shown))
	}
	return strings.Join(names, ", ")
}
