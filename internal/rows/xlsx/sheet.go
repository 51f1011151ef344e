package xlsx

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/usho/usho/internal/documents/tree"
	"github.com/usho/usho/internal/typed"
)

// Row is one that can be seen and has a value, with the cells of the columns that can be seen.
type Row struct {
	Line  int
	Cells []Cell
}

// Cell is a stored value, and the Text that it shows. A merged one is repeated in each of its rows.
type Cell struct {
	typed.Cell
	Text    string
	Formula bool
	// Across is how many cells to its right are merged with it, and Down how many below it.
	Across, Down int
	// Spans are its text with the marks that it has, or nil.
	Spans []tree.Span
}

// Hidden are the rows and columns that have values, and are skipped.
type Hidden struct {
	Rows    int
	Columns []string
}

// Layout is what has to be known of a sheet before its first row.
type Layout struct {
	Hidden Hidden
	Links  []Link

	sheet  Sheet
	place  [excelize.MaxColumns + 1]int // of each column, counting from 0, among those that can be seen
	merged []*area                      // by their tops
	// zeros says that every formula has 0, which is what some writers save in place of a value.
	zeros bool
	// painted says that a rule, a table or a picture may give a cell other colours than its own.
	painted bool
}

// Link leads from a cell to the target of one of its sheet's relationships.
type Link struct{ Cell, ID string }

// Place returns the line of a cell such as "B7" and its index in a Row, or 0 if its column is hidden.
func (l *Layout) Place(name string) (line, index int) {
	name, _, _ = strings.Cut(name, ":")
	column, line, err := excelize.CellNameToCoordinates(name)
	if err != nil || l.hides(column-1) {
		return 0, 0
	}
	return line, l.place[column-1]
}

type area struct {
	left, top, right, bottom int
	origin                   storedCell
	seen                     bool
}

func (l *Layout) hides(column int) bool { return l.place[column] == l.place[column+1] }

// storedCell is a cell as its XML has it.
type storedCell struct {
	Name    string    `xml:"r,attr"`
	Type    string    `xml:"t,attr"`
	Style   int       `xml:"s,attr"`
	Formula *string   `xml:"f"`
	Value   *string   `xml:"v"`
	Inline  *richText `xml:"is"`
	column  int
}

func (c storedCell) text() string {
	if c.Inline != nil {
		return c.Inline.String()
	} else if c.Value != nil {
		return unescape(*c.Value)
	}
	return ""
}

type storedRow struct {
	Line   int          `xml:"r,attr"`
	Hidden bool         `xml:"hidden,attr"`
	Height *float64     `xml:"ht,attr"`
	Cells  []storedCell `xml:"c"`
	banded bool         // an empty cell has a fill, over which another's text may spill
}

// scan calls row for each row, without its empty cells, and other for the elements around them.
func (b *Book) scan(s Sheet, row func(storedRow) error, other func(*xml.Decoder, xml.StartElement) error) error {
	line := 0
	return b.read(s.Path, maxSheet, func(d *xml.Decoder, e xml.StartElement) error {
		if e.Name.Local != "row" {
			return other(d, e)
		}
		var r storedRow
		if err := d.DecodeElement(&r, &e); err != nil {
			return err
		}
		line = cmp.Or(r.Line, line+1)
		r.Line, r.Hidden = line, r.Hidden || r.Height != nil && *r.Height == 0
		column := -1
		for i, c := range r.Cells {
			if column++; c.Name != "" {
				n, _ := excelize.ColumnNameToNumber(strings.TrimRight(c.Name, "0123456789")) // it is negative for a bad name
				column = n - 1
			}
			if r.Cells[i].column = column; column < 0 || column >= excelize.MaxColumns {
				return fmt.Errorf("line %d has a cell in no column", line)
			}
		}
		r.Cells = slices.DeleteFunc(r.Cells, func(c storedCell) bool {
			empty := c.Formula == nil && c.text() == ""
			r.banded = r.banded || empty && c.Style >= 0 && c.Style < len(b.styles) && b.styles[c.Style].filled
			return empty
		})
		return row(r)
	})
}

func skip(*xml.Decoder, xml.StartElement) error { return errEnter }

// HasCells reports whether a sheet has any value, or can't be read.
func (b *Book) HasCells(s Sheet) (has bool) {
	err := b.scan(s, func(r storedRow) error {
		if has = len(r.Cells) > 0; has {
			return io.EOF
		}
		return nil
	}, skip)
	return has || err != nil
}

// Layout goes through a sheet, since its merged cells are listed after its rows.
func (b *Book) Layout(s Sheet) (*Layout, error) {
	l := &Layout{sheet: s, zeros: b.stale}
	var hidden [excelize.MaxColumns]bool
	skipped := map[int]bool{}
	err := b.scan(s, func(r storedRow) error {
		if r.Hidden && len(r.Cells) > 0 {
			l.Hidden.Rows++
		}
		for _, c := range r.Cells {
			if l.zeros = l.zeros && (c.Formula == nil || cmp.Or(c.text(), "0") == "0"); hidden[c.column] {
				skipped[c.column] = true
			}
		}
		return nil
	}, func(d *xml.Decoder, e xml.StartElement) error {
		l.painted = l.painted || slices.Contains([]string{"conditionalFormatting", "tablePart", "picture"}, e.Name.Local)
		if e.Name.Local != "col" && e.Name.Local != "mergeCell" && e.Name.Local != "hyperlink" {
			return errEnter
		}
		var of struct {
			Min    int      `xml:"min,attr"`
			Max    int      `xml:"max,attr"`
			Hidden bool     `xml:"hidden,attr"`
			Width  *float64 `xml:"width,attr"`
			Range  string   `xml:"ref,attr"`
			ID     string   `xml:"id,attr"`
		}
		err := d.DecodeElement(&of, &e)
		for column := max(of.Min, 1); column <= min(of.Max, len(hidden)); column++ {
			hidden[column-1] = of.Hidden || of.Width != nil && *of.Width == 0
		}
		if e.Name.Local == "hyperlink" {
			l.Links = append(l.Links, Link{of.Range, of.ID})
		} else if from, to, ok := strings.Cut(of.Range, ":"); ok {
			left, top, err1 := excelize.CellNameToCoordinates(from)
			right, bottom, err2 := excelize.CellNameToCoordinates(to)
			l.merged = append(l.merged, &area{left: min(left, right) - 1, top: min(top, bottom), right: max(left, right) - 1, bottom: max(top, bottom)})
			err = cmp.Or(err, err1, err2)
		}
		return err
	})
	for column, is := range hidden {
		if l.place[column+1] = l.place[column]; !is {
			l.place[column+1]++
		}
	}
	for _, column := range slices.Sorted(maps.Keys(skipped)) {
		l.Hidden.Columns = append(l.Hidden.Columns, ColumnName(column))
	}
	slices.SortFunc(l.merged, func(a, b *area) int { return a.top - b.top })
	return l, err
}

// ColumnName is the letters of a column, which counts from 0.
func ColumnName(column int) string {
	name, _ := excelize.ColumnNumberToName(column + 1) // scan has checked it
	return name
}

// Rows yields a sheet's rows from a line on.
func (b *Book) Rows(l *Layout, from int) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var open []*area
		below := l.merged
		err := b.scan(l.sheet, func(r storedRow) error {
			for ; len(below) > 0 && below[0].top <= r.Line; below = below[1:] {
				a := below[0]
				if i := slices.IndexFunc(r.Cells, func(c storedCell) bool { return c.column == a.left }); i >= 0 && a.top == r.Line {
					a.origin = r.Cells[i]
				}
				open = append(open, a)
			}
			if open = slices.DeleteFunc(open, func(a *area) bool { return a.bottom < r.Line }); r.Hidden || r.Line < from {
				return nil
			}
			row, err := b.row(l, r, open)
			if err == nil && len(row.Cells) > 0 && !yield(row, nil) {
				return io.EOF
			}
			return err
		}, skip)
		if err != nil {
			yield(Row{}, err)
		}
	}
}

// row has no cells if it shows nothing but the rest of what is merged with the row above.
func (b *Book) row(l *Layout, r storedRow, merged []*area) (row Row, err error) {
	row, shows, size := Row{Line: r.Line}, false, 0
	put := func(stored storedCell, across, down int) bool {
		if size > maxElement { // a shared string is copied for each cell that shows it
			err = fmt.Errorf("line %d is beyond the limit of %d MiB", r.Line, maxElement>>20)
			return false
		}
		c, problem := b.cell(stored, l.zeros)
		if c.Text != "" && !l.painted && !r.banded && b.unseen(stored) {
			c.Spans = []tree.Span{tree.Unseen}
		}
		size += len(c.Text)
		if at := l.place[stored.column]; problem != nil {
			err = fmt.Errorf("cell %s%d %w", ColumnName(stored.column), r.Line, problem)
		} else {
			c.Across, c.Down = across, down
			row.Cells = append(row.Cells, make([]Cell, max(0, at+1-len(row.Cells)))...)
			row.Cells[at] = c
		}
		return c.Text != ""
	}
	for _, c := range r.Cells {
		if !l.hides(c.column) && !slices.ContainsFunc(merged, func(a *area) bool { return a.left <= c.column && c.column <= a.right }) {
			shows = put(c, 0, 0) || shows
		}
	}
	for _, a := range merged {
		if width := l.place[a.right+1] - l.place[a.left]; width > 0 {
			a.origin.column = a.left
			shows, a.seen = put(a.origin, width-1, a.bottom-r.Line) && !a.seen || shows, true
		}
	}
	if !shows || !slices.ContainsFunc(row.Cells, func(c Cell) bool { return c.Text != "" }) { // merged areas may overlap
		row.Cells = nil
	}
	return row, err
}
