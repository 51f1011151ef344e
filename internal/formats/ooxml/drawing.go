package ooxml

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/usho/usho/internal/documents/tree"
	"github.com/usho/usho/internal/formats/markup"
	"github.com/usho/usho/internal/formats/tex"
)

var shapeNames = []string{"sp", "pic", "graphicFrame", "grpSp", "contentPart"}

// shape reads one of a slide or a sheet. Styles gives the list styles that its text inherits.
func (p part) shape(e *element, styles func(shape *element) []*element) (blocks []tree.Block) {
	properties := e.First().At("cNvPr")
	if properties.Is("hidden") {
		return nil
	}
	switch e.Name {
	case "grpSp":
		for _, inner := range e.Within(shapeNames...) {
			blocks = append(blocks, p.shape(inner, styles)...)
		}
		return blocks
	case "sp":
		if blocks = p.text(e.At("txBody"), styles(e)); e.At("spPr", "blipFill") != nil && blocks == nil {
			break
		}
		if link := p.link(properties); link != "" && blocks != nil {
			blocks = append(blocks, tree.Text(link))
		}
		return blocks
	case "graphicFrame":
		if blocks = p.graphic(e.At("graphic", "graphicData"), describe(properties)); blocks != nil {
			return blocks
		}
	}
	picture := tree.LeftOut("a picture", describe(properties))
	if e.First().Find("videoFile", "audioFile") != nil {
		picture = tree.LeftOut("a recording", describe(properties))
	}
	picture.Link = p.link(properties)
	return []tree.Block{tree.Paragraph{picture}}
}

// link is where a click leads, unless that is within the file.
func (p part) link(properties *element) string {
	if r := p.byID[properties.At("hlinkClick").Attr("id")]; r.Attr("TargetMode") == "External" {
		return r.Attr("Target")
	}
	return ""
}

func (p part) text(body *element, inherited []*element) (blocks []tree.Block) {
	var counts [listLevels]struct {
		scheme string
		n      int
	}
	for _, paragraph := range body.All("p") {
		words, depth := p.runs(paragraph), paragraph.At("pPr").Count("lvl")%listLevels
		if tree.Blank(words) {
			continue
		}
		find := func(names ...string) *element {
			found := paragraph.At("pPr").Find(names...)
			for _, style := range append([]*element{body.At("lstStyle")}, inherited...) {
				found = cmp.Or(found, style.At(fmt.Sprintf("lvl%dpPr", depth+1)).Find(names...))
			}
			return found
		}
		bullet, count := find("buNone", "buChar", "buBlip", "buAutoNum"), &counts[depth]
		if scheme := bullet.Attr("type") + bullet.Attr("startAt"); scheme != count.scheme {
			count.scheme, count.n = scheme, markup.Number(cmp.Or(bullet.Attr("startAt"), "1"))
		}
		switch clear(counts[depth+1:]); {
		case bullet == nil || bullet.Name == "buNone":
			blocks = append(blocks, tree.Paragraph(words))
		case bullet.Name == "buAutoNum":
			blocks = append(blocks, tree.Item{Depth: depth, Label: autoNumber(bullet.Attr("type"), count.n), Text: words})
			count.n++
		default:
			blocks = append(blocks, tree.Item{Depth: depth, Label: tree.Bulleted(find("buFont").Attr("typeface"), bullet.Attr("char")), Text: words})
		}
	}
	return blocks
}

// autoNumber follows a scheme such as alphaLcParenBoth.
func autoNumber(scheme string, n int) string {
	label := tree.Numeral(n, map[string]string{"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}[scheme[:min(len(scheme), 7)]])
	switch {
	case strings.HasSuffix(scheme, "ParenBoth"):
		return "(" + label + ")"
	case strings.HasSuffix(scheme, "ParenR"):
		return label + ")"
	}
	return label + "."
}

func (p part) runs(paragraph *element) (spans []tree.Span) {
	for _, e := range paragraph.Within("r", "fld", "br", "oMath", unseenRun) {
		look := e.At("rPr")
		span := tree.Span{Text: tree.Symbols(look.At("latin").Attr("typeface"), e.At("t").Content()), Link: p.link(look)}
		if font := look.At("sym").Attr("typeface"); font != "" { // that font is only for the private range
			span.Text = private.ReplaceAllStringFunc(span.Text, func(s string) string { return tree.Symbols(font, s) })
		}
		if baseline := look.Attr("baseline"); strings.HasPrefix(baseline, "-") {
			span.Marks = tree.Lowered
		} else if strings.Trim(baseline, "0.%") != "" {
			span.Marks = tree.Raised
		}
		if cmp.Or(look.Attr("strike"), "noStrike") != "noStrike" {
			span.Marks |= tree.Struck
		}
		switch e.Name {
		case unseenRun:
			span = tree.Unseen
		case "br":
			span = tree.Span{Text: "\n"}
		case "oMath":
			span = tree.Span{Text: tex.Office(e), Marks: tree.Math}
		}
		spans = append(spans, span)
	}
	return spans
}

var private = regexp.MustCompile(`[\x{f020}-\x{f0ff}]+`)

func (p part) table(e *element) (table tree.Table) {
	for row, tr := range e.All("tr") {
		for column, tc := range tr.All("tc") {
			if !tc.Is("hMerge") && !tc.Is("vMerge") {
				table = append(table, tree.Cell{
					Row: row, Column: column, Across: max(tc.Count("gridSpan")-1, 0), Down: max(tc.Count("rowSpan")-1, 0), Blocks: p.text(tc.At("txBody"), nil),
				})
			}
		}
	}
	return table
}
