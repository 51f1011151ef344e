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
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/usho/usho/internal/secret"
	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/pkg/tool"
)

const (
	maxResults = 5
	maxExcerpt = 1500 // characters

	maxAttempts = 5
	maxRetrying = 2 * time.Minute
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
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(base, "/")+"/search", nil)
	if err != nil {
		return "", errors.New("TAVILY_BASE_URL is not a URL")
	}
	req.Header.Set("Authorization", "Bearer "+key)
	req.Header.Set("Content-Type", "application/json")
	body, err := backoff.Retry(ctx, func() ([]byte, error) { return askTavily(req, query, env) },
		backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(maxRetrying))
	if err != nil {
		return "", err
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

// askTavily makes one attempt. Only a rate limit or a server's error is worth another.
func askTavily(req *http.Request, query []byte, env *secret.Env) ([]byte, error) {
	req = req.Clone(req.Context())
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(query)), int64(len(query))
	client := http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody))
	if err != nil {
		return nil, fmt.Errorf("read Tavily's reply: %w", err)
	}
	if resp.StatusCode == http.StatusOK {
		return body, nil
	}
	err = fmt.Errorf("the search failed: Tavily answered %s: %s", resp.Status, text.Shorten(env.Redact(string(body)), 300))
	switch {
	case resp.StatusCode == http.StatusUnauthorized:
		return nil, backoff.Permanent(fmt.Errorf("%w; check TAVILY_API_KEY", err))
	case resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode < http.StatusInternalServerError:
		return nil, backoff.Permanent(err)
	}
	if seconds, bad := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 31); bad == nil {
		err = fmt.Errorf("%w; %w", err, backoff.RetryAfter(int(seconds)))
	}
	return nil, err
}
