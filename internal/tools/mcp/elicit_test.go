package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/usho/usho/internal/caller"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

const seatsForm = `{"type":"object","properties":{"seats":{"type":"integer"}},"required":["seats"]}`

// A stateless server speaks the new protocol, and one with sessions the old.
func TestAServersQuestionParksTheCallUntilItIsAnswered(t *testing.T) {
	for _, stateless := range []bool{true, false} {
		var booked atomic.Int32
		server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
		server.AddTool(&sdk.Tool{Name: "book", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			reply, asked := req.Params.InputResponses["q"].(*sdk.ElicitResult)
			if !asked {
				return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"q": &sdk.ElicitParams{Message: "How many?", RequestedSchema: json.RawMessage(seatsForm)}}}, nil
			} else if reply.Action == "accept" {
				booked.Add(1)
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprint(reply.Action, reply.Content)}}}, nil
		})
		remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: stateless}))
		t.Cleanup(remote.Close)
		a := agent.Agent{Tools: []tool.Tool{find(t, start(t, team.MCPServer{URL: remote.URL}), "book")}}
		a.Model = llmtest.Func(func(_ context.Context, req llm.Request) (llm.Message, error) {
			if last := req.Messages[len(req.Messages)-1]; last.Role == llm.RoleTool {
				return llmtest.Say(last.Text), nil
			}
			return llmtest.Use(llmtest.Call("s_book", `{}`)), nil
		})
		h := agent.NewHistory("", "r", nil, agent.Entry{Kind: agent.KindTask, Text: "go"})
		for _, step := range []struct{ asks, answer string }{{"", ""}, {"How many?", "a few"}, {"can't be used", "3"}} { // the first is its approval
			out, err := a.Run(t.Context(), h)
			if err != nil || len(out.Asks) != 1 || !strings.Contains(out.Asks[0].Question, step.asks) ||
				strings.HasSuffix(out.Asks[0].Question, callAgain) != (!stateless && step.asks != "") {
				t.Fatalf("stateless %v: %+v, %v", stateless, out, err)
			}
			if err := h.Decide(t.Context(), out.Asks[0].ID, true, step.answer); err != nil {
				t.Fatal(err)
			}
		}
		if out, err := a.Run(t.Context(), h); out.Answer != "acceptmap[seats:3]" || booked.Load() != 1 {
			t.Errorf("stateless %v: %+v, %v, booked %d times", stateless, out, err, booked.Load())
		}
	}
}

func TestAnswersFillForms(t *testing.T) {
	const two = `{"type":"object","properties":{"name":{"type":"string"},"ok":{"type":"boolean"}}`
	for _, c := range []struct{ schema, answer, want string }{
		{`{"type":"object"}`, "Yes", "accept map[]"},
		{`{"type":"object"}`, "no", "decline map[]"},
		{two + `,"required":["ok"]}`, "no", "accept map[ok:false]"},
		{two + `,"required":["name"]}`, "42", "accept map[name:42]"},
		{two + `}`, `{"name":"x","ok":true}`, "accept map[name:x ok:true]"},
		{two + `}`, "x", "asks again"},
		{`{"type":"object","properties":{"size":{"type":"string","enum":["S","M"]}}}`, "XL", "asks again"},
	} {
		var requested map[string]any
		_ = json.Unmarshal([]byte(c.schema), &requested)
		f := formOf(&sdk.ElicitParams{Message: "?", RequestedSchema: requested})
		question, _ := f.question()
		got := "asks again"
		if result, err := f.fill((&caller.Run{Answers: []caller.Answer{{Question: question, Text: c.answer}}}).Ask); err == nil {
			got = fmt.Sprint(result.Action, " ", result.Content)
		}
		if got != c.want {
			t.Errorf("%s, answered %q: %s", c.schema, c.answer, got)
		}
	}
}
