package store

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/pkg/team"
)

// Work is a message on a pool: a seat to take, or a command to apply.
type Work struct {
	Key      string           `json:"key"`
	Seat     *ledger.Seat     `json:"seat,omitempty"`
	Decision *ledger.Decision `json:"decision,omitempty"`
	Resume   *Resume          `json:"resume,omitempty"`
}

// Resume is the command to go on.
type Resume struct {
	Epoch  int         `json:"epoch"`
	Limits team.Limits `json:"limits,omitzero"`
}

// apply is a command as a [Change].
func (w Work) apply(l *ledger.Ledger) bool {
	return w.Decision != nil && l.Decide(*w.Decision) || w.Resume != nil && l.Resume(w.Resume.Epoch, w.Resume.Limits)
}

// dispatcher puts one job's work on the pools.
type dispatcher struct {
	store *Store
	key   string
	pool  string // if set, it gets all the work, whichever pool the team names
}

func (j *Job) dispatcher() dispatcher {
	d := dispatcher{store: j.store, key: j.Key}
	if j.Spec.Local {
		d.pool = PrivatePool(j.Key)
	}
	return d
}

// seats sends a message for each of some seats.
func (d dispatcher) seats(ctx context.Context, l *ledger.Ledger, chosen func(ledger.Seat) bool) error {
	var g errgroup.Group
	for _, seat := range l.Seats {
		if chosen(seat) {
			seat.Queued, seat.Allowance = false, ledger.Allowance{} // these change, so a worker looks in the ledger
			g.Go(func() error { return d.send(ctx, seat.Pool, Work{Seat: &seat}) })
		}
	}
	return g.Wait()
}

func (d dispatcher) send(ctx context.Context, pool string, w Work) error {
	w.Key = d.key
	return d.store.put(ctx, workPrefix+cmp.Or(d.pool, pool)+"."+d.key, w)
}
