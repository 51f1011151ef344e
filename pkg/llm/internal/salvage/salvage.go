// Package salvage finds the calls that a reply means, however it wrote them.
package salvage

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/usho/usho/internal/schema"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
)

// ErrUnclear is a reply that could be a call, or an answer that shows one.
var ErrUnclear = errors.New("it is not clear whether the call in it is meant to run")

// Unmarked is the repair of a call that has none of a model family's markup. With markup, the
// fault may be the server's. Without it, the model did not try to make a call of its own.
const Unmarked = "read a call that was written as text, with no markup"

// Message returns msg with its calls well formed, and says what it mended. An error says,
// in words for the model, why nothing in msg can be run.
func Message(req llm.Request, msg llm.Message) (_ llm.Message, repairs []string, err error) {
	if len(msg.Calls) == 0 {
		if msg, repairs, err = fromText(req, msg); err != nil {
			return msg, nil, err
		}
	}
	var calls []llm.Call
	for _, call := range msg.Calls {
		call, mended, err := mend(call, req.Tools)
		if err != nil {
			return msg, nil, err
		}
		repairs = append(repairs, mended...)
		if call.ID != "" && slices.ContainsFunc(calls, func(c llm.Call) bool { return c.ID == call.ID && Same(c, call) }) {
			repairs = append(repairs, "dropped a second copy of a call to "+call.Name)
			continue
		}
		calls = append(calls, call)
	}
	if len(repairs) > 0 {
		// State belongs to the message as the provider sent it. Without it, the provider
		// treats the message as another model's.
		msg.Calls, msg.State = calls, nil
	}
	return msg, repairs, nil
}

// Same reports whether two calls ask for the same thing.
func Same(a, b llm.Call) bool { return a.Name == b.Name && loose.Equal(a.Arguments, b.Arguments) }

// Tool returns the tool of exactly that name.
func Tool(tools []llm.Tool, name string) (llm.Tool, bool) {
	if i := slices.IndexFunc(tools, func(t llm.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i], true
	}
	return llm.Tool{}, false
}

// fromText moves calls out of a message's text or, if it has none, out of its thinking.
func fromText(req llm.Request, msg llm.Message) (_ llm.Message, repairs []string, err error) {
	if len(req.Output) > 0 && schema.Validate(req.Output, []byte(msg.Text)) == nil {
		return msg, nil, nil
	}
	if strings.TrimSpace(msg.Text) == "" {
		if b, ok := find(msg.Thinking, req.Tools); ok && b.err == nil && b.marked && b.after == "" {
			msg.Calls = b.calls
			return msg, []string{"took a call from the end of the model's thinking"}, nil
		}
		return msg, nil, nil
	}
	text := msg.Text
	if strings.HasPrefix(strings.TrimSpace(text), "<think>") {
		_, text, _ = strings.Cut(text, "</think>") // a call that was only thought about is not made
	}
	b, ok := find(text, req.Tools)
	if !ok {
		return msg, nil, nil
	}
	if meant, err := b.meant(req.Messages); !meant {
		return msg, nil, err
	}
	if b.err != nil {
		return msg, nil, fmt.Errorf("the tool call in it cannot be read: %w", b.err)
	}
	msg.Text, msg.Calls = b.before, b.calls
	if !b.marked {
		return msg, []string{Unmarked}, nil
	}
	return msg, []string{"read a call that was written as text"}, nil
}

func mend(call llm.Call, tools []llm.Tool) (_ llm.Call, repairs []string, err error) {
	tool, known := resolve(call.Name, tools)
	if known && tool.Name != call.Name {
		repairs = append(repairs, fmt.Sprintf("read the name %.80q as %s", call.Name, tool.Name))
		call.Name = tool.Name
	}
	if known && isSound(call.Arguments, tool) {
		return call, repairs, nil
	}
	args, ok := loose.AsObject(call.Arguments)
	if !ok {
		if args, err = object(string(call.Arguments)); err != nil {
			return call, nil, fmt.Errorf("the arguments of %.80q cannot be read: %w", call.Name, err)
		}
		call.Arguments = args.JSON()
		repairs = append(repairs, "made a JSON object of the arguments of "+call.Name)
	}
	wraps := func(m loose.Member) bool { return m.Key == tool.Name || slices.Contains(argumentKeys, m.Key) }
	if !known || !slices.ContainsFunc(args, wraps) && schema.Validate(tool.Parameters, call.Arguments) == nil {
		return call, repairs, nil
	}
	if fitted := fit(args, tool); !loose.Equal(fitted, call.Arguments) {
		call.Arguments = fitted
		repairs = append(repairs, "fitted the arguments of "+call.Name+" to its schema")
	}
	return call, repairs, nil
}

// isSound is the quick test that nearly every call passes: a valid object with no sign of a wrapper.
func isSound(args []byte, tool llm.Tool) bool {
	has := func(key string) bool { return bytes.Contains(args, []byte(key+`"`)) }
	return bytes.HasPrefix(args, []byte("{")) && !has(tool.Name) && !slices.ContainsFunc(argumentKeys, has) && schema.Validate(tool.Parameters, args) == nil
}

// resolve finds the one tool that a name means, despite its case, punctuation, namespace or suffix.
func resolve(name string, tools []llm.Tool) (llm.Tool, bool) {
	if t, ok := Tool(tools, name); ok {
		return t, true
	}
	name, _, _ = strings.Cut(name, "<|")
	if i := strings.LastIndexByte(name, ':'); i >= 0 && strings.Trim(name[i+1:], "0123456789") == "" {
		name = name[:i]
	}
	name = strings.ReplaceAll(name, "__", ".")
	for {
		var found []llm.Tool
		for _, t := range tools {
			if want, got := fold(t.Name), fold(name); got != "" && (got == want || got == want+want) {
				found = append(found, t)
			}
		}
		if len(found) == 1 {
			return found[0], true
		}
		i := strings.IndexAny(name, ".:/=")
		if len(found) > 1 || i < 0 || isNamespace(name[:i], tools) {
			return llm.Tool{}, false
		}
		name = name[i+1:]
	}
}

// isNamespace keeps github.write_file, where github has no such tool, from becoming write_file.
func isNamespace(prefix string, tools []llm.Tool) bool {
	return slices.ContainsFunc(tools, func(t llm.Tool) bool {
		return strings.HasPrefix(t.Name, prefix+".") || strings.HasPrefix(t.Name, prefix+"_")
	})
}

// fold keeps the letters and digits of a name, in lower case.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
