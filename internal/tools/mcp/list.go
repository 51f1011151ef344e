package mcp

import (
	"context"
	"fmt"
	"regexp"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxPages = 1000

// listTools returns each of the server's tools once.
func (l *link) listTools(ctx context.Context) ([]*sdk.Tool, error) {
	var tools []*sdk.Tool
	names, followed := map[string]bool{}, map[string]bool{}
	cursor := ""
	for range maxPages {
		l.replies.start()
		page, err := l.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		raw := l.replies.stop()
		// Only a missing cursor ends the list. But some servers do mean the end by an empty one,
		// and then refuse it or start over.
		if cursor == emptyCursor && answered(err) {
			return tools, nil
		} else if err != nil {
			return nil, l.explain(err)
		}
		before := len(tools)
		for _, t := range page.Tools {
			if !names[t.Name] {
				names[t.Name], tools = true, append(tools, t)
			}
		}
		if cursor = page.NextCursor; cursor == "" && hasEmptyCursor.Match(raw) {
			cursor = emptyCursor
		}
		if cursor == "" || followed[cursor] && len(tools) == before {
			return tools, nil
		}
		followed[cursor] = true
	}
	return nil, fmt.Errorf("its list of tools has more than %d pages", maxPages)
}

// The SDK can neither tell an empty cursor from none, nor send one. So the one is read off the wire,
// and the other stands in its requests as emptyCursor until sendEmptyCursor replaces it.
const emptyCursor = "\x00"

var hasEmptyCursor = regexp.MustCompile(`"nextCursor"\s*:\s*""`)

type explicitCursor struct {
	*sdk.ListToolsParams
	Cursor string `json:"cursor"`
}

func sendEmptyCursor(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if params, ok := req.GetParams().(*sdk.ListToolsParams); ok && params != nil && params.Cursor == emptyCursor {
			session, _ := req.GetSession().(*sdk.ClientSession)
			req = &sdk.ClientRequest[*explicitCursor]{Session: session, Params: &explicitCursor{ListToolsParams: params}}
		}
		return next(ctx, method, req)
	}
}

// recorder keeps what is written to it between start and stop, up to the size of a message.
type recorder struct {
	mu   sync.Mutex
	on   bool
	kept []byte
}

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.on && len(r.kept) < sdk.DefaultMaxLineLength {
		r.kept = append(r.kept, p...)
	}
	return len(p), nil
}

func (r *recorder) start() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.on = true
}

func (r *recorder) stop() (kept []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept, r.kept, r.on = r.kept, nil, false
	return kept
}
