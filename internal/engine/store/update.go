package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/usho/usho/internal/engine/ledger"
)

// Change changes a ledger, and may be called several times. It returns false if the ledger had
// that change already.
type Change func(*ledger.Ledger) (fresh bool)

// Update applies a change by compare-and-swap, and dispatches the runs that it seats.
func (j *Job) Update(ctx context.Context, change Change) (*ledger.Ledger, error) {
	return j.updates.submit(ctx, change, func(batch []Change) (*ledger.Ledger, error) { return j.compareAndSwap(ctx, batch) })
}

// compareAndSwap writes even if nothing has changed, since only a successful write proves that the
// ledger it saw was the latest.
func (j *Job) compareAndSwap(ctx context.Context, batch []Change) (*ledger.Ledger, error) {
	for conflicts := 0; ; conflicts++ {
		l, after := j.clone()
		dispatched := l.Turns
		for _, change := range batch {
			if !change(l) {
				dispatched = 0 // whoever made this change before may have died before dispatching
			}
		}
		l.Advance(time.Now())
		seq, err := j.store.append(ctx, j.store.ledgers, ledgerPrefix+j.Key, after, l)
		if err == nil {
			j.set(l, seq)
			return l, j.dispatcher().seats(ctx, l, func(seat ledger.Seat) bool { return seat.Turn > dispatched })
		}
		if !errors.Is(err, ErrFenced) {
			return nil, err
		}
		if conflicts > 0 {
			time.Sleep(rand.N(time.Millisecond << min(conflicts, 5)))
		}
		if _, err := j.Refresh(ctx); err != nil {
			return nil, err
		}
	}
}

// Command sends a decision or a resume to a pool, and then applies it here too. So it takes
// effect at once, and takes full effect even if this process dies half-way.
func (j *Job) Command(ctx context.Context, pool string, w Work) (*ledger.Ledger, error) {
	if err := j.dispatcher().send(ctx, pool, w); err != nil {
		return nil, err
	}
	return j.Update(ctx, func(l *ledger.Ledger) bool {
		w.apply(l)
		return true // if it is not, whoever gets the message sees to the dispatching
	})
}

// Obey applies a command that has come from a pool. If its sender was first, it may have died
// before dispatching, so the seats that the command can have filled are sent again.
func (j *Job) Obey(ctx context.Context, w Work) error {
	var fresh bool
	l, err := j.Update(ctx, func(l *ledger.Ledger) bool {
		fresh = w.apply(l)
		return true
	})
	if fresh || err != nil {
		return err
	}
	return j.dispatcher().seats(ctx, l, func(seat ledger.Seat) bool { return w.Decision == nil || w.Decision.MayWake(seat.Run) })
}
