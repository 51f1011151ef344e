package odf

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/usho/usho/internal/documents/tree"
	"github.com/usho/usho/internal/formats/markup"
	"github.com/usho/usho/internal/formats/sheet"
	"github.com/usho/usho/internal/rows/xlsx"
	"github.com/usho/usho/internal/typed"
)

const maxColumns = 16384

// Sheet is one of a spreadsheet's, with the rows that Excel's format would give.
type Sheet struct {
	Name    string
	Hidden  bool
	Rows    []xlsx.Row
	Skipped xlsx.Hidden
	// Uncalculated is the first cell with a formula that was saved without its value. Such a cell shows the formula.
	Uncalculated string

	others  []tree.Block
	line    int
	place   []int    // of each column, and of the one after them, among those that can be seen
	styles  []string // of each column's cells
	skipped map[int]bool
	merged  map[int]xlsx.Cell // those of the row above that go on, by their places
}

// Sheets reads a spreadsheet. Any other file has none.
func Sheets(a *markup.Archive) []*Sheet {
	_, sheets := newReader(a).content()
	return sheets
}

// count reports whether more cells are within the limit, since a small file can repeat one without end.
func (r *reader) count(cells int) bool {
	if r.cells += cells; r.cells > sheet.MaxCells {
		r.Fail(sheet.ErrCells)
	}
	return r.Err() == nil
}

// content reads the main part. It takes a spreadsheet's rows as they come, since their XML may be too large to hold.
func (r *reader) content() (root *element, sheets []*Sheet) {
	var s *Sheet
	root = r.Stream(Content, func(path []*element) bool {
		e := path[len(path)-1]
		if len(path) == 2 && e.Name != "body" {
			r.addStyles(&element{Children: []*element{e}})
		}
		if len(path) < 4 || path[2].Name != "spreadsheet" || path[3].Name != "table" ||
			slices.ContainsFunc(path[4:], func(e *element) bool { return e.Name == "frame" }) {
			return false
		}
		if s == nil {
			hidden := r.property("table", path[3].Attr("style-name"), "table", "display") == "false"
			s, r.notes = &Sheet{Name: path[3].Attr("name"), Hidden: hidden, place: []int{0}, skipped: map[int]bool{}}, nil
		}
		switch e.Name {
		case "table-column":
			for range repeats(e, "columns") {
				if !s.addColumn(visible(e), e.Attr("default-cell-style-name")) {
					break
				}
			}
		case "table-row":
			r.row(s, e)
		case "table":
			for _, column := range slices.Sorted(maps.Keys(s.skipped)) {
				s.Skipped.Columns = append(s.Skipped.Columns, xlsx.ColumnName(column))
			}
			if e.Find("conditional-formats") != nil {
				reveal(s.Rows...)
			}
			s.others, s.place, s.styles = slices.Concat(s.others, r.blocks(e.At("shapes"), look{}), r.notes), nil, nil
			sheets, s = append(sheets, s), nil
		default:
			return false
		}
		return true
	})
	return root, sheets
}

// reveal gives back the text that seemed to have the colour of its cell, where that is not certain after all.
func reveal(rows ...xlsx.Row) {
	for _, row := range rows {
		for i, c := range row.Cells {
			if slices.Contains(c.Spans, tree.Unseen) {
				row.Cells[i].Spans = nil
			}
		}
	}
}

func visible(e *element) bool { return cmp.Or(e.Attr("visibility"), "visible") == "visible" }

func (s *Sheet) addColumn(shown bool, style string) bool {
	if len(s.styles) == maxColumns {
		return false
	}
	next := s.place[len(s.styles)]
	if shown {
		next++
	}
	s.place, s.styles = append(s.place, next), append(s.styles, style)
	return true
}

func (r *reader) row(s *Sheet, tr *element) {
	own, column, filled := map[int]xlsx.Cell{}, 0, false
	banded := false // an empty cell has a fill, over which another's text may spill
	for _, td := range tr.Elements() {
		from := column
		if column += repeats(td, "columns"); td.Name != "table-cell" || len(td.Children) == 0 && td.Attr("value-type")+td.Attr("formula") == "" {
			if td.Name == "table-cell" && from < len(s.styles) {
				style := cmp.Or(td.Attr("style-name"), tr.Attr("default-cell-style-name"), s.styles[from])
				banded = banded || r.styled(look{paper: "#ffffff"}, "table-cell", style).paper != "#ffffff"
			}
			continue
		}
		for i := from; i < min(column, maxColumns) && r.Err() == nil; i++ {
			end := min(i+max(td.Count("number-columns-spanned"), 1), maxColumns)
			for len(s.styles) < end {
				s.addColumn(true, "")
			}
			width, down := s.place[end]-s.place[i], max(td.Count("number-rows-spanned")-1, 0)
			if filled = true; width == 0 {
				s.skipped[i] = true
			} else if visible(tr) || down > 0 {
				if c := r.cell(s, td, i, cmp.Or(td.Attr("style-name"), tr.Attr("default-cell-style-name"), s.styles[i])); c.Text != "" || c.Spans != nil {
					c.Across, c.Down = width-1, down
					own[s.place[i]] = c
				}
			}
		}
	}
	n, size := repeats(tr, "rows"), 0
	row := maps.Clone(own)
	maps.Copy(row, s.merged)
	s.merged = map[int]xlsx.Cell{}
	for at, c := range row {
		if size = max(size, at+1); c.Down >= n {
			c.Down -= n
			s.merged[at] = c
		}
	}
	if !visible(tr) && filled {
		s.Skipped.Rows += n
	} else if len(own) > 0 && r.count(size*n) {
		cells := make([]xlsx.Cell, size)
		for at, c := range row {
			cells[at] = c
		}
		if banded {
			reveal(xlsx.Row{Cells: cells})
		}
		for i := range n {
			s.Rows = append(s.Rows, xlsx.Row{Line: s.line + i + 1, Cells: cells})
		}
	}
	s.line += n
}

func (r *reader) cell(s *Sheet, td *element, column int, style string) (c xlsx.Cell) {
	l := r.styled(look{paper: "#ffffff"}, "table-cell", style)
	for _, kind := range []string{"number-style", "currency-style", "percentage-style"} {
		if r.styles[[2]string{kind, r.property("table-cell", style, "", "data-style-name")}].Find("text-properties", "map") != nil {
			l.ink = "" // the format may have a colour of its own
		}
	}
	var out, plain line // a mark on the whole cell is no part of a row's value
	for i, p := range td.All("p") {
		if i > 0 {
			out.spans, plain.spans = append(out.spans, tree.Span{Text: "\n"}), append(plain.spans, tree.Span{Text: "\n"})
		}
		r.inline(&out, p, l)
		r.inline(&plain, p, look{})
	}
	for i := range plain.spans {
		plain.spans[i].Link = ""
	}
	c.Text, c.Cell, c.Formula = strings.TrimSpace(tree.Inline(plain.spans)), stored(td), td.Attr("formula") != ""
	if td.At("p") == nil || c.Type != typed.TextCell && strings.HasPrefix(c.Text, "##") { // the latter did not fit its column
		if c.Text = cmp.Or(td.Attr("string-value"), c.Value); c.IsDate() {
			c.Text = c.ISO()
		}
		out.spans = tree.Text(c.Text)
	}
	if formula := td.Attr("formula"); formula != "" && td.At("p") == nil && td.Attr("value-type") == "" {
		s.Uncalculated = cmp.Or(s.Uncalculated, xlsx.ColumnName(column)+strconv.Itoa(s.line+1))
		c.Text = strings.TrimPrefix(formula, "of:")
		out.spans = tree.Text(c.Text)
	}
	if note := td.At("annotation"); note != nil {
		out.spans = append(out.spans, r.notes.Add(func() []tree.Block { return r.comment(note) }))
	}
	for _, e := range td.Elements() {
		if slices.Contains(shapeNames, e.Name) {
			s.others = append(s.others, r.shape(e, look{})...)
		}
	}
	if slices.ContainsFunc(out.spans, func(s tree.Span) bool { return s.Marks != 0 || s.Link != "" }) || l.font != "" && tree.Inline(out.spans) != c.Text {
		c.Spans = out.spans
	}
	return c
}

var duration = strings.NewReplacer("PT", "", "H", "h", "M", "m", "S", "s")

// stored is the value behind a cell's text, as Excel's format has it.
func stored(td *element) typed.Cell {
	days := func(seconds float64, format string) typed.Cell {
		return typed.Cell{Type: typed.DateCell, Value: strconv.FormatFloat(seconds/86400, 'f', -1, 64), Format: format}
	}
	switch td.Attr("value-type") {
	case "float", "currency", "percentage":
		if n, err := strconv.ParseFloat(td.Attr("value"), 64); err == nil && !math.IsInf(n, 0) && !math.IsNaN(n) {
			return typed.Cell{Type: typed.NumberCell, Value: td.Attr("value"), Format: map[string]string{"percentage": "0.00%"}[td.Attr("value-type")]}
		}
	case "boolean":
		return typed.Cell{Type: typed.BoolCell, Value: strconv.FormatBool(td.Is("boolean-value"))}
	case "date":
		for layout, format := range map[string]string{time.DateOnly: "yyyy-mm-dd", "2006-01-02T15:04:05": "yyyy-mm-dd hh:mm:ss"} {
			if t, err := time.Parse(layout, td.Attr("date-value")); err == nil && t.Year() >= 1900 {
				return days(float64(t.UnixMilli()-typed.Epoch.UnixMilli())/1000, format)
			}
		}
	case "time":
		if d, err := time.ParseDuration(duration.Replace(td.Attr("time-value"))); err == nil {
			return days(d.Seconds(), "[h]:mm:ss")
		}
	}
	return typed.Cell{}
}

func (s *Sheet) page() []tree.Block {
	if s.Hidden {
		return sheet.Hidden(s.Name)
	}
	var page sheet.Page
	for _, row := range s.Rows {
		page.Add(row)
	}
	return page.Blocks(s.Name, s.Skipped, s.others)
}
