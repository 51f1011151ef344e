package web

import (
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

// readable returns a page's title and content as light Markdown, with absolute links.
func readable(source string, base *url.URL) (string, error) {
	doc, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return "", fmt.Errorf("read the page: %w", err)
	}
	p := page{base: base}
	if title := first(doc, "title"); title != nil {
		p.children(title)
		p.lines(2)
	}
	if main := first(doc, "main"); main != nil && main.FirstChild != nil {
		doc = main
	}
	p.children(doc)
	return p.out.String(), nil
}

func first(root *html.Node, tag string) *html.Node {
	for n := range root.Descendants() {
		if n.Type == html.ElementNode && n.Data == tag && n.Namespace == "" && !hidden(n) {
			return n
		}
	}
	return nil
}

// page holds back spaces, line ends and markers until there is text to follow them.
type page struct {
	base   *url.URL
	out    strings.Builder
	gap    string
	marker string
	pre    bool
}

func (p *page) write(s string) {
	if p.out.Len() > 0 {
		p.out.WriteString(p.gap)
	}
	p.out.WriteString(p.marker + s)
	p.gap, p.marker = "", ""
}

func (p *page) lines(n int) {
	p.gap = strings.Repeat("\n", max(n, strings.Count(p.gap, "\n")))
}

func (p *page) children(n *html.Node) {
	for child := range n.ChildNodes() {
		switch {
		case p.out.Len() > maxText: // the rest would be cut, and links can make it far longer than the source
		case child.Type == html.TextNode:
			p.text(child.Data)
		case child.Type == html.ElementNode && !hidden(child):
			p.element(child)
		}
	}
}

func (p *page) text(s string) {
	if p.pre {
		p.write(s)
		return
	}
	for _, r := range s {
		if !unicode.IsSpace(r) {
			p.write(string(r))
		} else if p.gap == "" {
			p.gap = " "
		}
	}
}

func (p *page) element(n *html.Node) {
	switch n.Data {
	case "head", "script", "style", "noscript", "template", "svg", "iframe", "nav", "select", "button", "rt", "rp":
	case "h1", "h2", "h3", "h4", "h5", "h6":
		p.block(n, 2, strings.Repeat("#", int(n.Data[1]-'0'))+" ")
	case "li":
		p.block(n, 1, "- ")
	case "p", "ul", "ol", "dl", "table", "blockquote", "hr":
		p.block(n, 2, "")
	case "br", "div", "tr", "dt", "dd", "section", "article", "header", "footer", "aside", "caption", "figcaption", "summary":
		p.block(n, 1, "")
	case "pre":
		outer := p.pre
		p.pre = true
		p.block(n, 2, "")
		p.pre = outer
	case "td", "th":
		p.gap = strings.TrimSuffix(p.gap, " ")
		if p.gap == "" {
			p.gap = " "
		}
		p.write("|")
		p.gap = " "
		p.children(n)
	case "sup": // or 10² would read as 102
		p.wrap(n, "^", "")
	case "a":
		href := strings.TrimSpace(attribute(n, "href"))
		if u, err := p.base.Parse(href); err == nil && href != "" && href[0] != '#' && strings.HasPrefix(u.Scheme, "http") {
			p.wrap(n, "[", "]("+u.String()+")")
		} else {
			p.children(n)
		}
	default:
		p.children(n)
	}
}

func (p *page) block(n *html.Node, lines int, marker string) {
	p.lines(lines)
	p.wrap(n, marker, "")
	p.lines(lines)
}

// wrap writes n's content between before and after, or nothing if it has none.
func (p *page) wrap(n *html.Node, before, after string) {
	outer, size := p.marker, p.out.Len()
	p.marker += before
	p.children(n)
	if p.out.Len() == size {
		p.marker = outer
	} else {
		p.out.WriteString(after)
	}
}

func hidden(n *html.Node) bool {
	for _, a := range n.Attr {
		if a.Key == "hidden" && a.Val != "until-found" ||
			a.Key == "style" && strings.Contains(strings.ReplaceAll(a.Val, " ", ""), "display:none") {
			return true
		}
	}
	return false
}

func attribute(n *html.Node, key string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}
