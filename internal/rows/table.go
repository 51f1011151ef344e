package rows

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

func readTable(in *lines, usual rune, emit func(Row) bool) error {
	sep, err := separator(in, string(usual))
	if err != nil {
		return err
	}
	titles, err := countTitles(sampleRecords(in, sep))
	if err != nil {
		return err
	}
	var header record
	for range titles + 1 {
		if header, err = nextRecord(in, sep); err != nil {
			return unlessEOF(err)
		}
	}
	if i := slices.IndexFunc(header.cells, isData); i >= 0 {
		return fmt.Errorf("line %d should name the columns, but has the value %s; add a header row, or for one item a line name the file .txt",
			header.line, quote(header.cells[i]))
	}
	columns := columnNames(header.cells)
	r, err := nextRecord(in, sep)
	for first := true; err == nil; first = false {
		var next record
		next, err = nextRecord(in, sep)
		switch {
		case len(columns) > 1 && slices.Equal(r.cells, header.cells): // files were joined
		case len(r.cells) > len(columns):
			return fmt.Errorf("line %d has %d values, but the header on line %d names %d; quote values that hold %q, name every column, or delete any title above the header",
				r.line, len(r.cells), header.line, len(columns), sep)
		case r.width == 1 && len(columns) > 2:
			return fmt.Errorf("line %d has one value, %s, but the header names %d; delete it if it is a note, or quote the value that it continues",
				r.line, quote(r.cells[0]), len(columns))
		case first && isUnits(r, next):
			return fmt.Errorf("line %d looks like units, not an item; delete it, or if it is an item move it down", r.line)
		case errors.Is(err, io.EOF) && !first && isTotal(r):
			return fmt.Errorf("line %d looks like a total, not an item; delete it, or if it is an item move it up", r.line)
		case !emit(Row{columns, append(r.cells, make([]string, len(columns)-len(r.cells))...), r.line}):
			return nil
		}
		r = next
	}
	return unlessEOF(err)
}

// columnNames gives each column a name of its own: column_3 if it has none, name_2 for a repeat.
func columnNames(header []string) []string {
	names := make([]string, len(header))
	taken := map[string]bool{"": true}
	for i, cell := range header {
		if name := oneLine(cell); !taken[name] {
			names[i], taken[name] = name, true
		}
	}
	for i, cell := range header {
		if names[i] != "" {
			continue
		}
		base, n := oneLine(cell), 2
		if base == "" {
			base, n = "column", i+1
		}
		for ; taken[names[i]]; n++ {
			names[i] = base + "_" + strconv.Itoa(n)
		}
		taken[names[i]] = true
	}
	return names
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
