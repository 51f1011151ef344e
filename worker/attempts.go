package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/usho/usho/coordinator"
	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
)

// An attempt after the first runs at attemptTemperature if it would else be too cold to differ.
const (
	attemptTemperature = 0.7
	coldBelow          = 0.3
)

// attempts gives a subtask to several runs: a race to pass the checks, or without any, a vote.
func (t *turn) attempts(ctx context.Context, delegation *coordinator.Turn) (store.Close, error) {
	spec := t.spec()
	if len(spec.Check)+len(spec.CheckFuncs) > 0 {
		return delegation.Race(ctx, t.item, spec.BestOf, t.journal.LastPlan())
	}
	return delegation.Vote(ctx, t.item, spec.BestOf, checks.Schema(spec), t.journal.Plans())
}

// vary keeps the attempts at a subtask from all being the same.
func (t *turn) vary(ctx context.Context, a *agent.Agent) error {
	if t.item.Attempt < 2 {
		return nil
	}
	a.Instructions += fmt.Sprintf("\n\nThis is attempt %d of %d, which are independent.", t.item.Attempt, t.spec().BestOf)
	info, err := a.Model.Info(ctx)
	if temperature := a.Settings.Temperature; temperature == nil && info.Small || temperature != nil && *temperature < coldBelow {
		a.Settings.Temperature = new(attemptTemperature)
	}
	return err
}

// final reports whether the run's own outcome stands as it is: it is one attempt of several, or
// its outcome was judged in another run.
func (t *turn) final(end store.Close) bool {
	return t.item.Attempt > 0 || t.item.Kept != nil || end.Reused || end.Escalated
}

// holdToConfidence fails an answer that is less sure than its agent must be.
func (t *turn) holdToConfidence(end store.Close) (store.Close, error) {
	if end.State != ledger.Done || t.final(end) {
		return end, nil
	}
	switch least := t.spec().MinConfidence; {
	case least == 0:
	case end.Confidence == nil: // to fail the run would fail or escalate every other one too
		return store.Close{}, jobFault{&llm.Error{Fault: llm.FaultSetup, Message: fmt.Sprintf(
			"%s has min_confidence, but %s gave no token probabilities: fork the job with a team that has best_of: 3, or no min_confidence", t.item.Worker, end.Model)}}
	case *end.Confidence < least:
		return store.Close{State: ledger.Failed, Model: end.Model, Confidence: end.Confidence, Error: fmt.Sprintf(
			"it was unsure: its confidence of %v is below min_confidence (%v), for %s", *end.Confidence, least, text.Shorten(end.Answer, 200))}, nil
	}
	return end, nil
}

// escalate parks a run that has failed for a stronger model, if its agent has one.
func (t *turn) escalate(end store.Close) (store.Close, error) {
	if end.State != ledger.Failed || t.final(end) || t.spec().Escalate == "" || errors.Is(t.journal.Damage(), store.ErrDamaged) {
		return end, nil
	}
	delegation := &coordinator.Turn{Job: t.job, Seat: t.seat, Claim: t.claimed}
	unusedStep := t.recorder.replies + len(t.journal.Plans()) + 1
	return delegation.Escalate(t.reports.writing, t.item, unusedStep, end.Error)
}
