package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/coordinator"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/tool"
)

// wait is something that a run's pending calls can wait for.
type wait interface {
	// resolve journals whatever has arrived for its calls, as their results or as permission to
	// run. If they must wait on, it returns what for, and the run parks.
	resolve(ctx context.Context, h *agent.History, pending agent.Outcome) (*store.Wait, error)
}

// callsTo returns the pending calls that are to some tools.
func callsTo(tools []tool.Tool, pending agent.Outcome) (calls []llm.Call) {
	for _, call := range pending.Calls {
		if slices.ContainsFunc(tools, func(t tool.Tool) bool { return t.Name == call.Name }) {
			calls = append(calls, call)
		}
	}
	return calls
}

// givingUp is the wait of give_up, which ends the run at once.
type givingUp struct{ tools []tool.Tool }

func (g givingUp) resolve(_ context.Context, _ *agent.History, pending agent.Outcome) (*store.Wait, error) {
	calls := callsTo(g.tools, pending)
	if len(calls) == 0 {
		return nil, nil
	}
	var args struct {
		Reason string `json:"reason"`
	}
	_ = json.Unmarshal(calls[0].Arguments, &args) // the loop has held them to the schema
	return nil, fmt.Errorf("it gave up: %s", args.Reason)
}

// subtasks is the wait of the calls that delegate.
type subtasks struct {
	turn  *coordinator.Turn
	last  *store.Plan // the one that the run last waited for
	tools []tool.Tool
}

func (s subtasks) resolve(ctx context.Context, h *agent.History, pending agent.Outcome) (*store.Wait, error) {
	if pending.Calls = callsTo(s.tools, pending); len(pending.Calls) == 0 {
		return nil, nil
	}
	plan, err := s.turn.Delegate(ctx, h, pending, s.last)
	if plan == nil || err != nil {
		return nil, err
	}
	return &store.Wait{Plan: plan}, nil
}

// decisions is the wait for somebody outside the job. They approve or deny a call, answer its
// question, or give the result of a call to a tool that has no Run.
type decisions struct {
	job   *store.Job
	run   string
	tools []tool.Tool
}

func (d decisions) resolve(ctx context.Context, h *agent.History, pending agent.Outcome) (*store.Wait, error) {
	l, err := d.job.Ledger()
	if err != nil {
		return nil, err
	}
	// An approval is journalled before the loop gets to its call, so that no rule can overtake a denial.
	for _, ask := range l.Asks {
		if decision := ask.Decision; decision != nil && ask.Seat.Run == d.run {
			said := decision.Reason
			if decision.Approve && ask.Question {
				if said, err = d.job.Result(ctx, decision.Result); err != nil {
					return nil, err
				}
			}
			if err := h.Decide(ctx, ask.ID, decision.Approve, said); err != nil {
				return nil, err
			}
		}
	}
	var asks []store.Ask
	for _, ask := range pending.Asks {
		if l.Decision(ask.ID) != nil {
			return nil, nil // the loop can go on with that call
		}
		asks = append(asks, store.Ask{Ask: ask, NeedsResult: ask.Question != ""})
	}
	for _, call := range callsTo(d.tools, pending) {
		if decision := l.Decision(call.ID); decision == nil {
			preview := tool.Preview{Text: fmt.Sprintf("%s %s", call.Name, call.Arguments)}
			asks = append(asks, store.Ask{Ask: agent.Ask{ID: call.ID, Tool: call.Name, Arguments: call.Arguments, Preview: preview}, NeedsResult: true})
		} else if err := d.deliver(ctx, h, pending.Room, decision); err != nil {
			return nil, err
		}
	}
	if len(asks) == 0 {
		return nil, nil
	}
	return &store.Wait{Asks: asks}, nil
}

func (d decisions) deliver(ctx context.Context, h *agent.History, room int, decision *ledger.Decision) (err error) {
	result := agent.Result{Call: decision.Ask, Failed: !decision.Approve}
	if result.Failed {
		result.Text = strings.TrimSuffix("error: the user denied this call: "+decision.Reason, ": ")
	} else if result.Text, err = d.job.Result(ctx, decision.Result); err != nil {
		return err
	}
	return h.Resolve(ctx, room, result)
}
