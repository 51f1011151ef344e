package rows

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// record is a row of a table, before the header gives it meaning.
type record struct {
	cells  []string // without the empty ones at the end
	width  int      // with them
	line   int
	spaced bool // a space follows a separator, as in prose
}

// nextRecord returns the next record that is not blank. It stands in for encoding/csv, which either
// refuses the quote in 5" disk or, with LazyQuotes, lets an unclosed quote swallow the rows after it.
func nextRecord(in *lines, sep string) (record, error) {
	for {
		rest, err := in.next()
		if err != nil {
			return record{}, err
		}
		r := record{line: in.number}
		for more, size := true, 0; more; r.width++ {
			var cell string
			r.spaced = r.spaced || r.width > 0 && strings.HasPrefix(rest, " ")
			if cell, rest, more, err = nextCell(in, rest, sep); err != nil {
				return record{}, err
			}
			if size += len(cell); size > maxRow {
				return record{}, tooLong(r.line)
			}
			if cell == "" {
				continue
			}
			if r.width >= maxColumns {
				return record{}, tooWide(r.line)
			}
			r.cells = append(append(r.cells, make([]string, r.width-len(r.cells))...), cell)
		}
		if len(r.cells) > 0 {
			return r, nil
		}
	}
}

// nextCell cuts a cell from the start of s, and reads more lines while its quote is open.
func nextCell(in *lines, s, sep string) (cell, rest string, more bool, err error) {
	first := in.number
	if body, quoted := strings.CutPrefix(strings.TrimLeft(s, " "), `"`); quoted {
		if cell, rest, err = unquote(in, body); err != nil {
			return "", "", false, err
		}
		if rest, more = strings.CutPrefix(strings.TrimLeft(rest, " "), sep); more || strings.TrimSpace(rest) == "" {
			return cell, rest, more, nil
		}
		// Many programs write TSV without quoting, so there a quotation may simply open a cell.
		if sep != "\t" || in.number > first {
			return "", "", false, fmt.Errorf(`line %d: text follows the closing quote of a value; quote all of it, and write each " inside as ""`, first)
		}
	}
	cell, rest, more = strings.Cut(s, sep)
	return strings.TrimSpace(cell), rest, more, nil
}

func unquote(in *lines, s string) (cell, rest string, err error) {
	first := in.number
	var b strings.Builder
	for b.Len() <= maxRow {
		part, after, found := strings.Cut(s, `"`)
		b.WriteString(part)
		switch {
		case strings.HasPrefix(after, `"`):
			b.WriteByte('"')
			s = after[1:]
		case found:
			return b.String(), after, nil
		default:
			b.WriteByte('\n')
			if s, err = in.next(); errors.Is(err, io.EOF) {
				return "", "", fmt.Errorf(`line %d: a quote is never closed; close it, and write each " inside a value as ""`, first)
			} else if err != nil {
				return "", "", err
			}
		}
	}
	return "", "", tooLong(first)
}
