package term

import (
	"strings"

	"github.com/yuin/goldmark/ast"
)

// unescape leaves other backslashes alone: they are more often part of a path or a pattern.
var unescape = strings.NewReplacer(`\*`, "*", `\_`, "_", "\\`", "`", `\|`, "|")

func (r renderer) inlines(parent ast.Node) string {
	var b strings.Builder
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		b.WriteString(r.inline(n))
	}
	return b.String()
}

func (r renderer) inline(node ast.Node) string {
	switch n := node.(type) {
	case *ast.Text:
		s := string(n.Value(r.source))
		if !n.IsRaw() {
			s = unescape.Replace(s)
		}
		if n.SoftLineBreak() || n.HardLineBreak() {
			s += "\n"
		}
		return s
	case *ast.CodeSpan:
		if !r.Colour {
			return "`" + r.inlines(n) + "`"
		}
		return r.Paint(Cyan, r.inlines(n))
	case *ast.Emphasis:
		return r.emphasis(n)
	case *ast.Link:
		return r.link(r.inlines(n), string(n.Destination))
	case *ast.Image:
		return r.link(r.inlines(n), string(n.Destination))
	case *ast.AutoLink:
		return r.link("", string(n.URL(r.source)))
	case *ast.RawHTML:
		return string(n.Segments.Value(r.source))
	}
	return r.inlines(node)
}

// emphasis keeps the marks of 2*3*4 and __init__, which Markdown alone would lose.
func (r renderer) emphasis(n *ast.Emphasis) string {
	inner, at := r.inlines(n), max(n.Pos(), 0)
	if mark := r.source[at]; mark == '_' && !strings.Contains(inner, " ") || at > 0 && isOperand(r.source[at-1]) {
		marks := strings.Repeat(string(mark), n.Level)
		return marks + inner + marks
	}
	if n.Level > 1 {
		return r.Paint(Bold, inner)
	}
	return r.Paint(Italic, inner)
}

func isOperand(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || strings.IndexByte(")]/", c) >= 0
}

func (r renderer) link(label, address string) string {
	if label == "" || label == address {
		return r.Paint(Underline, address)
	}
	return label + " (" + r.Paint(Underline, address) + ")"
}
