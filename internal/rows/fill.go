package rows

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/usho/usho/internal/text"
)

// maxTask bounds a task with its values in place, in bytes. It is far above any model's window.
const maxTask = 16 << 20

// Template is a task with placeholders: {column}, or {column[0].key} for a part of a value that is
// JSON. {{word}} stands for a plain {word}. Values are never read as placeholders.
type Template struct {
	task    string
	columns []string // that parts were made for
	parts   []part
	found   map[string]bool // the placeholders that some row had a value for
}

// part is plain text, or a placeholder and its name.
type part struct {
	text   string
	column int // negative for plain text
	path   []string
}

// NewTemplate returns a template for the rows of one file.
func NewTemplate(task string) *Template { return &Template{task: task, found: map[string]bool{}} }

// Fill is [Template.Replace], but puts the whole row below a task that has no placeholder.
func (t *Template) Fill(r Row) (string, error) {
	task, err := t.Replace(r)
	if err != nil || slices.ContainsFunc(t.parts, part.isPlaceholder) {
		return task, err
	}
	return strings.TrimLeft(strings.TrimRight(task, " \r\n")+"\n\n"+r.describe(), "\n"), nil
}

// Replace puts the row's values in place of the placeholders.
func (t *Template) Replace(r Row) (_ string, err error) {
	if t.parts == nil || !slices.Equal(t.columns, r.Columns) {
		if t.parts, err = parse(t.task, r.Columns); err != nil {
			return "", err
		}
		t.columns = r.Columns
	}
	var b strings.Builder
	for _, p := range t.parts {
		value := p.text
		if p.isPlaceholder() {
			var ok bool
			if value, ok = follow(r.Value(p.column), p.path); ok {
				t.found[p.text] = true
			}
		}
		if b.Len()+len(value) > maxTask {
			return "", r.tooLarge()
		}
		b.WriteString(value)
	}
	return b.String(), nil
}

// Finish is called after the last row. A part of a value may be missing in some rows, but one
// that is missing in all of them is a mistake in the task.
func (t *Template) Finish() error {
	for _, p := range t.parts {
		if p.isPlaceholder() && !t.found[p.text] {
			return missing(p.text, "but no row has JSON with that part in its column "+quote(t.columns[p.column]))
		}
	}
	return nil
}

func (p part) isPlaceholder() bool { return p.column >= 0 }

// Value is empty for a column that only later rows have.
func (r Row) Value(column int) string {
	if column < len(r.Values) {
		return r.Values[column]
	}
	return ""
}

func (r Row) tooLarge() error {
	row := "a row"
	if r.Line > 0 {
		row = fmt.Sprintf("the row on line %d", r.Line)
	}
	return fmt.Errorf("with the values of %s the task is longer than the limit of %d MiB; name a large value only once", row, maxTask>>20)
}

func isLines(columns []string) bool { return len(columns) == 1 && columns[0] == lineColumn }

func (r Row) describe() string {
	if isLines(r.Columns) {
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
