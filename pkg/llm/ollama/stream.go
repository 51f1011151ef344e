package ollama

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/auth"
	"github.com/ollama/ollama/envconfig"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/wire"
)

// chunk is a line of a reply. Unlike the SDK's type, it keeps the numbers in arguments exact.
type chunk struct {
	Error   json.RawMessage `json:"error"`
	Message struct {
		Content  string `json:"content"`
		Thinking string `json:"thinking"`
		Calls    []struct {
			ID       string   `json:"id"`
			Function llm.Call `json:"function"`
		} `json:"tool_calls"`
	} `json:"message"`
	Done       bool           `json:"done"`
	DoneReason string         `json:"done_reason"`
	Logprobs   []wire.Logprob `json:"logprobs"`
	api.Metrics
}

// post sends one of the SDK's requests. The SDK's client would allocate 8 MB for each reply.
func (m *model) post(ctx context.Context, x *wire.Exchange, path string, request any) (io.ReadCloser, error) {
	body, err := json.Marshal(request)
	if err != nil {
		x.Fail(llm.FaultRequest, "%v", err)
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, m.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.URL = req.URL.JoinPath(path)
	req.URL.Path = "/" + strings.TrimPrefix(req.URL.Path, "/")
	req.Header.Set("Content-Type", "application/json")
	if m.Key != "" {
		req.Header.Set("Authorization", "Bearer "+m.Key)
	} else if envconfig.UseAuth() || m.Host() == cloudHost { // the key of `ollama signin` signs the request
		query, now := req.URL.Query(), strconv.FormatInt(time.Now().Unix(), 10)
		signature, err := auth.Sign(ctx, []byte("POST,"+path+"?ts="+now))
		if err != nil {
			x.Fail(llm.FaultSetup, "the request can't be signed (%v); set providers.%s.key", err, m.Name)
			return nil, err
		}
		query.Set("ts", now)
		req.URL.RawQuery = query.Encode()
		req.Header.Set("Authorization", signature)
	}
	resp, err := x.Client().Do(req)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

func (m *model) chat(ctx context.Context, req llm.Request, chat *api.ChatRequest, maxOutput int) (llm.Reply, error) {
	ctx, x := m.Begin(ctx, req)
	x.MaxOutput = maxOutput
	// A model seldom leaves a loop, and a laptop takes many minutes to reach the default limit.
	x.CutLoops = req.Settings.MaxOutput == 0
	if req.CanCall() {
		x.Idle = 5 * time.Minute // Ollama sends nothing while a model writes a call
	}
	body, err := m.post(ctx, x, "/api/chat", chat)
	if err != nil {
		return x.End(err)
	}
	defer body.Close()
	for lines := json.NewDecoder(body); ; {
		var c chunk
		if err := lines.Decode(&c); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return x.End(nil)
		} else if err != nil {
			return x.End(fmt.Errorf("unreadable chunk: %w", err))
		}
		c.addTo(x)
	}
}

func (c chunk) addTo(x *wire.Exchange) {
	if len(c.Error) > len(`null`) {
		x.Reported(`{"error":` + string(c.Error) + `}`)
	}
	x.Thinking(c.Message.Thinking)
	x.Text(c.Message.Content)
	x.AddTokens(c.Logprobs)
	for _, call := range c.Message.Calls {
		call.Function.ID = call.ID
		x.Output(len(call.Function.Name))
		x.Arguments(string(call.Function.Arguments))
		x.Calls = append(x.Calls, call.Function)
	}
	if !c.Done {
		return
	}
	x.Usage = llm.Usage{Input: c.PromptEvalCount, Output: c.EvalCount}
	if c.PromptEvalCachedCount != nil {
		x.Usage.CacheRead = *c.PromptEvalCachedCount
	}
	switch c.DoneReason {
	case "", "stop", "tool_calls", "length":
		x.Complete, x.Truncated = true, c.DoneReason == "length"
	default:
		x.Abandoned(c.DoneReason)
	}
}
