// Package xlsx streams a workbook's cells, each as it is stored and as Excel shows it. The stream of
// excelize has neither a cell's type nor its format, and ends at broken XML without a word.
package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/usho/usho/internal/formats/markup"
	"github.com/usho/usho/internal/typed"
)

// These are in bytes, unpacked. Only a sheet is not held in memory.
const (
	maxSheet   = 4 << 30
	maxStrings = 1 << 30
	maxPart    = 64 << 20
	maxElement = 16 << 20 // such as a row
)

// Book is an open workbook.
type Book struct {
	// Sheets are those that can have cells, in order.
	Sheets []Sheet
	// ShowFormulas gives the text of a formula that was saved without its value, in place of an error.
	ShowFormulas bool

	parts   map[string]*zip.File // by their paths in lower case
	strings []string
	rich    map[int]*richText // the strings that have runs
	styles  []style
	dates   typed.Type
	// stale says that its writer asked Excel to calculate the formulas.
	stale bool
	formatter
}

// Sheet is one of a workbook's.
type Sheet struct {
	Name   string
	Hidden bool
	Path   string // in the archive
}

type style struct {
	typed.Cell // only its format
	font       *font
	unseen     bool // its text has the colour of its fill
	filled     bool
}

// Open reads all of a workbook but its sheets.
func Open(data []byte) (*Book, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	b := &Book{parts: map[string]*zip.File{}, rich: map[int]*richText{}, dates: typed.DateCell}
	for _, f := range archive.File {
		b.parts[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))] = f
	}
	top, err := b.links("")
	if err != nil {
		return nil, err
	}
	var book struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	links, err := b.links(top["officeDocument"])
	if err = cmp.Or(err, b.decode(top["officeDocument"], &book)); err != nil {
		return nil, err
	}
	if b.stale = book.Calculation.OnLoad; book.Properties.Date1904 {
		b.dates = typed.Date1904Cell
	}
	for _, s := range book.Sheets {
		if part := links["#"+s.ID]; part != "" {
			b.Sheets = append(b.Sheets, Sheet{unescape(s.Name), s.State != "" && s.State != "visible", part})
		}
	}
	if len(b.Sheets) == 0 {
		return nil, errors.New("it has no sheets")
	}
	return b, cmp.Or(b.readStyles(links["styles"]), b.readStrings(cmp.Or(links["sharedStrings"], "xl/sharedStrings.xml")))
}

// links returns the paths of the parts that a part refers to: sheets by # and their ids, and others by their types.
func (b *Book) links(from string) (map[string]string, error) {
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		} `xml:"Relationship"`
	}
	dir, name := path.Split(from)
	err := b.decode(dir+"_rels/"+name+".rels", &links)
	paths := map[string]string{}
	for _, l := range links.All {
		key := path.Base(l.Type)
		if key == "worksheet" {
			key = "#" + l.ID
		}
		target, absolute := strings.CutPrefix(l.Target, "/")
		if paths[key] = target; !absolute {
			paths[key] = path.Join(dir, target)
		}
	}
	return paths, err
}

// errEnter is a visit's word that it has not decoded its element.
var errEnter = errors.New("go into the element")

// read calls visit for each element of a part that it has not itself decoded, until there is an error.
func (b *Book) read(name string, limit uint64, visit func(*xml.Decoder, xml.StartElement) error) error {
	f := b.parts[strings.ToLower(name)]
	if f == nil {
		return fmt.Errorf("it lacks its part %.80q", name)
	} else if f.UncompressedSize64 > limit { // the archive's reader holds it to that size
		return fmt.Errorf("its part %.80q is beyond the limit of %d MiB", name, limit>>20)
	}
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	in := &io.LimitedReader{R: r}
	d := markup.NewDecoder(in)
	for depth := 0; ; {
		if in.N = maxElement; limit == maxPart { // its root is decoded whole
			in.N += maxPart
		}
		token, err := d.Token()
		switch token := token.(type) {
		case xml.StartElement:
			if err = visit(d, token); errors.Is(err, errEnter) {
				err, depth = nil, depth+1
			}
		case xml.EndElement:
			depth--
		}
		switch {
		case in.N == 0:
			return fmt.Errorf("a row or a text is beyond the limit of %d MiB", maxElement>>20)
		case depth > markup.MaxDepth:
			return markup.ErrDeep
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

func (b *Book) decode(name string, into any) error {
	return b.read(name, maxPart, func(d *xml.Decoder, root xml.StartElement) error { return d.DecodeElement(into, &root) })
}

func (b *Book) readStyles(name string) error {
	if name == "" {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
		Font uint   `xml:"fontId,attr"`
		Fill uint   `xml:"fillId,attr"`
	}
	var styles struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
		Fonts   []*font  `xml:"fonts>font"`
		Fills   []fill   `xml:"fills>fill"`
	}
	err := b.decode(name, &styles)
	codes := map[int]string{}
	for _, f := range styles.Formats {
		codes[f.ID] = f.Code
	}
	for _, f := range styles.Cells {
		s := style{Cell: styleOf(f.ID, codes[f.ID])}
		if f.Font < uint(len(styles.Fonts)) {
			s.font = styles.Fonts[f.Font]
		}
		if f.Fill < uint(len(styles.Fills)) {
			s.filled = !styles.Fills[f.Fill].hides(&font{Colour: white})
			s.unseen = styles.Fills[f.Fill].hides(s.font) && !strings.Contains(codes[f.ID], "[") // which may name a colour
		}
		b.styles = append(b.styles, s)
	}
	return err
}

func (b *Book) readStrings(name string) error {
	if b.parts[strings.ToLower(name)] == nil { // a cell that needs one says so
		return nil
	}
	return b.read(name, maxStrings, func(d *xml.Decoder, e xml.StartElement) error {
		if e.Name.Local != "si" {
			return errEnter
		}
		var t richText
		err := d.DecodeElement(&t, &e)
		if t.Runs != nil {
			b.rich[len(b.strings)] = &t
		}
		b.strings = append(b.strings, t.String())
		return err
	})
}

var escape = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// unescape restores the characters that XML can't hold.
func unescape(s string) string {
	if !strings.Contains(s, "_x") {
		return s
	}
	return escape.ReplaceAllStringFunc(s, func(e string) string {
		code, _ := strconv.ParseUint(e[2:6], 16, 16) // the pattern has checked it
		return string(rune(code))
	})
}
