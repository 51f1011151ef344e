package ooxml

import (
	"cmp"
	"slices"

	"github.com/usho/usho/internal/documents/tree"
	"github.com/usho/usho/internal/formats/markup"
)

type deck struct {
	part
	size    *element
	authors map[string]*element
	layouts map[string]layout
}

// layout is what a slide takes over from its layout and its master.
type layout struct{ own, master, theme *element }

// Slides reads a PowerPoint file, with a page for each slide.
func Slides(a *markup.Archive, main string) (pages [][]tree.Block) {
	root := a.Need(main)
	d := deck{part: openPart(a, main), size: root.At("sldSz"), layouts: map[string]layout{}}
	d.authors = markup.By(append(a.XML(d.related("commentAuthors")).Elements(), a.XML(d.related("authors")).Elements()...), "id")
	for _, id := range root.At("sldIdLst").All("sldId") {
		pages = append(pages, d.slide(openPart(a, d.target(id))))
	}
	return pages
}

func off(e *element, attribute string) bool { return e.Attr(attribute) != "" && !e.Is(attribute) }

func (d deck) slide(p part) []tree.Block {
	root := p.Need(p.name)
	if off(root, "show") {
		return []tree.Block{tree.Omitted("a hidden slide", "")}
	}
	l, standing := d.layout(p.related("slideLayout"))
	l.markUnseen(root)
	var titles, blocks []tree.Block
	for _, e := range shapesOf(root) {
		switch content, kind := p.shape(e, l.styles), placeholder(e).Attr("type"); {
		case kind == "sldNum" || content == nil:
		case d.outside(e):
			blocks = append(blocks, tree.Omitted("something that lies beside the slide", ""))
		case kind == "title" || kind == "ctrTitle":
			var words []tree.Span
			for _, paragraph := range e.At("txBody").All("p") {
				words = append(append(words, p.runs(paragraph)...), tree.Span{Text: " "})
			}
			titles = append(titles, tree.Heading{Level: 1, Text: words})
		default:
			blocks = append(blocks, content...)
		}
	}
	if off(root, "showMasterSp") {
		standing = nil
	}
	if root.At("cSld", "bg").Find("blip") != nil && titles == nil && blocks == nil {
		blocks = []tree.Block{tree.Omitted("a picture", "")}
	}
	return slices.Concat(titles, blocks, standing, notes(openPart(p.Archive, p.related("notesSlide"))), d.comments(p))
}

func shapesOf(slide *element) []*element { return slide.At("cSld", "spTree").Within(shapeNames...) }

func placeholder(shape *element) *element { return shape.First().At("nvPr", "ph") }

// layout also returns the text that stands on each slide of a layout, but only for the first.
func (d deck) layout(name string) (l layout, standing []tree.Block) {
	l, known := d.layouts[name]
	if known || name == "" {
		return l, nil
	}
	own := openPart(d.Archive, name)
	master := own.related("slideMaster")
	l = layout{own: d.XML(name), master: d.layouts[master].master, theme: d.layouts[master].theme}
	shapes := shapesOf(l.own)
	if l.master == nil {
		l.theme = d.XML(openPart(d.Archive, master).related("theme"))
		if l.master = d.XML(master); !off(l.own, "showMasterSp") {
			shapes = append(shapes, shapesOf(l.master)...)
		}
	}
	d.layouts[name], d.layouts[master] = l, l
	for _, e := range shapes {
		if placeholder(e) == nil && !d.outside(e) && !e.First().At("cNvPr").Is("hidden") && e.Find("fld") == nil {
			standing = append(standing, part{}.text(e.At("txBody"), nil)...)
		}
	}
	return l, standing
}

func (l layout) styles(shape *element) (styles []*element) {
	own := placeholder(shape)
	if own == nil {
		return nil
	}
	kind := own.Attr("type")
	for _, e := range shapesOf(l.own) {
		if other := placeholder(e); other != nil && other.Attr("idx") == own.Attr("idx") {
			styles, kind = append(styles, e.At("txBody", "lstStyle")), cmp.Or(kind, other.Attr("type"))
			break
		}
	}
	if slices.Contains([]string{"", "body", "obj"}, kind) {
		styles = append(styles, l.master.At("txStyles", "bodyStyle"))
	}
	return styles
}

// outside reports whether none of a shape is on its slide.
func (d deck) outside(shape *element) bool {
	frame := cmp.Or(shape.At("xfrm"), shape.At("spPr", "xfrm"), shape.At("grpSpPr", "xfrm"))
	return frame.Attr("rot") == "" && slices.ContainsFunc([]string{"x", "y"}, func(axis string) bool {
		from, size := length(frame.At("off"), axis), length(d.size, "c"+axis)
		return size > 0 && from > size || from+length(frame.At("ext"), "c"+axis) < 0
	})
}

func notes(p part) (blocks []tree.Block) {
	for _, e := range shapesOf(p.XML(p.name)) {
		if !slices.Contains([]string{"sldImg", "sldNum", "hdr", "ftr", "dt"}, placeholder(e).Attr("type")) {
			blocks = append(blocks, p.shape(e, noStyles)...)
		}
	}
	return tree.SpeakerNotes(blocks)
}

func noStyles(*element) []*element { return nil }

func (d deck) comments(slide part) (blocks []tree.Block) {
	for _, thread := range d.XML(slide.related("comments")).All("cm") {
		for _, c := range append([]*element{thread}, thread.Within("reply")...) {
			words := append(part{}.text(c.At("txBody"), nil), tree.Text(c.At("text").Content()))
			blocks = append(blocks, tree.Comment(d.authors[c.Attr("authorId")].Attr("name"), words)...)
		}
	}
	return blocks
}
