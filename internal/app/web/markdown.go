package web

import (
	"bytes"
	"encoding/json"
	"html/template"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

// newMarkdown returns a function that renders a model's text. JSON is shown as JSON.
func newMarkdown() func(string) (template.HTML, error) {
	md := goldmark.New(
		goldmark.WithExtensions(extension.Strikethrough, extension.Linkify,
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))), // the policy forbids style attributes
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(inert{}, 0))))
	return func(s string) (template.HTML, error) {
		if pretty, ok := indentJSON(s); ok {
			return template.HTML("<pre>" + template.HTMLEscapeString(clip(pretty)) + "</pre>"), nil
		}
		var out strings.Builder
		err := md.Convert([]byte(clip(s)), &out)
		return template.HTML(out.String()), err
	}
}

func indentJSON(s string) (string, bool) {
	var out bytes.Buffer
	s = strings.TrimSpace(s)
	if s == "" || s[0] != '{' && s[0] != '[' || len(s) > maxShown || json.Indent(&out, []byte(s), "", "  ") != nil {
		return s, false
	}
	return out.String(), true
}

// inert renders the nodes that could act on the page: HTML as text, an image as a link, and only links to the web.
type inert struct{}

func (inert) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	on := func(kind ast.NodeKind, render func(n ast.Node, source []byte) (open, shut string)) {
		r.Register(kind, func(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
			open, shut := render(n, source)
			if !entering {
				open = shut
			}
			_, err := w.WriteString(open)
			return ast.WalkContinue, err
		})
	}
	escape := func(b []byte) string { return template.HTMLEscapeString(string(b)) }
	on(ast.KindRawHTML, func(n ast.Node, source []byte) (string, string) {
		return escape(n.(*ast.RawHTML).Segments.Value(source)), ""
	})
	on(ast.KindHTMLBlock, func(n ast.Node, source []byte) (string, string) {
		block, last := n.(*ast.HTMLBlock), ""
		if block.HasClosure() {
			last = escape(block.ClosureLine.Value(source))
		}
		return "<pre>" + escape(block.Lines().Value(source)) + last, "</pre>"
	})
	on(ast.KindLink, func(n ast.Node, _ []byte) (string, string) { return anchor(n.(*ast.Link).Destination) })
	on(ast.KindImage, func(n ast.Node, _ []byte) (string, string) {
		open, shut := anchor(n.(*ast.Image).Destination)
		return open + "Image: ", shut
	})
	on(ast.KindAutoLink, func(n ast.Node, source []byte) (string, string) {
		link := n.(*ast.AutoLink)
		open, shut := anchor(link.URL(source))
		return open + escape(link.Label(source)), shut
	})
	// A model's headings are no part of the page's outline.
	on(ast.KindHeading, func(ast.Node, []byte) (string, string) { return `<p class="heading">`, "</p>" })
}

func anchor(destination []byte) (open, shut string) {
	to := string(util.URLEscape(destination, true))
	if !strings.HasPrefix(to, "https://") && !strings.HasPrefix(to, "http://") {
		return "", ""
	}
	return `<a rel="noreferrer nofollow" href="` + template.HTMLEscapeString(to) + `">`, "</a>"
}
