package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/usho/usho/internal/engine/ledger"
)

// Change changes a ledger, and reports whether that was news to it. It may be called several times.
type Change func(*ledger.Ledger) (fresh bool)

// swap is a change that waits its turn.
type swap struct {
	change Change
	lead   chan bool // true: write the next batch; false: another has written this change
	ledger *ledger.Ledger
}

// Swap applies a change by compare-and-swap, and dispatches the runs that it seats. The changes
// that gather while one is being written share the next write.
func (j *Job) Swap(ctx context.Context, change Change) (*ledger.Ledger, error) {
	mine := &swap{change: change, lead: make(chan bool, 1)}
	j.mu.Lock()
	j.swaps = append(j.swaps, mine)
	if !j.swapping {
		j.swapping = true
		mine.lead <- true
	}
	j.mu.Unlock()
	select {
	case lead := <-mine.lead:
		if !lead {
			return mine.ledger, nil
		}
	case <-ctx.Done():
		j.leave(mine)
		return nil, context.Cause(ctx)
	}

	j.mu.Lock()
	batch := slices.Clone(j.swaps)
	j.mu.Unlock()
	l, err := j.write(ctx, batch)

	j.mu.Lock()
	defer j.mu.Unlock()
	if err != nil {
		batch = []*swap{mine} // the others try for themselves
	}
	for _, s := range batch {
		s.ledger = l
		s.lead <- false
	}
	j.swaps = slices.DeleteFunc(j.swaps, func(s *swap) bool { return slices.Contains(batch, s) })
	j.passLead()
	return l, err
}

func (j *Job) leave(s *swap) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.swaps = slices.DeleteFunc(j.swaps, func(other *swap) bool { return other == s })
	if len(s.lead) > 0 && <-s.lead {
		j.passLead()
	}
}

func (j *Job) passLead() {
	if j.swapping = len(j.swaps) > 0; j.swapping {
		j.swaps[0].lead <- true
	}
}

// write writes even if nothing changes: only that proves that the ledger it saw was the latest.
func (j *Job) write(ctx context.Context, batch []*swap) (*ledger.Ledger, error) {
	for conflicts := 0; ; conflicts++ {
		j.mu.Lock()
		l, after := j.ledger.Clone(), j.seq
		j.mu.Unlock()
		dispatched := l.Turns
		for _, s := range batch {
			if !s.change(l) {
				dispatched = 0 // whoever made this change before may have died before dispatching
			}
		}
		l.Advance(time.Now())
		seq, err := j.store.append(ctx, j.store.ledgers, ledgerPrefix+j.Key, after, l)
		if err == nil {
			j.set(l, seq)
			return l, j.dispatch(ctx, l, dispatched)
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

// dispatch sends a message for each seat after a turn.
func (j *Job) dispatch(ctx context.Context, l *ledger.Ledger, after int) error {
	var g errgroup.Group
	for _, seat := range l.Seats {
		if seat.Turn > after {
			g.Go(func() error { return j.send(ctx, seat.Pool, Work{Seat: &seat}) })
		}
	}
	return g.Wait()
}

// Command sends a decision or a resume to a pool, and then applies it here too. So it takes
// effect at once, and takes full effect even if this process dies half-way.
func (j *Job) Command(ctx context.Context, pool string, w Work) (*ledger.Ledger, error) {
	if err := j.send(ctx, pool, w); err != nil {
		return nil, err
	}
	return j.Swap(ctx, w.Apply)
}

func (j *Job) send(ctx context.Context, pool string, w Work) error {
	if j.Spec.Local {
		pool = LocalPool(j.Key)
	}
	w.Key = j.Key
	return j.store.put(ctx, workPrefix+pool+"."+j.Key, w)
}
