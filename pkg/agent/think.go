package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/usho/usho/internal/schema/labels"
	"github.com/usho/usho/pkg/llm"
)

const (
	defaultSteps = 20

	limitSteps   = "steps"
	limitRepeats = "repeats"
	limitOutput  = "output"
	limitTries   = "tries"
	limitLength  = "max_output"
	limitRefusal = "refusal"

	// unparsed is the one key of arguments that were not a JSON object. No provider takes those back as they came.
	unparsed = "_unparsed"
)

// think asks the model for its next reply, or makes room for it.
func (r *run) think(ctx context.Context) error {
	if note, ok := r.warning(); ok {
		if err := r.h.record(ctx, note); err != nil {
			return err
		}
	} else if r.h.steps == 0 && len(r.FirstCalls) > 0 && !r.h.answering {
		return r.h.record(ctx, Entry{Kind: KindReply, Message: &llm.Message{Role: llm.RoleAssistant, Calls: r.own(r.FirstCalls)}})
	}
	req := r.request()
	if compacted, err := r.fit(ctx, req); compacted || err != nil {
		return err
	}
	reply, err := r.Model.Generate(ctx, req)
	if err != nil {
		if err = r.fault(ctx, reply, err); llm.FaultOf(err) == llm.FaultOverflow {
			return r.shrink(ctx, req, err)
		}
		return err
	}
	msg := reply.Message
	msg.Role = llm.RoleAssistant
	if (req.NoCalls || reply.Refused) && len(msg.Calls) > 0 {
		msg.Calls, msg.State = nil, nil
	}
	msg.Calls = r.own(msg.Calls)
	e := Entry{Kind: KindReply, Message: &msg, Usage: reply.Usage, Notes: reply.Notes}
	if reply.Refused {
		e.Limit = limitRefusal
	} else if reply.Truncated && len(msg.Calls) == 0 {
		e.Limit = limitLength
	}
	if len(reply.Tokens) > 0 && len(msg.Calls) == 0 {
		e.Confidence = labels.Probability(r.Output, findJSON(strings.TrimSpace(msg.Text)), reply.Tokens)
	}
	return r.h.record(ctx, e)
}

// own returns the calls of the next reply as the history keeps them.
func (r *run) own(calls []llm.Call) []llm.Call {
	calls = slices.Clone(calls)
	for i, call := range calls {
		calls[i] = llm.Call{ID: r.h.CallID(i), Name: call.Name, Arguments: object(call.Arguments)}
	}
	return calls
}

// warning is what the model must hear before this step, if anything.
func (r *run) warning() (Entry, bool) {
	h := r.h
	switch repeats := h.cycles.repeats(); {
	case h.answering:
	case h.steps+min(len(r.Tools), 1) >= cmp.Or(r.Steps, defaultSteps): // without tools, the last step is like any other
		return Entry{Kind: KindNote, Text: lastStep, Limit: limitSteps}, true
	case h.steps == 1 && len(r.FirstCalls) > 0 && h.messages[len(h.messages)-1].Role == llm.RoleTool:
		return Entry{Kind: KindNote, Text: taskAgain(h.messages[h.task].Text, r.FirstAdvice, len(r.Output) > 0)}, true
	case repeats > 2 || h.failures.stuck():
		return Entry{Kind: KindNote, Text: stopRepeating, Limit: limitRepeats}, true
	case repeats > 1 && !h.cycles.warned:
		return Entry{Kind: KindNote, Text: repeating}, true
	}
	return Entry{}, false
}

func (r *run) request() llm.Request {
	req := llm.Request{
		System: systemPrompt(r.Agent), Messages: slices.Clip(r.h.messages), NoCalls: r.h.answering,
		Output: r.Output, Subtask: r.Subtask, Logprobs: r.Subtask && labels.Any(r.Output), Settings: r.Settings, OnEvent: r.OnEvent,
	}
	for _, t := range r.tools(0) {
		req.Tools = append(req.Tools, t.Describe())
	}
	return req
}

// fault records what a failed request cost, so that no model call goes uncounted, and returns its error.
func (r *run) fault(ctx context.Context, reply llm.Reply, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if len(reply.Usage)+len(reply.Notes) == 0 {
		return err
	}
	return cmp.Or(r.h.record(ctx, Entry{Kind: KindFault, Text: err.Error(), Usage: reply.Usage, Notes: reply.Notes}), err)
}

// unescape undoes the escapes that an encoder may add to raw JSON. An escaped backslash is
// listed so that it is not taken for the start of one.
var unescape = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&", `\u2028`, "\u2028", `\u2029`, "\u2029")

// object returns arguments as a compact JSON object, the same however a journal has stored them.
func object(arguments json.RawMessage) json.RawMessage {
	arguments = bytes.TrimSpace(arguments)
	if len(arguments) == 0 || string(arguments) == "null" {
		return json.RawMessage("{}")
	}
	var compact bytes.Buffer
	if arguments[0] == '{' && json.Compact(&compact, arguments) == nil {
		if !bytes.Contains(compact.Bytes(), []byte(`\u`)) {
			return compact.Bytes()
		}
		return json.RawMessage(unescape.Replace(compact.String()))
	}
	wrapped, _ := json.Marshal(map[string]string{unparsed: string(arguments)}) // strings always marshal
	return object(wrapped)
}
