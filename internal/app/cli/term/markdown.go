package term

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	mdtext "github.com/yuin/goldmark/text"

	"github.com/usho/usho/internal/text"
)

const (
	maxMarkdown = 64 << 10 // bytes; longer text is shown as it was written
	maxProse    = 100      // columns
	minProse    = 20
)

// Markdown renders untrusted text for the window. Links show their address, and HTML stays text.
func (o *Output) Markdown(source string) string {
	source = text.Printable(source)
	if len(source) > maxMarkdown {
		return source
	}
	r := renderer{o, []byte(source)}
	parser := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	columns, _ := o.Size()
	return strings.Join(r.blocks(parser.Parse(mdtext.NewReader(r.source)), min(columns-1, maxProse)), "\n")
}

type renderer struct {
	*Output
	source []byte
}

func (r renderer) blocks(parent ast.Node, columns int) []string {
	var lines []string
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if len(lines) > 0 && (n.HasBlankPreviousLines() || parent.Kind() != ast.KindList && parent.Kind() != ast.KindListItem) {
			lines = append(lines, "")
		}
		lines = append(lines, r.block(n, max(columns, minProse))...)
	}
	return lines
}

func (r renderer) block(node ast.Node, columns int) []string {
	switch n := node.(type) {
	case *ast.Heading:
		return r.paintAll(Bold, r.paintAll(Underline, r.prose(n, columns)))
	case *ast.Paragraph, *ast.TextBlock:
		return r.prose(n, columns)
	case *ast.List:
		return r.blocks(n, columns)
	case *ast.ListItem:
		marker := r.marker(n)
		return indent(r.blocks(n, columns-Width(marker)), marker, strings.Repeat(" ", Width(marker)))
	case *ast.Blockquote:
		return indent(r.blocks(n, columns-2), r.Paint(Dim, "│ "), r.Paint(Dim, "│ "))
	case *ast.ThematicBreak:
		return []string{r.Paint(Dim, strings.Repeat("─", columns))}
	case *extast.Table:
		return r.table(n)
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		return r.paintAll(Cyan, r.lines(n)) // not indented or wrapped, so that it can be copied
	case *ast.HTMLBlock:
		if n.HasClosure() {
			return append(r.lines(n), strings.TrimSuffix(string(n.ClosureLine.Value(r.source)), "\n"))
		}
	}
	return r.lines(node)
}

// marker keeps the number that was written: in an answer, it may be the fact.
func (r renderer) marker(item *ast.ListItem) string {
	list, _ := item.Parent().(*ast.List)
	if list == nil || !list.IsOrdered() {
		return "• "
	}
	written := strings.TrimLeft(string(r.source[max(item.Pos(), 0):]), " \t")
	number, _, _ := strings.Cut(written, string(list.Marker))
	return fmt.Sprintf("%s%c ", number, list.Marker)
}

func (r renderer) lines(n ast.Node) []string {
	return strings.Split(strings.TrimSuffix(string(n.Lines().Value(r.source)), "\n"), "\n")
}

func (r renderer) prose(n ast.Node, columns int) []string {
	var lines []string
	for line := range strings.SplitSeq(r.inlines(n), "\n") {
		lines = append(lines, wrap(line, columns)...)
	}
	return lines
}

func (r renderer) table(table *extast.Table) []string {
	var rows [][]string
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, r.inlines(cell))
		}
		if rows == nil {
			cells = r.paintAll(Bold, cells)
		}
		rows = append(rows, cells)
	}
	return Columns(rows)
}

func (r renderer) paintAll(style Style, lines []string) []string {
	for i, line := range lines {
		lines[i] = r.Paint(style, line)
	}
	return lines
}

func indent(lines []string, first, rest string) []string {
	if len(lines) == 0 {
		return []string{first}
	}
	for i, line := range lines {
		lines[i], first = first+line, rest
	}
	return lines
}
