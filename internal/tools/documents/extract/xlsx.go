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
	names := book.GetSheetList()
	if len(names) > maxPages {
		return Document{}, fmt.Errorf("it has %d sheets, and the limit is %d: split it", len(names), maxPages)
	}
	doc, room := Document{Paged: true}, maxText
	for _, name := range names {
		table, err := sheet(ctx, book, name, room)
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

func sheet(ctx context.Context, book *excelize.File, name string, room int) (string, error) {
	rows, err := book.Rows(name)
	if err != nil {
		return "", damaged(err)
	}
	defer rows.Close()
	var table strings.Builder
	for ctx.Err() == nil && rows.Next() {
		cells, err := rows.Columns()
		if err != nil {
			return "", damaged(err)
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			table.WriteString(tableRow(cells))
		}
		if table.Len() > room {
			return "", errLongText
		}
	}
	if err := cmp.Or(rows.Error(), ctx.Err()); err != nil {
		return "", damaged(err)
	}
	return strings.TrimSpace(table.String()), nil
}
