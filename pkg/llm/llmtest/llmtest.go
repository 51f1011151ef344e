// Package llmtest has scripted models, for testing agents and teams without a real one.
package llmtest

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/usho/usho/pkg/llm"
)

// Func is a model that replies with whatever the function returns.
type Func func(ctx context.Context, req llm.Request) (llm.Message, error)

// Generate calls f, and charges ten input and five output tokens.
func (f Func) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	msg, err := f(ctx, req)
	if err != nil {
		return llm.Reply{}, err
	}
	if msg.Text != "" {
		req.Emit(llm.EventText, msg.Text)
	}
	return llm.Reply{Message: msg, Usage: []llm.Usage{{Model: name, Input: 10, Output: 5}}}, nil
}

const name = "test/scripted"

// Info describes a capable model with native calls.
func (Func) Info(context.Context) (llm.Info, error) {
	return llm.Info{Name: name, Context: 128_000, Tools: true, Schema: true}, nil
}

// Script gives the nth reply to a conversation that holds n replies already. It keeps no
// state, so it serves any number of runs, and resumed ones.
func Script(replies ...llm.Message) Func {
	return func(_ context.Context, req llm.Request) (llm.Message, error) {
		n := Step(req)
		if n >= len(replies) {
			return llm.Message{}, fmt.Errorf("the script has %d replies, and one more was asked for", len(replies))
		}
		return replies[n], nil
	}
}

// Step counts the assistant messages in a request.
func Step(req llm.Request) int {
	n := 0
	for _, m := range req.Messages {
		if m.Role == llm.RoleAssistant {
			n++
		}
	}
	return n
}

// Say is a reply that answers.
func Say(text string) llm.Message { return llm.Message{Role: llm.RoleAssistant, Text: text} }

// Use is a reply that makes calls.
func Use(calls ...llm.Call) llm.Message { return llm.Message{Role: llm.RoleAssistant, Calls: calls} }

// Call is a call with its arguments written as JSON.
func Call(tool, arguments string) llm.Call {
	return llm.Call{Name: tool, Arguments: json.RawMessage(arguments)}
}
