package coordinator

import (
	"context"
	"fmt"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
)

// Race gives a subtask to several attempts, and parks its run for them. Last is the plan of those
// attempts once they have all ended, and the run then ends as the best of them did.
func (t *Turn) Race(ctx context.Context, item store.Item, attempts int, last *store.Plan) (store.Close, error) {
	if last != nil {
		return t.best(ctx, last)
	}
	p := t.Job.NewPlan(t.Claim, t.Seat.Run, 0, 0)
	p.Race = true
	return t.attempt(ctx, p, item, 1, attempts)
}

// attempt parks the run for the attempts from one number to another.
func (t *Turn) attempt(ctx context.Context, p *store.Planner, item store.Item, first, last int) (store.Close, error) {
	p.Begin(store.Group{Worker: item.Worker, Pool: t.Seat.Pool})
	for item.Attempt = first; item.Attempt <= last; item.Attempt++ {
		if err := p.Add(ctx, item); err != nil {
			return store.Close{}, err
		}
	}
	plan, err := p.Finish(ctx)
	return store.Wait{Plan: plan}.Close(), err
}

// best prefers an attempt whose change landed, then any that is done, and then the first.
func (t *Turn) best(ctx context.Context, plan *store.Plan) (best store.Close, _ error) {
	for r, err := range t.Job.Results(ctx, plan, 0, plan.Size) {
		if err != nil {
			return best, err
		}
		end := r.Last.Close
		if !end.Ended() {
			return best, store.ErrBehind
		}
		if best.Attempt == "" || end.Landed != "" || end.State == ledger.Done && best.State != ledger.Done {
			best = *end
			best.Attempt = r.Run
		}
	}
	if best.State == ledger.Failed {
		best.Error = fmt.Sprintf("all %d attempts failed. In the first, %s", plan.Size, best.Error)
	}
	return best, nil
}

// Escalate parks a run that has failed, for its task to start afresh on a stronger model. The step
// must be one that the run has made no plan for.
func (t *Turn) Escalate(ctx context.Context, item store.Item, step int, why string) (store.Close, error) {
	p := t.Job.NewPlan(t.Claim, t.Seat.Run, step, 0)
	p.Escalation, item.Escalated = ledger.Short(why), true
	return t.attempt(ctx, p, item, 0, 0)
}

// Escalated ends a run as its escalation did.
func (t *Turn) Escalated(ctx context.Context, plan *store.Plan) (store.Close, error) {
	run := ledger.Child(plan.Prefix, 0)
	last, err := t.Job.Last(ctx, run)
	if err != nil {
		return store.Close{}, err
	} else if !last.Close.Ended() {
		return store.Close{}, store.ErrBehind
	}
	end := *last.Close
	if end.Attempt, end.Escalated = run, true; end.State == ledger.Failed {
		end.Error = fmt.Sprintf("%s (and before it was escalated: %s)", end.Error, plan.Escalation)
	}
	return end, nil
}
