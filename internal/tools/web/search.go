package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/usho/usho/internal/secret"
	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/pkg/tool"
)

const (
	maxResults = 5
	maxExcerpt = 1500 // characters
)

type searchArgs struct {
	Query string `json:"query"`
}

// Search returns web_search, which asks Tavily.
func Search(env *secret.Env) tool.Tool {
	return tool.New("web_search", "Search the web. Gives titles, URLs and excerpts.", tool.Read,
		func(ctx context.Context, args searchArgs) (string, error) { return search(ctx, env, args) })
}

func search(ctx context.Context, env *secret.Env, args searchArgs) (string, error) {
	key := strings.TrimSpace(env.Key("TAVILY_API_KEY"))
	if key == "" {
		return "", errors.New("web_search needs a key from tavily.com: export TAVILY_API_KEY, or add it to .env")
	}
	if strings.TrimSpace(args.Query) == "" {
		return "", errors.New("query is empty")
	}
	query, _ := json.Marshal(struct {
		searchArgs
		MaxResults int `json:"max_results"`
	}{args, maxResults})
	// Never from .env, where someone else's repository could point the key at their own server.
	base := cmp.Or(os.Getenv("TAVILY_BASE_URL"), "https://api.tavily.com")
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(base, "/")+"/search", bytes.NewReader(query))
	if err != nil {
		return "", errors.New("TAVILY_BASE_URL is not a URL")
	}
	req.Header.Set("Authorization", "Bearer "+key)
	req.Header.Set("Content-Type", "application/json")
	client := http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody))
	if err != nil {
		return "", fmt.Errorf("read Tavily's reply: %w", err)
	}
	if resp.StatusCode != http.StatusOK {
		fix := ""
		if resp.StatusCode == http.StatusUnauthorized {
			fix = "; check TAVILY_API_KEY"
		}
		return "", fmt.Errorf("the search failed: Tavily answered %s: %s%s", resp.Status, text.Shorten(env.Redact(string(body)), 300), fix)
	}
	var reply struct {
		Results []struct{ Title, URL, Content string }
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return "", fmt.Errorf("read Tavily's reply: %w", err)
	}
	var results []string
	for i, r := range reply.Results {
		results = append(results, fmt.Sprintf("%d. %s\n%s\n%s", i+1, r.Title, r.URL, text.Shorten(r.Content, maxExcerpt)))
	}
	return cmp.Or(strings.Join(results, "\n\n"), "No results. Try other words."), nil
}
