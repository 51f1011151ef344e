package rows

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/usho/usho/internal/text"
)

// Fill puts the row's values in place of each {column} in the task, or below a task that has none.
// Values are never read as placeholders. {{word}} stands for a plain {word}.
func (r Row) Fill(task string) (string, error) {
	var b strings.Builder
	filled := false
	for {
		end := strings.IndexByte(task, '}')
		if end < 0 {
			break
		}
		start := strings.LastIndexByte(task[:end], '{')
		before, name, after := task[:max(0, start)], task[start+1:end], task[end+1:]
		column := r.column(name)
		switch {
		case start < 0 || column < 0 && !isWord(name):
			b.WriteString(task[:end+1])
		case strings.HasSuffix(before, "{") && strings.HasPrefix(after, "}"):
			b.WriteString(before + name)
		case column >= 0:
			b.WriteString(before + r.Values[column])
			filled = true
		case strings.HasSuffix(before, "$"): // a shell variable
			b.WriteString(task[:end+1])
		default:
			return "", r.noColumn(name)
		}
		task = after
	}
	b.WriteString(task)
	if filled {
		return b.String(), nil
	}
	return strings.TrimLeft(strings.TrimRight(b.String(), " \r\n")+"\n\n"+r.describe(), "\n"), nil
}

// column finds a name as it is, or else without regard to case and surrounding spaces.
func (r Row) column(name string) int {
	if name == "" {
		return -1
	}
	if i := slices.Index(r.Columns, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(r.Columns, func(c string) bool { return c != "" && strings.EqualFold(c, strings.TrimSpace(name)) })
}

// isWord tells a placeholder from the braces of JSON, code or a regular expression.
func isWord(s string) bool {
	for i, c := range s {
		inner := unicode.IsDigit(c) || unicode.IsMark(c) || strings.ContainsRune(" -.", c)
		if !unicode.IsLetter(c) && c != '_' && (i == 0 || !inner) {
			return false
		}
	}
	return s != ""
}

func (r Row) isLine() bool { return len(r.Columns) == 1 && r.Columns[0] == lineColumn }

func (r Row) noColumn(name string) error {
	hint := "the columns are " + text.Printable(text.Shorten(strings.Join(r.Columns, ", "), 300))
	if near := text.Nearest(name, r.Columns); near != "" {
		hint = "did you mean {" + text.Printable(near) + "}?"
	} else if r.isLine() {
		hint = "plain lines have only {line}, and a table must be named .csv or .tsv"
	}
	return fmt.Errorf("the task has {%s}, which is not a column; %s (for plain braces, write {{%[1]s}})", text.Shorten(name, 80), hint)
}

func (r Row) describe() string {
	if r.isLine() {
		return r.Values[0]
	}
	var lines []string
	for i, value := range r.Values {
		if value != "" {
			lines = append(lines, r.Columns[i]+": "+strings.ReplaceAll(value, "\n", "\n  "))
		}
	}
	return strings.Join(lines, "\n")
}

func quote(s string) string { return strconv.Quote(text.Shorten(s, 40)) }
