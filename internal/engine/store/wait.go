package store

import (
	"context"

	"github.com/google/uuid"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/pkg/agent"
)

// Wait is what a parked run's pending calls wait for. One of its fields is set.
type Wait struct {
	Plan *Plan `json:"plan,omitempty"`
	Asks []Ask `json:"asks,omitempty"`
}

// Ask is a call that waits for somebody outside the job: for permission to run, or for its result.
type Ask struct {
	agent.Ask
	NeedsResult bool `json:"needs_result,omitempty"`
}

// Close ends a turn by parking its run.
func (w Wait) Close() Close {
	if w.Plan != nil {
		return Close{State: ledger.Delegated, Wait: w}
	}
	return Close{State: ledger.Asking, Wait: w}
}

func (w Wait) summary() (s ledger.Wait) {
	if w.Plan != nil {
		s.Plan = new(w.Plan.summary())
	}
	for _, ask := range w.Asks {
		s.Asks = append(s.Asks, ledger.Ask{ID: ask.ID, Tool: ask.Tool, Again: ask.Again, NeedsResult: ask.NeedsResult})
	}
	return s
}

// PutResult stores a call's result, which may be too large for a ledger, and returns its name.
func (j *Job) PutResult(ctx context.Context, text string) (name string, err error) {
	name = uuid.NewString()
	return name, j.store.put(ctx, j.subject("result."+name), []byte(text))
}

// Result returns what [Job.PutResult] stored.
func (j *Job) Result(ctx context.Context, name string) (string, error) {
	var text []byte
	_, err := j.store.load(ctx, j.store.journal, j.subject("result."+name), &text)
	return string(text), err
}
