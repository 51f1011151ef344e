// Package runners has what does a run's work. Checks, copies, merging, budgets and cancelling are
// outside it, and the same for every runner.
package runners

import (
	"context"

	"github.com/usho/usho/coordinator"
	"github.com/usho/usho/internal/engine/checkout"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/tool"
)

// Runner works on one run, and journals what it does in the run's history.
type Runner interface {
	// Run goes on from the end of the history. It returns an answer that has yet to be checked, or
	// a close that parks the run.
	Run(ctx context.Context) (*store.Close, error)
	// Refuse adds an objection to the latest answer to the history, for the next Run.
	// If there can be no other answer, the error is [agent.ErrSpent].
	Refuse(ctx context.Context, objection error) error
	// Close ends whatever it has started.
	Close()
}

// Run is what a runner is given.
type Run struct {
	*coordinator.Parent
	Files checkout.Files
	Gate  Gate
	Hooks

	// Unfinished is set with an error, to what the runner had to say by then.
	Unfinished string
}

// Gate is what the answer will be held to.
type Gate interface {
	// Brief says what that is, and Tools let an agent read the changes of others.
	Brief(context.Context) (string, error)
	Tools() []tool.Tool
	// Listed hears whether an answer is only usho's list of what the run's subtasks found.
	Listed(bool)
}

// Hooks are how the worker follows and steers a run.
type Hooks interface {
	// Allow, Proceed, Inbox and OnEvent are as in [agent.Agent].
	Allow(t tool.Tool, call llm.Call, again bool) bool
	Proceed() error
	Inbox(context.Context) ([]agent.Message, error)
	OnEvent(llm.Event)
	// NoteInputs journals a digest of all that the run has besides its task.
	NoteInputs(digest string)
}

// For returns the runner of a run's agent.
func For(ctx context.Context, r *Run) (Runner, error) {
	if r.Agent.Runner != "" {
		return newProgram(ctx, r)
	}
	return newLoop(ctx, r)
}
