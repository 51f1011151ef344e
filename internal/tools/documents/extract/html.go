package extract

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	readability "codeberg.org/readeck/go-readability/v2"
	"codeberg.org/readeck/go-readability/v2/render"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/usho/usho/internal/text"
)

// decode turns bytes into text. A page may declare its own encoding, and a file is otherwise read as any other.
func decode(data []byte, o Options, markup bool) (string, text.Encoding, error) {
	if markup || o.ContentType != "" {
		// windows-1252 is also what it says when the first kilobyte gives no clue.
		declared, name, certain := charset.DetermineEncoding(data, o.ContentType)
		if certain || name != "windows-1252" && !utf8.Valid(data) {
			decoded, err := declared.NewDecoder().Bytes(data)
			return strings.TrimPrefix(string(decoded), "\uFEFF"), text.Encoding{}, err
		}
	}
	content, encoding, err := o.Encoding.Decode(data)
	if errors.Is(err, text.ErrBinary) {
		err = ErrBinary
	} else if err != nil && (markup || o.ContentType != "") { // as a browser would
		declared, _, _ := charset.DetermineEncoding(data, o.ContentType)
		content, err = declared.NewDecoder().String(string(data))
	}
	return content, encoding, err
}

// parseHTML gives a page's title and article, as light Markdown.
func parseHTML(data []byte, o Options) (Document, error) {
	if len(data) > maxText {
		return Document{}, errLongText
	}
	source, _, err := decode(data, o, true)
	if err != nil {
		return Document{}, err
	}
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return Document{}, damaged(err)
	}
	parser := readability.NewParser()
	article, err := parser.ParseDocument(root, o.URL)
	if err != nil {
		return Document{}, damaged(err)
	}
	// Readability looks for prose, and may leave out the tables and short sections around it.
	body := markdown(article.Node, o.URL)
	if whole := markdown(content(root), o.URL); len(whole) > len(body) {
		body = whole
	}
	return onePage(strings.TrimSpace(article.Title() + "\n\n" + body)), nil
}

var (
	articles  = lazySelector("article")
	mains     = lazySelector("main")
	webParts  = lazySelector("a[href], script, nav, aside, form")
	furniture = lazySelector(`script, noscript, template, nav, aside, button, select, rt, rp, [hidden]:not([hidden="until-found"]), ` +
		`[style*="display:none"], [style*="display: none"]`)
)

func lazySelector(selector string) func() cascadia.Selector {
	return sync.OnceValue(func() cascadia.Selector { return cascadia.MustCompile(selector) })
}

// content returns what a page itself marks as its content, or all of a plain document, or nil.
func content(root *html.Node) *html.Node {
	if all := articles().MatchAll(root); len(all) == 1 {
		return all[0]
	}
	if webParts().MatchFirst(root) == nil {
		return root
	}
	return mains().MatchFirst(root)
}

// markdown writes into a tree what plain text would lose of its structure, and returns its text. Links need a base.
func markdown(tree *html.Node, base *url.URL) string {
	if tree == nil {
		return ""
	}
	for _, n := range cascadia.QueryAll(tree, furniture()) {
		n.Parent.RemoveChild(n)
	}
	linked := 0                                                             // bytes, since a long base makes links far longer than their source
	for _, n := range slices.Backward(slices.Collect(tree.Descendants())) { // from the inside, so that outer marks come first
		if n.Type != html.ElementNode {
			continue
		}
		switch n.Data {
		case "h1", "h2", "h3", "h4", "h5", "h6":
			prefix(n, strings.Repeat("#", int(n.Data[1]-'0'))+" ")
		case "li":
			prefix(n, "- ")
		case "sup": // or 10² would read as 102
			prefix(n, "^")
		case "td", "th":
			n.Data = "span"
			n.InsertBefore(textNode(" | "), n.FirstChild)
		case "tr":
			n.AppendChild(textNode(" |"))
		case "a":
			if address := link(n, base); address != "" && linked < maxText/2 && prefix(n, "[") {
				n.AppendChild(textNode("](" + address + ")"))
				linked += len(address)
			}
		}
	}
	return strings.TrimSpace(render.InnerText(tree))
}

// link returns the web address of another page that an anchor leads to, or "".
func link(anchor *html.Node, base *url.URL) string {
	for _, a := range anchor.Attr {
		if href := strings.TrimSpace(a.Val); base != nil && a.Key == "href" && href != "" && href[0] != '#' {
			if u, err := base.Parse(href); err == nil && strings.HasPrefix(u.Scheme, "http") {
				return u.String()
			}
		}
	}
	return ""
}

// prefix puts a mark before an element's first word, and reports whether it has one.
func prefix(element *html.Node, mark string) bool {
	for n := range element.Descendants() {
		if words := strings.TrimLeft(n.Data, " \t\r\n"); n.Type == html.TextNode && words != "" {
			n.Data = n.Data[:len(n.Data)-len(words)] + mark + words
			return true
		}
	}
	return false
}

func textNode(s string) *html.Node { return &html.Node{Type: html.TextNode, Data: s} }
