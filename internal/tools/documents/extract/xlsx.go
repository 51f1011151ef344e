package extract

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxCell is in bytes of XML, and far above Excel's 32,767 characters.
const maxCell = 256 << 10

// parseWorkbook makes a page of each sheet, with the cells as Excel shows them.
func parseWorkbook(ctx context.Context, data []byte) (Document, error) {
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{
		UnzipSizeLimit: maxUnpacked, UnzipXMLSizeLimit: maxUnpacked, // so that nothing is written to disk
		ShortDatePattern: "yyyy-mm-dd", // Excel leaves this one to the reader's country
	})
	if err != nil {
		return Document{}, damaged(err)
	}
	defer book.Close()
	shared, _ := book.Pkg.Load("xl/sharedStrings.xml")
	data, _ = shared.([]byte)
	for item := range bytes.SplitSeq(data, []byte("si>")) { // each is copied for every cell that shows it
		if len(item) > maxCell {
			return Document{}, fmt.Errorf("a cell has more than the limit of %d KiB: shorten it", maxCell>>10)
		}
	}
	names := book.GetSheetList()
	if len(names) > maxPages {
		return Document{}, fmt.Errorf("it has %d sheets, and the limit is %d: split it", len(names), maxPages)
	}
	doc, room, formulas := Document{Paged: true}, maxText, lacksValues(book)
	for _, name := range names {
		table, err := sheet(ctx, book, name, room, formulas)
		if err != nil {
			return Document{}, err
		}
		if visible, _ := book.GetSheetVisible(name); !visible { // the name is the book's own
			name += " (hidden)"
		}
		if room -= len(table); table != "" {
			table = "# " + name + "\n\n" + table
		}
		doc.Pages = append(doc.Pages, Page{Text: table})
	}
	return doc, nil
}

// lacksValues reports whether some formula was saved without its value, as programs that can't calculate do.
func lacksValues(book *excelize.File) (lacks bool) {
	book.Pkg.Range(func(_, part any) bool {
		data, _ := part.([]byte)
		lacks = slices.ContainsFunc([]string{"</f></c>", "</f><v></v>", "</f><v/>", "</f><v />"}, func(s string) bool { return bytes.Contains(data, []byte(s)) })
		return !lacks
	})
	return lacks
}

// sheet writes a table. With formulas, which takes far longer, a cell without a value shows its formula.
func sheet(ctx context.Context, book *excelize.File, name string, room int, formulas bool) (string, error) {
	rows, err := book.Rows(name)
	if err != nil {
		return "", damaged(err)
	}
	defer rows.Close()
	var table strings.Builder
	for row := 1; ctx.Err() == nil && rows.Next(); row++ {
		cells, err := rows.Columns()
		if err != nil {
			return "", damaged(err)
		}
		for i := 0; formulas && i < len(cells); i++ {
			if cells[i] == "" {
				cell, _ := excelize.CoordinatesToCellName(i+1, row) // where there is no such cell, there is no formula
				if formula, _ := book.GetCellFormula(name, cell); formula != "" {
					cells[i] = "=" + formula
				}
			}
		}
		size := 0
		for _, cell := range cells {
			size += len(cell)
		}
		if table.Len()+size > room {
			return "", errLongText
		} else if size > 0 {
			table.WriteString(tableRow(cells))
		}
	}
	if err := cmp.Or(rows.Error(), ctx.Err()); err != nil {
		return "", damaged(err)
	}
	return strings.TrimSpace(table.String()), nil
}
