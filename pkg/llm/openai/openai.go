// Package openai is the provider for OpenAI's chat completions API and the servers that copy
// it, such as DeepSeek, llama.cpp and vLLM.
package openai

import (
	"context"
	"errors"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/wire"
)

type model struct {
	*wire.Target
	official bool // OpenAI's own server
	deepSeek bool
}

// New returns the named model of an endpoint, by default OpenAI's. An endpoint that is named
// "deepseek", or is on DeepSeek's host, is spoken to in DeepSeek's dialect. New does no I/O.
func New(ep llm.Endpoint, name string) llm.Model {
	defaults := llm.Endpoint{Name: "openai", URL: "https://api.openai.com/v1", Context: 128_000}
	switch {
	case ep.Name == "deepseek":
		defaults.URL, defaults.Context = "https://api.deepseek.com", 1_000_000
	case ep.Name != "openai" && ep.URL != "":
		defaults.Context = 32_768
	}
	t := wire.NewTarget(ep, name, defaults)
	t.IfMissing = "check the model's name, and the provider's URL, which usually ends in /v1"
	return &model{
		Target:   t,
		official: t.Host() == "api.openai.com",
		deepSeek: t.Name == "deepseek" || t.Host() == "api.deepseek.com",
	}
}

func (m *model) Info(context.Context) (llm.Info, error) {
	return llm.Info{Name: m.FullName(), Context: m.Context, Tools: true, Schema: !m.deepSeek}, nil
}

func (m *model) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	return m.Adapt(func(offer *wire.Offer) (llm.Reply, error) {
		return m.stream(ctx, req, m.params(req, offer))
	})
}

func (m *model) stream(ctx context.Context, req llm.Request, params sdk.ChatCompletionNewParams) (llm.Reply, error) {
	ctx, x := m.Begin(ctx, req)
	if req.CanCall() {
		x.Idle = 2 * time.Minute // some servers send nothing while a model writes a call
	}
	// Unlike a client, a service takes no key, organisation or header from the environment.
	service := sdk.NewChatCompletionService(
		option.WithBaseURL(m.URL), option.WithAPIKey(m.Key), option.WithHTTPClient(x.Client()), option.WithMaxRetries(0))
	stream := service.NewStreaming(ctx, params)
	defer stream.Close()

	reply := assembler{Exchange: x}
	for stream.Next() {
		if err := reply.add(stream.Current().RawJSON()); err != nil {
			return x.End(err)
		}
	}
	if e, ok := errors.AsType[*ssestream.StreamError](stream.Err()); ok {
		x.Reported(string(e.Event.Data))
	}
	x.Calls = reply.calls()
	if reply.reasoningField != "" {
		x.State = m.Keep(state{ReasoningField: reply.reasoningField})
	}
	return x.End(stream.Err())
}
