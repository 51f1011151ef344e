package term

import (
	"iter"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/usho/usho/internal/text"
)

// Line makes untrusted text one printable line of at most about that many characters.
func Line(s string, runes int) string { return text.Printable(text.Shorten(s, runes)) }

// cells yields each character of painted text with its width. A style has none.
func cells(s string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for s != "" {
			cell, width := s[:strings.IndexByte(s[:min(len(s), len("\x1b[00m"))], 'm')+1], 0
			if s[0] != '\x1b' || cell == "" {
				cell, _, width, _ = uniseg.FirstGraphemeClusterInString(s, -1)
			}
			if s = s[len(cell):]; !yield(cell, width) {
				return
			}
		}
	}
}

// Width counts the columns that a line takes, with two for a Chinese or Japanese character.
func Width(s string) int {
	total := 0
	for _, width := range cells(s) {
		total += width
	}
	return total
}

// Fit cuts a line to a width, with an ellipsis. It keeps the styles, so that each still ends.
func Fit(s string, columns int) string {
	if Width(s) <= columns {
		return s
	}
	var b strings.Builder
	room := columns - 1
	for cell, width := range cells(s) {
		switch {
		case cell[0] == '\x1b':
			b.WriteString(cell)
		case width <= room:
			b.WriteString(cell)
			room -= width
		case room >= 0:
			b.WriteString("…")
			room = -1
		}
	}
	return b.String()
}

// wrap breaks a line at spaces and before wide characters. A longer word, such as a URL, stays whole.
func wrap(s string, columns int) []string {
	var lines []string
	var start, at, used, lastBreak int
	for cell, width := range cells(s) {
		if cell == " " || width > 1 && !strings.ContainsAny(cell, "、。，．）」』！？：；ー") {
			lastBreak = at
		}
		at += len(cell)
		if used += width; used > columns && lastBreak > start {
			lines = append(lines, strings.TrimRight(s[start:lastBreak], " "))
			start = at - len(strings.TrimLeft(s[lastBreak:at], " "))
			used = Width(s[start:at])
		}
	}
	return append(lines, s[start:])
}

// Columns lines up rows of painted cells.
func Columns(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Width(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var b strings.Builder
		for i, cell := range row {
			b.WriteString(cell + strings.Repeat(" ", widths[i]-Width(cell)+2))
		}
		lines[n] = strings.TrimRight(b.String(), " ")
	}
	return lines
}

// Table is [Columns] with a line for each row, cut to the window on a terminal.
func (o *Output) Table(rows [][]string) string {
	columns, _ := o.Size()
	var b strings.Builder
	for _, line := range Columns(rows) {
		if o.Terminal {
			line = Fit(line, columns)
		}
		b.WriteString(line + "\n")
	}
	return b.String()
}
