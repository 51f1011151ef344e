package term

import (
	"strings"

	"github.com/usho/usho/internal/text"
)

// Diff makes a unified diff printable, and colours it.
func (o *Output) Diff(diff string) string {
	lines := strings.Split(text.Printable(diff), "\n")
	painted := make([]string, len(lines))
	for i, line := range lines {
		var style Style
		switch {
		case strings.HasPrefix(line, "diff "), isHeader(lines[i:]), i > 0 && isHeader(lines[i-1:]):
			style = Bold
		case strings.HasPrefix(line, "@@"):
			style = Cyan
		case strings.HasPrefix(line, "+"):
			style = Green
		case strings.HasPrefix(line, "-"):
			style = Red
		}
		painted[i] = o.Paint(style, line)
	}
	return strings.Join(painted, "\n")
}

func isHeader(lines []string) bool {
	return len(lines) > 2 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ") && strings.HasPrefix(lines[2], "@@")
}
