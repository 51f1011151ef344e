// Package ollama is the provider for Ollama's own chat API.
package ollama

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/ollama/ollama/api"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/wire"
)

const (
	cloudHost      = "ollama.com"
	defaultContext = 16384
	// maxPredict stops a model that never would: Ollama's own limit is ten windows.
	maxPredict = 16384
)

type model struct {
	*wire.Target
	known atomic.Pointer[traits]
}

// New returns the named model of an Ollama server, by default the one on 127.0.0.1:11434.
// It does no I/O.
func New(ep llm.Endpoint, name string) llm.Model {
	t := wire.NewTarget(ep, name, llm.Endpoint{Name: "ollama", URL: "http://127.0.0.1:11434"})
	t.IfDown = "start Ollama with `ollama serve`, or set OLLAMA_HOST to where it runs"
	t.IfMissing = "get the model with `ollama pull " + name + "`"
	return &model{Target: t}
}

func (m *model) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	traits, err := m.traits(ctx)
	if err != nil {
		return llm.Reply{}, err
	}
	chat := m.request(req, traits)
	return m.Adapt(func(offer *wire.Offer) (llm.Reply, error) {
		if traits.Schema {
			chat.Format = offer.Schema(req)
		}
		return m.chat(ctx, req, chat)
	})
}

func (m *model) client(x *wire.Exchange) (*api.Client, error) {
	base, err := url.Parse(m.URL)
	if err != nil {
		return nil, err
	}
	if m.Key != "" {
		x.Header.Set("Authorization", "Bearer "+m.Key)
		if base.Hostname() == cloudHost {
			base.Host = "Ollama.com" // for the usual spelling, the SDK insists on a local key file
		}
	}
	return api.NewClient(base, x.Client()), nil
}

func (m *model) chat(ctx context.Context, req llm.Request, chat *api.ChatRequest) (llm.Reply, error) {
	ctx, x := m.Begin(ctx, req)
	client, err := m.client(x)
	if err != nil {
		return x.End(err)
	}
	if req.CanCall() {
		x.Idle = 5 * time.Minute // Ollama sends nothing while a model writes a call
	}
	// The SDK rounds numbers to float64, so calls are taken from the lines themselves.
	var lines bytes.Buffer
	x.Tap = &lines
	return x.End(client.Chat(ctx, chat, func(chunk api.ChatResponse) error {
		line, _ := lines.ReadBytes('\n')
		x.Thinking(chunk.Message.Thinking)
		x.Text(chunk.Message.Content)
		if len(chunk.Message.ToolCalls) > 0 {
			x.Output(len(line))
			calls, err := callsIn(line)
			if err != nil {
				return err
			}
			x.Calls = append(x.Calls, calls...)
		}
		if chunk.Done {
			x.Complete, x.Truncated = true, chunk.DoneReason == "length"
			x.Usage = llm.Usage{Input: chunk.PromptEvalCount, Output: chunk.EvalCount}
		}
		return nil
	}))
}

func callsIn(line []byte) ([]llm.Call, error) {
	var chunk struct {
		Message struct {
			Calls []struct {
				ID       string   `json:"id"`
				Function llm.Call `json:"function"`
			} `json:"tool_calls"`
		} `json:"message"`
	}
	if err := json.Unmarshal(line, &chunk); err != nil {
		return nil, err
	}
	var calls []llm.Call
	for _, c := range chunk.Message.Calls {
		c.Function.ID = c.ID
		calls = append(calls, c.Function)
	}
	return calls, nil
}

func (m *model) request(req llm.Request, traits *traits) *api.ChatRequest {
	chat := &api.ChatRequest{
		Model:    m.Model,
		Messages: messages(req),
		Stream:   new(true),
		// Left on, these drop the start of a long history, the task included, without a word.
		Truncate: new(false),
		Shift:    new(false),
		Options: map[string]any{
			"num_ctx":        traits.Context,
			"num_predict":    cmp.Or(req.Settings.MaxOutput, min(traits.Context/2, maxPredict)),
			"repeat_penalty": 1, // a penalty makes a model change the digits of a number that it retells
		},
	}
	if t := req.Settings.Temperature; t != nil {
		chat.Options["temperature"] = *t
	}
	if think := req.Settings.Thinking; think != nil {
		chat.Think = &api.ThinkValue{Value: *think && traits.thinks}
	}
	if req.CanCall() { // there is no tool_choice: the only way to forbid calls is to list no tools
		for _, t := range req.Tools {
			chat.Tools = append(chat.Tools, tool(t))
		}
	}
	return chat
}

func messages(req llm.Request) []api.Message {
	var out []api.Message
	if req.System != "" {
		out = append(out, api.Message{Role: "system", Content: req.System})
	}
	for _, m := range req.Messages {
		msg := api.Message{Role: string(m.Role), Content: m.Text, Thinking: m.Thinking, ToolName: m.Tool, ToolCallID: m.CallID}
		for i, c := range m.Calls {
			args := api.NewToolCallFunctionArguments()
			for name, value := range wire.Members(c.Arguments) {
				args.Set(name, value)
			}
			msg.ToolCalls = append(msg.ToolCalls, api.ToolCall{
				ID: c.ID, Function: api.ToolCallFunction{Index: i, Name: c.Name, Arguments: args},
			})
		}
		out = append(out, msg)
	}
	return out
}
