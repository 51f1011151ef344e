// Package agent is the think-act-observe loop. It knows no broker and no provider.
//
// A [History] is the loop's only state, so to resume a run is to run the loop again on the
// entries that its [Journal] kept.
package agent

import (
	"context"
	"encoding/json"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/tool"
)

// Agent is instructions, a model and tools. Only Model is required.
type Agent struct {
	Instructions string
	Model        llm.Model
	Settings     llm.Settings
	Tools        []tool.Tool
	// FirstCalls are made for the model, as its first step on a task. It is then reminded of the task, and given FirstAdvice.
	FirstCalls  []llm.Call
	FirstAdvice string
	// Output is a JSON Schema that the answer must match.
	Output json.RawMessage
	// Steps limits the replies to one task. The last may call no tool. Zero means 20.
	Steps int
	// Subtask says that another agent will read the answer.
	Subtask bool

	// Allow reports whether a call may go ahead without a person. Again says that the same
	// call was interrupted before, and may have taken effect.
	Allow func(t tool.Tool, call llm.Call, again bool) bool
	// Proceed is asked before each step, and its error stops the loop with nothing lost.
	Proceed func() error
	// Inbox returns all the messages for the run so far. It is asked before each model call, and
	// before an answer is given. Each message enters the history once.
	Inbox func(ctx context.Context) ([]Message, error)
	// Lookup finds, for read_result, a result that is not in the history.
	Lookup func(ctx context.Context, id string) (string, error)
	// OnEvent hears of the model's progress.
	OnEvent func(llm.Event)
}

// Outcome is why the loop returned: it has an answer, or every call left is pending.
type Outcome struct {
	Answer string
	// Output is the answer as JSON, if the agent has an output schema.
	Output json.RawMessage
	// Limit names what cut the run short: "steps", "repeats" or "max_output". There is then an
	// error too, and the Answer is whatever the model had to say.
	Limit string
	// Asks are waiting for [History.Decide].
	Asks []Ask
	// Calls are to tools without a Run, and are waiting for [History.Resolve].
	Calls []llm.Call
	// Room is how many bytes of each of those calls' results the model can be shown.
	Room int
}

// Pending reports whether the run is waiting for somebody else.
func (o Outcome) Pending() bool { return len(o.Asks)+len(o.Calls) > 0 }

// Ask runs a task from start to end, with its history in memory.
func (a *Agent) Ask(ctx context.Context, task string) (Outcome, error) {
	return a.Run(ctx, NewHistory("", "r", nil, Entry{Kind: KindTask, Text: task}))
}

// Run goes on from the end of the history until there is an answer or only pending calls.
func (a *Agent) Run(ctx context.Context, h *History) (Outcome, error) {
	info, err := a.Model.Info(ctx)
	if err != nil {
		return Outcome{}, err
	}
	r := &run{Agent: a, h: h, model: info, window: info.Context}
	for {
		if outcome, ok, err := a.Answer(ctx, h); ok || err != nil {
			return outcome, err
		}
		if err := r.proceed(ctx); err != nil {
			return Outcome{}, err
		}
		if calls := h.unanswered(); len(calls) > 0 {
			if outcome, err := r.act(ctx, calls); outcome.Pending() || err != nil {
				return outcome, err
			}
		} else if err := r.think(ctx); err != nil {
			return Outcome{Limit: h.limit}, err
		}
	}
}

// Answer reads the inbox, and returns the answer that the history then ends with, if that has the
// right form. If it has another, the history says so. It needs no Model.
func (a *Agent) Answer(ctx context.Context, h *History) (_ Outcome, ok bool, _ error) {
	r := &run{Agent: a, h: h}
	if err := r.readInbox(ctx); err != nil {
		return Outcome{}, false, err
	} else if text, ok := h.answer(); ok {
		return r.accept(ctx, text)
	}
	return Outcome{}, false, nil
}

// run is one call of Agent.Run.
type run struct {
	*Agent
	h      *History
	model  llm.Info
	window int // in tokens; it shrinks if the provider refuses what seemed to fit
}

func (r *run) proceed(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.Proceed != nil {
		return r.Proceed()
	}
	return nil
}
