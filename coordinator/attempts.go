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
	p.Begin(store.Group{Worker: item.Worker, Pool: t.Seat.Pool})
	for item.Attempt = 1; item.Attempt <= attempts; item.Attempt++ {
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
