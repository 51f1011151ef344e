package odf

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/usho/usho/internal/documents/tree"
	"github.com/usho/usho/internal/formats/markup"
	"github.com/usho/usho/internal/formats/tex"
)

var shapeNames = []string{"frame", "g", "custom-shape", "rect", "ellipse", "circle", "polygon", "polyline", "path", "line", "connector", "caption", "measure"}

func (r *reader) shape(e *element, around look) []tree.Block {
	if around.hidden || e.Is("placeholder") || e.Attr("display") == "none" {
		return nil
	}
	l := look{link: around.link}
	for _, family := range []string{"graphic", "presentation"} {
		l = r.styled(l, family, e.Attr("style-name"))
	}
	if r.canvas.colour != "" {
		l.paper = r.paper(e)
	}
	description := cmp.Or(e.At("desc").Content(), e.At("title").Content())
	// A frame holds one thing, and then pictures of it.
	if e.Name != "frame" {
		return r.blocks(e, l)
	} else if inner := cmp.Or(e.At("text-box"), e.At("table")); inner != nil {
		return r.block(inner, l)
	} else if inner := cmp.Or(e.At("object"), e.At("object-ole"), e.At("plugin")); inner != nil {
		return r.object(inner, description)
	}
	picture := tree.LeftOut("a picture", description)
	picture.Link = l.link
	return append([]tree.Block{tree.Paragraph{picture}}, slices.DeleteFunc(r.blocks(e.At("image"), l), func(b tree.Block) bool { return tree.Empty([]tree.Block{b}) })...)
}

// object reads a formula or a chart, which is a document of its own.
func (r *reader) object(e *element, description string) []tree.Block {
	root := e.Find("math", "document")
	if dir := path.Clean(e.Attr("href")); root == nil && dir != "." {
		root = r.XML(path.Join(dir, Content))
	}
	if root != nil && root.Name == "math" {
		return []tree.Block{tree.Paragraph{{Text: tex.MathML(root), Marks: tree.Math}}}
	}
	if chart := root.At("body", "chart", "chart"); chart.At("table") != nil && chart.Find(shapeNames...) == nil {
		about := "Chart (" + strings.TrimPrefix(chart.Attr("class"), "chart:") + ")"
		if title := strings.TrimSpace(cmp.Or(chart.At("title").Content(), description) + " " + chart.At("subtitle").Content()); title != "" {
			about += ": " + title
		}
		for _, title := range chart.At("plot-area").Within("title") {
			about += "\nAxis: " + strings.TrimSpace(title.Content())
		}
		return []tree.Block{tree.Text(about), r.table(chart.At("table"), look{})}
	}
	return []tree.Block{tree.Omitted("an embedded object", description)}
}

func (r *reader) slide(page, body *element) []tree.Block {
	shows := func(attribute string) string {
		return r.property("drawing-page", page.Attr("style-name"), "drawing-page", attribute)
	}
	if shows("visibility") == "hidden" {
		return []tree.Block{tree.Omitted("a hidden slide", "")}
	}
	master := page.Attr("master-page-name")
	r.notes, r.canvas = nil, r.canvasOf(page, r.masters[master])
	var titles, blocks []tree.Block
	for _, e := range page.Elements() {
		switch class := e.Attr("class"); {
		case class == "page-number", e.Name == "notes":
		case class == "title" && !e.Is("placeholder"):
			var title line
			for _, p := range e.Within("p", "h") {
				r.inline(&title, p, r.styled(look{paper: r.paper(e)}, "paragraph", p.Attr("style-name")))
				title.spans = append(title.spans, tree.Span{Text: " "})
			}
			titles = append(titles, tree.Heading{Level: 1, Text: title.spans})
		default:
			blocks = append(blocks, r.block(e, look{})...)
		}
	}
	// What stands on every slide of a master is given once.
	for _, e := range r.masters[master].Elements() {
		if !r.shown[master] && e.Attr("class") == "" && e.Name != "notes" && e.Find("image", "page-number") == nil && shows("background-objects-visible") != "false" {
			blocks = append(blocks, r.block(e, look{})...)
		}
	}
	r.shown[master], r.canvas = true, canvas{} // the notes are shown whatever their colour
	notes := r.blocks(page.At("notes"), look{})
	if shows("display-footer") == "true" {
		blocks = append(blocks, tree.Text(markup.By(body.All("footer-decl"), "name")[page.Attr("use-footer-name")].Content()))
	}
	return slices.Concat(titles, blocks, tree.SpeakerNotes(notes), r.notes)
}
