package store

import (
	"context"

	"github.com/google/uuid"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/pkg/agent"
)

// Wait is what a parked run waits for. One of its fields is set.
type Wait struct {
	Plan *Plan `json:"plan,omitempty"`
	Asks []Ask `json:"asks,omitempty"`
	// Change is in the merge queue. The close has the answer that goes with it.
	Change *ledger.Change `json:"change,omitempty"`
}

// Ask is a call that waits for somebody outside the job: for permission to run, or for its result.
type Ask struct {
	agent.Ask
	NeedsResult bool   `json:"needs_result,omitempty"`
	Key         string `json:"key,omitempty"` // see ledger.Ask
}

// Close ends a turn by parking its run.
func (w Wait) Close() Close {
	switch {
	case w.Plan != nil:
		return Close{State: ledger.Delegated, Wait: w}
	case w.Change != nil:
		return Close{State: ledger.Merging, Wait: w}
	}
	return Close{State: ledger.Asking, Wait: w}
}

func (w Wait) summary() (s ledger.Wait) {
	if s.Change = w.Change; w.Plan != nil {
		s.Plan = new(w.Plan.summary())
	}
	for _, ask := range w.Asks {
		s.Asks = append(s.Asks, ledger.Ask{
			ID: ask.ID, Tool: ask.Tool, Again: ask.Again, NeedsResult: ask.NeedsResult, Question: ask.Question != "", Key: ask.Key,
		})
	}
	return s
}

// PutResult stores a call's or a check's result, which may be too large for a ledger, and returns its name.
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
