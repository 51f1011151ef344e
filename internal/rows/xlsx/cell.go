package xlsx

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/usho/usho/internal/documents/tree"
	"github.com/usho/usho/internal/typed"
)

type property struct {
	Value string `xml:"val,attr"`
}

type font struct {
	Strike  *property `xml:"strike"`
	Align   property  `xml:"vertAlign"`
	Colour  colour    `xml:"color"`
	Name    property  `xml:"name"`
	RunName property  `xml:"rFont"`
}

func (f *font) span(s string) tree.Span {
	if f == nil {
		return tree.Span{Text: s}
	}
	span := tree.Span{Text: tree.Symbols(f.Name.Value+f.RunName.Value, s)}
	if f.Strike != nil && f.Strike.Value != "0" && f.Strike.Value != "false" {
		span.Marks = tree.Struck
	}
	switch f.Align.Value {
	case "superscript":
		span.Marks |= tree.Raised
	case "subscript":
		span.Marks |= tree.Lowered
	}
	return span
}

// richText leaves out the phonetic guides that Japanese text has.
type richText struct {
	Text string `xml:"t"`
	Runs []struct {
		Font *font  `xml:"rPr"`
		Text string `xml:"t"`
	} `xml:"r"`
}

func (t richText) String() string {
	all := []string{t.Text}
	for _, r := range t.Runs {
		all = append(all, r.Text)
	}
	return unescape(strings.Join(all, ""))
}

// spans is nil if the runs say no more than their letters. One without a font has that of its cell.
func (t richText) spans(look *font) []tree.Span {
	spans, marked := []tree.Span{look.span(unescape(t.Text))}, false
	for _, r := range t.Runs {
		plain := tree.Span{Text: unescape(r.Text)}
		spans = append(spans, cmp.Or(r.Font, look).span(plain.Text))
		marked = marked || spans[len(spans)-1] != plain
	}
	if !marked {
		return nil
	}
	return spans
}

// ErrNoValue follows the name of a cell.
var ErrNoValue = errors.New("has a formula that was saved without its value: open the workbook in Excel, or recalculate it in LibreOffice, and save it")

// unseen reports whether a cell's own style gives all its text the colour of its fill.
func (b *Book) unseen(c storedCell) bool {
	if c.Style < 0 || c.Style >= len(b.styles) || !b.styles[c.Style].unseen {
		return false
	}
	rich := c.Inline
	if i, err := strconv.Atoi(strings.TrimSpace(c.text())); c.Type == "s" && err == nil {
		rich = b.rich[i]
	}
	return rich == nil || rich.Runs == nil
}

func (b *Book) cell(stored storedCell, zeros bool) (c Cell, err error) {
	var look *font
	if stored.Style >= 0 && stored.Style < len(b.styles) {
		c.Cell, look = b.styles[stored.Style].Cell, b.styles[stored.Style].font
	}
	c.Value, c.Formula = stored.text(), stored.Formula != nil
	rich := stored.Inline
	if emptyText := stored.Type == "str" && stored.Value != nil; stored.Formula != nil && !emptyText && (c.Value == "" || zeros) {
		if b.ShowFormulas {
			return Cell{Text: "=" + cmp.Or(*stored.Formula, "(a formula without its value)"), Cell: typed.Cell{Type: typed.NumberCell}}, nil
		}
		return c, ErrNoValue
	} else if c.Value == "" {
		return Cell{}, nil
	}
	switch stored.Type {
	case "s":
		i, err := strconv.Atoi(strings.TrimSpace(c.Value))
		if err != nil || i < 0 || i >= len(b.strings) {
			return c, errors.New("has lost its text, so the workbook is damaged: get or save it anew")
		}
		c.Value, rich = b.strings[i], b.rich[i]
	case "b":
		c.Type, c.Value = typed.BoolCell, strconv.FormatBool(c.Value == "1" || c.Value == "true")
		c.Text = strings.ToUpper(c.Value)
		return c, nil
	case "d":
		c.Cell = b.isoDate(c.Cell)
	case "", "n":
		if n, err := strconv.ParseFloat(strings.TrimSpace(c.Value), 64); err == nil && !math.IsInf(n, 0) && !math.IsNaN(n) {
			c.Type, c.Value = typed.NumberCell, strings.TrimSpace(c.Value)
		}
	}
	if c.Type == typed.NumberCell && b.isDate(c.Cell) {
		c.Type = b.dates
	}
	if c.Text = strings.TrimSpace(strings.ReplaceAll(b.show(c.Cell), "\r\n", "\n")); c.Text == c.Value && c.Type == typed.TextCell {
		c.Value = ""
	}
	if rich != nil && rich.Runs != nil && c.Text != "" {
		if c.Spans = rich.spans(look); c.Spans != nil {
			c.Text, c.Value = strings.TrimSpace(tree.Inline(c.Spans)), "" // 10 with a raised 6 is not 106
		}
	} else if whole := look.span(c.Text); whole != (tree.Span{Text: c.Text}) {
		c.Spans = []tree.Span{whole}
	}
	return c, nil
}

// isoDate makes a number of days of a date that is stored as text, as in the strict form of the format.
func (b *Book) isoDate(c typed.Cell) typed.Cell {
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateOnly, time.TimeOnly} {
		t, err := time.Parse(layout, strings.TrimSuffix(c.Value, "Z"))
		if err != nil {
			continue
		}
		if layout == time.TimeOnly {
			t = t.AddDate(1899, 11, 29)
		}
		c.Type, c.Value = typed.DateCell, strconv.FormatFloat(float64(t.UnixMilli()-typed.Epoch.UnixMilli())/864e5, 'f', -1, 64)
		if !b.isDate(c) {
			c.Format, c.Builtin = "", shortDate
		}
		break
	}
	return c
}
