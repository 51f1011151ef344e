package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/usho/usho/pkg/team"
)

// quirky is a server that is written by hand, as many are, and has one habit.
type quirky string

// reply returns the answer to a message, or "" for none.
func (q quirky) reply(message []byte) string {
	var req struct {
		ID     json.RawMessage
		Method string
		Params struct{ Cursor *string }
	}
	_ = json.Unmarshal(message, &req)
	result := func(body string) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, req.ID, body) }
	refusal := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}`, req.ID)
	page := func(name, more string) string {
		return result(`{"tools":[{"name":"` + name + `","inputSchema":{"type":"object"}}]` + more + `}`)
	}
	switch req.Method {
	case "server/discover":
		switch q {
		case "exits":
			os.Exit(1)
		case "goes deaf":
			_, _ = io.Copy(io.Discard, os.Stdin)
		case "has no id":
			return `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"no"}}`
		case "is new and slow":
			if os.Mkdir("started", 0o700) != nil {
				return result(`{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
			}
		case "ignores":
		default:
			return refusal
		}
	case "initialize":
		if q == "is new and slow" {
			return refusal
		}
		return result(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"q","version":"1"}}`)
	case "tools/list":
		switch cursor := req.Params.Cursor; {
		case !strings.Contains(string(q), "cursor"):
			return page("a", "")
		case cursor != nil && *cursor == "" && q == "pages by an empty cursor":
			return page("b", "")
		case cursor != nil && *cursor == "" && q == "refuses its empty cursor":
			return refusal
		case q == "ends with an empty cursor" && cursor != nil && *cursor == "2":
			return page("b", `,"nextCursor":""`)
		case q == "ends with an empty cursor":
			return page("a", `,"nextCursor":"2"`)
		}
		return page("a", `,"nextCursor": ""`)
	case "tools/call":
		return result(`{"content":[{"type":"text","text":"called"}]}`)
	}
	return ""
}

func (q quirky) serveStdio() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		reply := q.reply(lines.Bytes())
		switch {
		case reply == "":
			continue
		case q == "logs":
			fmt.Printf("Listening\n\n42\n[info] ok\n[1]\n{\"level\":30,\"id\":1}\n{'a': 1}\n{\ngot %s\n\xff\nworking...", lines.Bytes())
		case q == "indents":
			var indented bytes.Buffer
			_ = json.Indent(&indented, []byte(reply), "", "  ")
			reply = indented.String()
		}
		fmt.Print(reply, "\r\n")
	}
}

func (q quirky) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	message, _ := io.ReadAll(r.Body)
	reply := q.reply(message)
	if reply == "" {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", reply)
}

func TestServersAsTheyAre(t *testing.T) {
	for habit, want := range map[quirky]int{
		"ignores": 1, "exits": 1, "goes deaf": 1, "has no id": 1, "is new and slow": 1, "logs": 1, "indents": 1,
		"pages by an empty cursor": 2, "ends with an empty cursor": 2, "refuses its empty cursor": 1, "repeats an empty cursor": 1,
	} {
		t.Run(string(habit), func(t *testing.T) {
			configs := []team.MCPServer{stdio(string(habit))}
			if habit == "ignores" || strings.Contains(string(habit), "cursor") {
				site := httptest.NewServer(habit)
				defer site.Close()
				configs = append(configs, team.MCPServer{URL: site.URL})
			}
			for _, cfg := range configs {
				s := start(t, cfg)
				if s.timeouts.discover = 20 * time.Millisecond; habit == "goes deaf" {
					s.timeouts.both = 100 * time.Millisecond
				}
				if tools, err := s.Tools(t.Context()); len(tools) != want {
					t.Fatalf("%s: %d tools, %v", cfg.URL, len(tools), err)
				}
				expect(t, s, "a", "{}", "called")
			}
		})
	}
}

func TestTheModelGetsTextAndData(t *testing.T) {
	for source, want := range map[string]string{
		`{"content":[{"type":"text","text":"2 rows"}],"structuredContent":{"rows":["a&b",9007199254740993]}}`: "2 rows\n" + `{"rows":["a&b",9007199254740993]}`,
		`{"content":[{"type":"text","text":"{\"b\": 2, \"a\": 1}"}],"structuredContent":{"a":1,"b":2}}`:       `{"b": 2, "a": 1}`,
		`{"content":[{"type":"text","text":"hello"}],"structuredContent":{"result":"hello"}}`:                 "hello",
		`{"content":[{"type":"text","text":"[1]"}],"structuredContent":{"result":[1]}}`:                       "[1]",
		`{"content":[],"structuredContent":{"a":{}}}`:                                                         `{"a":{}}`,
		`{"content":[{"type":"resource_link","name":"n","uri":"x:y","description":"why"}]}`:                   "[n](x:y) why",
		`{"content":[{"type":"resource","resource":{"uri":"x:y","mimeType":"text/csv","blob":"YSxi"}}]}`:      "x:y:\na,b",
	} {
		var result sdk.CallToolResult
		if err := json.Unmarshal([]byte(source), &result); err != nil || render(&result) != want {
			t.Errorf("%s: got %q, %v", source, render(&result), err)
		}
	}
}

func FuzzCopyMessages(f *testing.F) {
	f.Add("log\n{\n[1]\n{\"a\":")
	f.Fuzz(func(t *testing.T, noise string) {
		const message = `{"jsonrpc":"2.0","id":1,"result":{}}` + "\n"
		var out strings.Builder
		if err := copyMessages(&out, io.Discard, strings.NewReader(noise+"\n"+message)); err != nil || !strings.HasSuffix(out.String(), message) {
			t.Errorf("got %q, %v", &out, err)
		}
	})
}
