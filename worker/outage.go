package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/usho/usho/internal/store"
	"github.com/usho/usho/pkg/team"
)

const probeEvery = time.Second

// outage is a time in which this process takes no work, because a model that it needs is down.
type outage struct {
	mu    sync.Mutex
	why   string
	check func(context.Context) (over bool)
}

// standAside reports whether a run that an outage has stopped should go to another process. If so,
// this one takes no more until its endpoint is back, so that one dead model can't eat the queue.
func (t *turn) standAside(ctx context.Context, cause string) bool {
	names, key := t.spec().Model, t.job.Key
	if t.job.Spec.Local || t.Kit.Reachable(ctx, names) == nil {
		return false
	}
	// A process that is the whole cluster halts the job instead, so that whoever waits for it is told.
	if len(t.Pools) > 1 && slices.Contains(t.Pools, team.Coordinator) && !t.othersServe(ctx) {
		return false
	}
	t.Log.Warn("taking no work until the model is back", "error", cause)
	t.outage.mu.Lock()
	defer t.outage.mu.Unlock()
	t.outage.why = cause
	t.outage.check = func(ctx context.Context) bool {
		if t.Kit.Reachable(ctx, names) == nil {
			t.Log.Info("the model is back")
			return true
		}
		// Else a job that names a dead endpoint would stop the pool for good.
		job, err := t.Store.Job(ctx, key)
		if err != nil {
			return true
		}
		defer job.Release()
		l, err := job.Refresh(ctx)
		return err != nil || l.Halt != nil
	}
	return true
}

// othersServe reports whether some other process is taking work from the pool.
func (t *turn) othersServe(ctx context.Context) bool {
	all, _ := t.Store.Present(ctx) // if nobody can be asked, nobody is there
	return slices.ContainsFunc(all, func(p store.Presence) bool {
		return p.Name != t.Name && p.Paused == "" && p.Serves(t.seat.Pool)
	})
}

func (o *outage) reason() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.why
}

// wait returns once there is no outage.
func (o *outage) wait(ctx context.Context) error {
	for {
		o.mu.Lock()
		check := o.check
		o.mu.Unlock()
		if check == nil {
			return ctx.Err()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(probeEvery):
		}
		if check(ctx) {
			o.mu.Lock()
			o.why, o.check = "", nil
			o.mu.Unlock()
		}
	}
}
