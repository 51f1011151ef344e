package openai

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/wire"
)

// maxCalls bounds the calls in one reply, each of which a fragment is matched against.
const maxCalls = 4096

// chunk has the fields that compatible servers add, and tells an absent index from zero.
type chunk struct {
	Choices []struct {
		Delta struct {
			Content          string     `json:"content"`
			Refusal          string     `json:"refusal"`
			Reasoning        string     `json:"reasoning"`
			ReasoningContent string     `json:"reasoning_content"`
			ToolCalls        []fragment `json:"tool_calls"`
		} `json:"delta"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
	} `json:"usage"`
}

type fragment struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

// arguments should come as a string, but some servers send the object itself.
func (f fragment) arguments() string {
	var s string
	if json.Unmarshal(f.Function.Arguments, &s) != nil {
		return string(f.Function.Arguments)
	}
	return s
}

// assembler puts a reply together. The SDK's own trusts indexes and ids, which many servers get wrong.
type assembler struct {
	*wire.Exchange
	partial        []*partialCall
	reasoningField string
}

type partialCall struct {
	llm.Call
	index *int
}

func (a *assembler) add(raw string) error {
	var c chunk
	if err := json.Unmarshal([]byte(raw), &c); err != nil {
		return fmt.Errorf("unreadable chunk: %w", err)
	}
	if c.Usage.Prompt+c.Usage.Completion > 0 { // a running total, where it comes more than once
		a.Usage = llm.Usage{Input: c.Usage.Prompt, Output: c.Usage.Completion}
	}
	for _, choice := range c.Choices {
		delta := choice.Delta
		if delta.ReasoningContent != "" {
			a.reasoningField = "reasoning_content"
			a.Thinking(delta.ReasoningContent)
		} else if delta.Reasoning != "" {
			a.reasoningField = "reasoning"
			a.Thinking(delta.Reasoning)
		}
		a.Text(delta.Content + delta.Refusal)
		for _, f := range delta.ToolCalls {
			a.addFragment(f)
		}
		switch reason := choice.FinishReason; reason {
		case "":
		case "content_filter":
			a.Fail(llm.FaultRequest, "the provider's content filter stopped the reply; reword the task or use another model")
		case "error", "abort", "insufficient_system_resource":
			a.Fail(llm.FaultOutage, "the server gave up on the reply (%s)", reason)
		default:
			a.Complete, a.Truncated = true, reason == "length"
		}
	}
	return nil
}

func (a *assembler) addFragment(f fragment) {
	name, args := f.Function.Name, f.arguments()
	a.Output(len(f.ID) + len(name) + len(args))
	call := a.continued(f, args)
	if call == nil {
		if len(a.partial) == maxCalls {
			a.Fail(llm.FaultMalformed, "the reply has more than %d calls", maxCalls)
			return
		}
		call = &partialCall{index: f.Index}
		a.partial = append(a.partial, call)
	}
	if call.ID == "" {
		call.ID = f.ID
	}
	if name != call.Name {
		call.Name += name
	}
	if string(call.Arguments) == "{}" && strings.HasPrefix(args, "{") {
		call.Arguments = nil // it was a placeholder
	}
	call.Arguments = append(call.Arguments, args...)
}

// continued returns the call that a fragment belongs to, or nil if it starts one.
func (a *assembler) continued(f fragment, args string) *partialCall {
	var last *partialCall
	for _, c := range slices.Backward(a.partial) {
		if f.Index != nil && c.index != nil && *f.Index != *c.index {
			continue
		}
		if f.ID != "" && f.ID == c.ID {
			last = c
			break
		}
		if last == nil {
			last = c
		}
	}
	if last == nil || f.Function.Name == "" || last.Name == "" {
		return last
	}
	if f.ID != "" && last.ID != "" && f.ID != last.ID {
		return nil
	}
	// With nothing else to go by, a name after whole arguments starts the next call.
	reopens := strings.HasPrefix(args, "{") && string(last.Arguments) != "{}"
	if (f.Function.Name != last.Name || reopens) && json.Valid(last.Arguments) {
		return nil
	}
	return last
}

func (a *assembler) calls() []llm.Call {
	var calls []llm.Call
	for _, c := range a.partial {
		if len(c.Arguments) == 0 && !a.Truncated {
			c.Arguments = json.RawMessage("{}")
		}
		calls = append(calls, c.Call)
	}
	return calls
}
