// Package web has the tools that search the web and read its pages.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/internal/version"
	"github.com/usho/usho/pkg/tool"
)

const (
	timeout = 30 * time.Second
	maxBody = 10 << 20 // after decompression
	maxText = 100 << 10
)

// Fetch returns fetch_url. It refuses addresses that are not public, except for the hosts,
// addresses and CIDR ranges in allow.
func Fetch(allow []string) (tool.Tool, error) {
	g, err := newGuard(allow, http.ProxyFromEnvironment)
	if err != nil {
		return tool.Tool{}, err
	}
	type args struct {
		URL string `json:"url"`
	}
	return tool.New("fetch_url", "Read the text of a web page.", tool.Read,
		func(ctx context.Context, a args) (string, error) { return fetch(ctx, g, a.URL) }), nil
}

func fetch(ctx context.Context, g *guard, address string) (string, error) {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || req.URL.Hostname() == "" || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return "", errors.New("url must be a web address, such as https://example.com/page")
	}
	req.Header.Set("User-Agent", "usho/"+version.String())
	req.Header.Set("Accept", "text/html, text/*;q=0.9, */*;q=0.5")
	resp, err := (&http.Client{Transport: g, Timeout: timeout}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return "", fmt.Errorf("%s answered %s", resp.Request.URL.Host, resp.Status)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	if err != nil {
		return "", fmt.Errorf("read the page: %w", err)
	}
	if len(body) > maxBody {
		return "", fmt.Errorf("the page is larger than the limit of %d MiB", maxBody>>20)
	}
	page, err := pageText(body, resp.Header.Get("Content-Type"), resp.Request.URL)
	if err != nil {
		return "", err
	}
	if len(page) > maxText {
		page = fmt.Sprintf("%s\n[cut here: the text is longer than %d KiB]", page[:maxText], maxText>>10)
	}
	return cmp.Or(strings.ToValidUTF8(page, ""), "The page has no text. It may need JavaScript."), nil
}

func pageText(body []byte, contentType string, base *url.URL) (string, error) {
	kind, _, _ := mime.ParseMediaType(contentType)
	if kind == "" || kind == "application/octet-stream" {
		kind, _, _ = mime.ParseMediaType(http.DetectContentType(body))
	}
	if !textual(kind) {
		return "", fmt.Errorf("the page is %s, and only text can be read", kind)
	}
	page, err := decode(body, contentType)
	if err != nil {
		return "", fmt.Errorf("read the page: %w", err)
	}
	if kind == "text/html" || kind == "application/xhtml+xml" {
		return readable(page, base)
	}
	return page, nil
}

func textual(kind string) bool {
	for _, suffix := range []string{"json", "xml", "yaml", "toml", "javascript", "x-sh"} {
		if strings.HasSuffix(kind, suffix) {
			return true
		}
	}
	return strings.HasPrefix(kind, "text/")
}

func decode(body []byte, contentType string) (string, error) {
	encoding, name, certain := charset.DetermineEncoding(body, contentType)
	// windows-1252 is also what it says when the first kilobyte gives no clue.
	if !certain && name == "windows-1252" {
		if page, _, err := text.Decode(body); err == nil || utf8.Valid(body) {
			return page, err
		}
	}
	page, err := encoding.NewDecoder().Bytes(body)
	return strings.TrimPrefix(string(page), "\uFEFF"), err
}
