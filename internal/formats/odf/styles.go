// Package odf reads OpenDocument: texts, spreadsheets, presentations and drawings.
package odf

import (
	"cmp"
	"strings"

	"github.com/usho/usho/internal/documents/tree"
	"github.com/usho/usho/internal/formats/markup"
)

// Content is the part that every such file has.
const Content = "content.xml"

const maxInherit = 20 // styles that are based on each other

type element = markup.Element

// reader reads a file with its tracked changes accepted.
type reader struct {
	*markup.Archive
	styles  map[[2]string]*element // by family and name
	masters map[string]*element
	forms   map[string]*element
	shown   map[string]bool // the masters whose text has been given
	canvas  canvas          // of the slide that is being read
	notes   tree.Notes
	cells   int
	numbering
}

func newReader(a *markup.Archive) *reader {
	if a.XML("META-INF/manifest.xml").Find("encryption-data") != nil {
		a.Fail(markup.ErrEncrypted)
	}
	r := &reader{Archive: a, styles: map[[2]string]*element{}, masters: map[string]*element{}, shown: map[string]bool{}, numbering: numbering{lists: map[string]*counts{}}}
	r.addStyles(a.XML("styles.xml"))
	return r
}

func (r *reader) addStyles(root *element) {
	for _, group := range []string{"font-face-decls", "styles", "automatic-styles"} {
		for _, e := range root.At(group).Elements() {
			r.styles[[2]string{cmp.Or(e.Attr("family"), e.Name), e.Attr("name")}] = e
			if e.Name == "outline-style" {
				r.outline = e
			}
		}
	}
	for _, e := range root.At("master-styles").All("master-page") {
		r.masters[e.Attr("name")] = e
	}
}

// property finds an attribute of a style's properties of a kind, or with no kind of the style itself.
func (r *reader) property(family, name, kind, attribute string) string {
	for style, i := r.styles[[2]string{family, name}], 0; style != nil && i < maxInherit; i++ {
		holder := style
		if kind != "" {
			holder = style.At(kind + "-properties")
		}
		if value := holder.Attr(attribute); value != "" {
			return value
		}
		style = r.styles[[2]string{family, style.Attr("parent-style-name")}]
	}
	return ""
}

// look is what text takes over from the elements around it.
type look struct {
	marks                  tree.Marks
	font, link, ink, paper string
	hidden, tiny           bool
}

func (r *reader) styled(l look, family, name string) look {
	get := func(attribute string) string { return r.property(family, name, "text", attribute) }
	if position, _, _ := strings.Cut(get("text-position"), " "); position != "" {
		l.marks &^= tree.Raised | tree.Lowered
		if position == "sub" || position[0] == '-' {
			l.marks |= tree.Lowered
		} else if strings.Trim(position, "0.%") != "" {
			l.marks |= tree.Raised
		}
	}
	if line := cmp.Or(get("text-line-through-style"), get("text-line-through-type")); line == "none" {
		l.marks &^= tree.Struck
	} else if line != "" {
		l.marks |= tree.Struck
	}
	if display := get("display"); display != "" {
		l.hidden = display == "none"
	}
	if size := get("font-size"); size != "" {
		l.tiny = size == "1pt" || strings.HasPrefix(size, "0.") && strings.HasSuffix(size, "pt")
	}
	l.font = cmp.Or(r.styles[[2]string{"font-face", get("font-name")}].Attr("font-family"), get("font-name"), get("font-family"), l.font)
	if l.ink = cmp.Or(get("color"), l.ink); get("use-window-font-color") == "true" {
		l.ink = ""
	}
	if fill := r.property(family, name, "graphic", "fill"); fill != "" && fill != "none" {
		l.paper = ""
	}
	if fill := cmp.Or(get("background-color"), r.property(family, name, family, "background-color")); fill != "" && fill != "transparent" {
		l.paper = fill
	}
	return l
}

func (l look) span(s string) tree.Span {
	switch {
	case l.hidden:
		return tree.Span{}
	case (l.tiny || l.paper != "" && l.link == "" && strings.EqualFold(l.ink, l.paper)) && strings.TrimSpace(s) != "":
		return tree.Unseen
	}
	return tree.Span{Text: tree.Symbols(l.font, s), Marks: l.marks, Link: l.link}
}
