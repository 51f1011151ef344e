// Package results writes a job's results as files, for the command line and the page alike.
package results

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"slices"
	"unicode"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/rows"
	"github.com/usho/usho/internal/text"
)

// WriteJSON writes one value and a newline. What a terminal would act on is escaped, so the
// value is exact and yet safe to look at.
func WriteJSON(w io.Writer, v any, indent string) error {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	safe := make([]byte, 0, b.Len())
	for _, r := range b.String() {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = append(safe, string(r)...)
		}
	}
	_, err := w.Write(safe)
	return err
}

// JSONLines writes one object for each result, with its row as "input".
func JSONLines(w io.Writer, all iter.Seq2[usho.Result, error]) error {
	for r, err := range all {
		if err != nil {
			return err
		}
		record := struct {
			usho.Result
			Input map[string]string `json:"input,omitempty"`
		}{r, map[string]string{}}
		for i, column := range r.Columns {
			record.Input[column] = r.Values[i]
		}
		if err := WriteJSON(w, record, ""); err != nil {
			return err
		}
	}
	return nil
}

// column belongs to one of the three parts of a table, which stand in this order.
type column struct {
	part int
	name string
}

const (
	inputPart = iota
	answerPart
	statusPart
)

type cell struct {
	column
	value string
}

// CSV writes the input's columns and the answer's fields, safe to open in a spreadsheet.
func CSV(w io.Writer, all iter.Seq2[usho.Result, error]) error { return writeCSV(w, all, safeCell) }

// RawCSV is [CSV] with every cell as it is, for a program to read.
func RawCSV(w io.Writer, all iter.Seq2[usho.Result, error]) error {
	return writeCSV(w, all, func(s string) string { return s })
}

// TerminalCSV is [RawCSV], but with control characters spelled out.
func TerminalCSV(w io.Writer, all iter.Seq2[usho.Result, error]) error {
	return writeCSV(w, all, text.Printable)
}

// writeCSV holds every row until the last, since any of them may add a column.
func writeCSV(w io.Writer, all iter.Seq2[usho.Result, error], escape func(string) string) error {
	var columns []column
	var table [][]cell
	position := map[column]int{}
	for r, err := range all {
		if err != nil {
			return err
		}
		row := cellsOf(r)
		for _, c := range row {
			if _, known := position[c.column]; !known {
				position[c.column], columns = 0, append(columns, c.column)
			}
		}
		table = append(table, row)
	}
	if len(table) == 0 {
		return nil
	}
	slices.SortStableFunc(columns, func(a, b column) int { return cmp.Compare(a.part, b.part) })
	record := make([]string, len(columns))
	for i, c := range columns {
		position[c], record[i] = i, escape(c.name)
		for slices.Contains(record[:i], record[i]) {
			record[i] = "result_" + record[i]
		}
	}
	out := csv.NewWriter(w)
	_ = out.Write(record) // Error has the first failure
	for _, row := range table {
		clear(record)
		for _, c := range row {
			record[position[c.column]] = escape(c.value)
		}
		_ = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

func safeCell(s string) string { return rows.Cell(text.Printable(s)) }

func cellsOf(r usho.Result) []cell {
	var row []cell
	if len(r.Columns) == 0 {
		r.Columns, r.Values = []string{"worker", "task"}, []string{r.Worker, r.Task}
	}
	for i, name := range r.Columns {
		row = append(row, cell{column{inputPart, name}, r.Values[i]})
	}
	if fields := fieldsOf(r.Output); len(fields) > 0 {
		row = append(row, fields...)
	} else if r.Answer != "" {
		row = append(row, cell{column{answerPart, "answer"}, r.Answer})
	}
	return append(row, cell{column{statusPart, "status"}, string(r.Status)}, cell{column{statusPart, "error"}, r.Error})
}

// fieldsOf returns an object's members in their order. A nested value stays JSON.
func fieldsOf(output json.RawMessage) (fields []cell) {
	decoder := json.NewDecoder(bytes.NewReader(output))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var raw json.RawMessage
		key, _ := decoder.Token()
		name, ok := key.(string)
		if !ok || decoder.Decode(&raw) != nil {
			return nil
		}
		var value string
		if json.Unmarshal(raw, &value) != nil { // a string loses its quotes, and null is empty
			value = string(raw)
		}
		fields = append(fields, cell{column{answerPart, name}, value})
	}
	return fields
}
