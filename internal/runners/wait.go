package runners

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/coordinator"
	"github.com/usho/usho/internal/engine/grants"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/runners/coach"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/tool"
)

// wait is something that the loop's pending calls can wait for. It journals whatever has arrived
// for its calls, as their results or as permission to run. If they must wait on, it parks the run.
type wait func(ctx context.Context, pending agent.Outcome) (*store.Close, error)

// callsTo returns the pending calls to those of the agent's tools that match.
func (l *loop) callsTo(pending agent.Outcome, matches func(tool.Tool) bool) []llm.Call {
	return slices.DeleteFunc(slices.Clone(pending.Calls), func(call llm.Call) bool {
		return !slices.ContainsFunc(l.agent.Tools, func(t tool.Tool) bool { return t.Name == call.Name && matches(t) })
	})
}

func (l *loop) delegates(t tool.Tool) bool {
	return slices.ContainsFunc(l.delegation, func(d tool.Tool) bool { return d.Name == t.Name && d.Run == nil })
}

// giveUp ends the run at once.
func (l *loop) giveUp(_ context.Context, pending agent.Outcome) (*store.Close, error) {
	calls := l.callsTo(pending, grants.IsGiveUp)
	if len(calls) == 0 {
		return nil, nil
	}
	var args struct {
		Reason string `json:"reason"`
	}
	_ = json.Unmarshal(calls[0].Arguments, &args) // the loop has held them to the schema
	return nil, fmt.Errorf("it gave up: %s", args.Reason)
}

func (l *loop) subtasks(ctx context.Context, pending agent.Outcome) (*store.Close, error) {
	if pending.Calls = l.callsTo(pending, l.delegates); len(pending.Calls) == 0 {
		return nil, nil
	}
	return coordinator.Delegation{Pending: pending, Paged: coach.Lists(l.run.History.Messages())}.Next(ctx, l.run.Parent)
}

func (l *loop) replay(ctx context.Context, _ agent.Outcome) (*store.Close, error) {
	return coordinator.Replay{}.Next(ctx, l.run.Parent)
}

// decisions waits for somebody outside the job. They approve or deny a call, answer its question,
// or give the result of a call to a tool that has no Run.
func (l *loop) decisions(ctx context.Context, pending agent.Outcome) (*store.Close, error) {
	now := l.run.Ledger()
	// An approval is journalled before the loop gets to its call, so that no rule can overtake a denial.
	for _, ask := range now.Asks {
		if ask.Decision != nil && ask.Seat.Run == l.run.Seat.Run {
			if err := l.decide(ctx, ask); err != nil {
				return nil, err
			}
		}
	}
	var asks []store.Ask
	for _, ask := range pending.Asks {
		if now.Decision(ask.ID) != nil {
			return nil, nil // the loop can go on with that call
		}
		asks = append(asks, store.Ask{Ask: ask, NeedsResult: ask.Question != ""})
	}
	for _, call := range l.callsTo(pending, func(t tool.Tool) bool { return !l.delegates(t) }) {
		if decision := now.Decision(call.ID); decision == nil {
			preview := tool.Preview{Text: fmt.Sprintf("%s %s", call.Name, call.Arguments)}
			asks = append(asks, store.Ask{Ask: agent.Ask{ID: call.ID, Tool: call.Name, Arguments: call.Arguments, Preview: preview}, NeedsResult: true})
		} else if err := l.deliver(ctx, pending.Room, decision); err != nil {
			return nil, err
		}
	}
	if len(asks) == 0 {
		return nil, nil
	}
	return store.AwaitAsks(asks...), nil
}

func (l *loop) decide(ctx context.Context, ask ledger.Ask) (err error) {
	said := ask.Decision.Reason
	if ask.Decision.Approve && ask.Question {
		if said, err = l.run.Job.Result(ctx, ask.Decision.Result); err != nil {
			return err
		}
	}
	return l.run.History.Decide(ctx, ask.ID, ask.Decision.Approve, said)
}

func (l *loop) deliver(ctx context.Context, room int, decision *ledger.Decision) (err error) {
	result := agent.Result{Call: decision.Ask, Failed: !decision.Approve}
	if result.Failed {
		result.Text = strings.TrimSuffix("error: the user denied this call: "+decision.Reason, ": ")
	} else if result.Text, err = l.run.Job.Result(ctx, decision.Result); err != nil {
		return err
	}
	return l.run.History.Resolve(ctx, room, result)
}
