package rows

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	sampleLines = 200
	maxTitles   = 10
)

// fit is how well a separator splits the first records.
type fit struct {
	sep   string
	split int // records that it splits at all
	even  int // records of the commonest width
	width int // that width
}

func (f fit) compare(g fit) int {
	return cmp.Or(cmp.Compare(f.split, g.split), cmp.Compare(f.even, g.even), cmp.Compare(f.width, g.width))
}

// separator obeys Excel's sep= line, or else finds the separator that fits best.
func separator(in *lines, usual string) (string, error) {
	first, _ := in.sample(1).next()
	if rest, ok := strings.CutPrefix(strings.ToLower(strings.Trim(first, `" `)), "sep="); ok && rest != "" {
		_, err := in.next()
		sep, _ := utf8.DecodeRuneInString(rest)
		return string(sep), err
	}
	best, rival := fit{sep: usual}, ""
	for _, sep := range []string{"\t", ",", ";", "|"} {
		records := (&scanner{in: in, sep: sep, tsv: usual == "\t"}).sample()
		f, widths := fit{sep: sep}, map[int]int{}
		for _, r := range records {
			if r.width > 1 {
				f.split++
				if widths[r.width]++; widths[r.width] > f.even {
					f.even, f.width = widths[r.width], r.width
				}
			}
		}
		if f.split == 0 || records[0].width == 1 && 2*f.split <= len(records) {
			continue // it is only punctuation in some values
		}
		switch order := f.compare(best); {
		case order > 0:
			best, rival = f, ""
		case order == 0 && best.sep != "\t":
			rival = sep
		}
	}
	if rival != "" {
		return "", fmt.Errorf("line 1: either %q or %q could separate the columns; say which in a first line, as sep=%[2]s", best.sep, rival)
	}
	return best.sep, nil
}

// findHeader returns the position of the header among the first records. Where their shapes leave
// doubt, or suggest a header that lacks the task's columns, the task decides.
func findHeader(records []record, task string) (int, error) {
	titles, err := countTitles(records)
	if len(records) == 0 || err == nil && namesColumns(task, records[titles].names()) {
		return titles, nil
	}
	fullest := 0
	for i, r := range records[:min(len(records), maxTitles+1)] {
		if r.filled() > fullest && namesColumns(task, r.names()) {
			return i, nil
		}
		fullest = max(fullest, r.filled()) // a title has fewer cells than the header
	}
	return titles, err
}

func (r record) filled() (n int) {
	for _, cell := range r.cells {
		if cell != "" {
			n++
		}
	}
	return n
}

// countTitles counts the records above the header: short ones, followed by a row of names that is
// at least twice as long. That is also how one column of text with commas can look, so it takes
// one more sign to skip them.
func countTitles(records []record) (int, error) {
	if len(records) > 2 && isUpperHeader(records[0], records[1], records[2]) {
		return 0, fmt.Errorf("lines %d and %d look like a header of two rows; keep one row that names every column", records[0].line, records[1].line)
	}
	longest := 0
	for i, r := range records[:max(0, min(len(records)-1, maxTitles+1))] {
		if i > 0 && len(r.cells) >= 2*longest && isHeader(r, records[i+1:]) {
			title, below := records[0], records[i+1]
			setApart := r.line-title.line > i || strings.HasPrefix(title.cells[0], "#")
			likeTitle := title.width == r.width || len(r.cells) > 2 && strings.Contains(title.cells[0], " ")
			if setApart || longest == 1 && (likeTitle || slices.ContainsFunc(below.cells, isData)) {
				return i, nil
			}
			return 0, fmt.Errorf("line %d or line %d could be the header; use one of its names in the task, or delete what is above the header, name every column, and quote values that hold the separator",
				title.line, r.line)
		}
		longest = max(longest, len(r.cells))
	}
	return 0, nil
}

// isUpperHeader reports whether r names groups of columns, as merged cells do: it has gaps, and the
// row under it has only names where the data has figures.
func isUpperHeader(r, under, data record) bool {
	gaps := len(r.cells) > 1 && slices.Contains(r.cells[1:], "")
	return gaps && !slices.Contains(under.cells, "") && !slices.ContainsFunc(under.cells, isData) && slices.ContainsFunc(data.cells, isData)
}

func isHeader(r record, below []record) bool {
	matching := 0
	for _, b := range below {
		if b.width > 1 && len(b.cells) <= len(r.cells) {
			matching++
		}
	}
	return !r.spaced && !slices.ContainsFunc(r.cells, isData) && 2*matching > len(below)
}

// isData reports whether a cell is unlikely to name a column: a number but for a year, a URL
// or an email address.
func isData(cell string) bool {
	if year, err := strconv.Atoi(cell); err == nil && 1900 <= year && year <= 2100 {
		return false
	}
	user, host, _ := strings.Cut(cell, "@")
	address := strings.Contains(cell, "://") || user != "" && strings.Contains(host, ".")
	return isNumber(cell) || address && !strings.Contains(cell, " ")
}

// isUnits reports whether r has nothing but words above numbers, as a row of units has.
func isUnits(r, below record) bool {
	for i, cell := range r.cells {
		if cell != "" && (strings.ContainsAny(cell, "0123456789") || i >= len(below.cells) || !isNumber(below.cells[i])) {
			return false
		}
	}
	return r.cells[0] == ""
}

// isTotal reports whether r is the sum at the foot of a sheet: such a label, then only figures.
func isTotal(r record) bool {
	labels := []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "合計", "総計", "合计", "总计"}
	return len(r.cells) > 1 && slices.Contains(labels, strings.ToLower(strings.TrimRight(r.cells[0], ":"))) &&
		!slices.ContainsFunc(r.cells[1:], func(cell string) bool { return strings.ContainsFunc(cell, unicode.IsLetter) })
}
