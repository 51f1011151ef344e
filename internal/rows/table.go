package rows

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

func (f *file) readTable(in *lines, usual string) error {
	sep, err := separator(in, usual)
	if err != nil {
		return err
	}
	records := &scanner{in: in, sep: sep, tsv: usual == "\t"}
	sample := records.sample()
	records.warn = f.warn
	header, err := f.readHeader(records.next, sample)
	if err != nil {
		return unlessEOF(err)
	}
	records.width = header.width
	return f.readBody(records.next, header, sample, fmt.Sprintf("quote values that hold %q, ", sep))
}

// readBody emits the records below a header. Advice is what else may mend a row that is too long.
func (f *file) readBody(read func() (record, error), header record, sample []record, advice string) error {
	names, named := header.names(), len(header.cells)
	width := f.firstWidth(header, sample)
	r, err := read()
	for first := true; err == nil; first = false {
		var next record
		next, err = read()
		switch {
		case named > 1 && slices.Equal(r.cells, header.cells): // files were joined
			f.warn("line %d repeats the header, so it and any more such lines were skipped", r.line)
		case len(r.cells) > named && (r.width > header.width || len(r.cells) > len(names)):
			return fmt.Errorf("line %d has %d values, but the header on line %d names %d; %sname every column, or delete any title above the header",
				r.line, len(r.cells), header.line, named, advice)
		case r.width == 1 && (named > 2 || named == 2 && r.cells[0] == "```"):
			return fmt.Errorf("line %d has one value, %s, but the header names %d; delete it if it is a note, or quote the value that it continues",
				r.line, quote(r.cells[0]), named)
		case first && isUnits(r, next):
			return fmt.Errorf("line %d looks like units, not an item; delete it, or if it is an item move it down", r.line)
		case errors.Is(err, io.EOF) && !first && isTotal(r):
			return fmt.Errorf("line %d looks like a total, not an item; delete it, or if it is an item move it up", r.line)
		default:
			width = max(width, len(r.cells))
			if !f.emit(Row{names[:width:width], append(r.cells, make([]string, width-len(r.cells))...), r.line}) {
				return nil
			}
		}
		r = next
	}
	return unlessEOF(err)
}

// readHeader skips any titles, and returns the record that names the columns.
func (f *file) readHeader(read func() (record, error), sample []record) (header record, err error) {
	titles, err := findHeader(sample, f.Task)
	if err != nil {
		return header, err
	}
	for range titles + 1 {
		if header, err = read(); err != nil {
			return header, err
		}
	}
	if titles > 0 {
		f.warn("line %d is taken for the header, so what is above it was skipped, starting with %s", header.line, quote(sample[0].cells[0]))
	}
	if namesColumns(f.Task, header.names()) {
		return header, nil
	}
	if i := slices.IndexFunc(header.cells, isData); i >= 0 {
		return header, fmt.Errorf("line %d should name the columns, but has the value %s; add a header row, or for one item a line name the file .txt. If it is the header, use one of its names in the task, as {%s}",
			header.line, quote(header.cells[i]), strings.Trim(quote(header.names()[0]), `"`))
	}
	if i := slices.IndexFunc(header.cells, isNumber); i >= 0 {
		f.warn("line %d is taken for the header, with the year %s as a column's name; if it is an item, add a header row", header.line, header.cells[i])
	}
	return header, nil
}

// firstWidth is how many columns the first row has. Spreadsheets pad a header with empty cells, so
// those at its end count only once a row fills them or the task names them.
func (f *file) firstWidth(header record, sample []record) int {
	names, width := header.names(), len(header.cells)
	for _, r := range sample {
		if r.line > header.line {
			width = max(width, min(len(r.cells), len(names)))
		}
	}
	parts, _ := parse(f.Task, names) // a mistake comes up again when the task is filled in
	for _, p := range parts {
		width = max(width, p.column+1)
	}
	return width
}

// names gives each column of a header a name of its own: column_3 if it has none, name_2 for a repeat.
func (r record) names() []string {
	names := make([]string, min(r.width, maxColumns))
	header := slices.Concat(r.cells, make([]string, len(names)-len(r.cells)))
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
