package web

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

var markdownCases = map[string]string{
	"**b** `<i>`":                           "<p><strong>b</strong> <code>&lt;i&gt;</code></p>\n",
	"# Title":                               `<p class="heading">Title</p>`,
	"a List<T> b":                           "<p>a List&lt;T&gt; b</p>\n",
	"<script>\nalert(1)\n</script>":         "<pre>&lt;script&gt;\nalert(1)\n&lt;/script&gt;</pre>",
	"![cat](https://example.com/c.png)":     `<p><a rel="noreferrer nofollow" href="https://example.com/c.png">Image: cat</a></p>` + "\n",
	"[a](javascript:alert(1)) [b](/?x=1)":   "<p>a b</p>\n",
	"[a](&#106;avascript:x) <javascript:x>": "<p>a javascript:x</p>\n",
	`{"a":"<b>"}`:                           "<pre>{\n  &#34;a&#34;: &#34;&lt;b&gt;&#34;\n}</pre>",
	"a\u202eb":                              `<p>a\u202eb</p>` + "\n",
}

func TestMarkdown(t *testing.T) {
	render := newMarkdown()
	for source, want := range markdownCases {
		if got := string(must(render(source))); got != want {
			t.Errorf("%q gives\n%q, want\n%q", source, got, want)
		}
	}
}

func FuzzMarkdownIsInert(f *testing.F) {
	for source := range markdownCases {
		f.Add(source)
	}
	f.Add("| a |\n|--:|\n| b |\n\n3. c\n\n```\"x\ny\n```\n> ~~z~~ www.example.com [![a](http://a)](http://b \"t\")\n\n---")
	tags := strings.Fields("p br hr a em strong del code pre blockquote ul ol li table thead tbody tr th td")
	render := newMarkdown()
	f.Fuzz(func(t *testing.T, source string) {
		page := string(must(render(source)))
		for z := html.NewTokenizer(strings.NewReader(page)); z.Next() != html.ErrorToken; {
			token := z.Token()
			if token.Type != html.TextToken && !slices.Contains(tags, token.Data) {
				t.Fatalf("%v in %s", token, page)
			}
			for _, a := range token.Attr {
				if !slices.Contains([]string{"class", "rel", "align", "start"}, a.Key) && (a.Key != "href" || !strings.HasPrefix(a.Val, "http")) {
					t.Fatalf("%v in %s", token, page)
				}
			}
		}
	})
}

func TestPreviewLosesNothing(t *testing.T) {
	diff := "--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- was\n" + strings.Repeat("+line\n", 2*maxColoured) + "+last\n"
	lines, all := diffLines(diff), ""
	for _, line := range lines {
		all += line.Text
	}
	if all != diff || lines[1].Class != "file" || lines[3].Class != "del" || lines[4].Class != "add" {
		t.Errorf("%d of %d bytes, starting %v", len(all), len(diff), lines[:5])
	}
}
