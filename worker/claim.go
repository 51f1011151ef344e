package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/team"
)

// handle does all that a message asks for. After an error, the message must not be acked.
func (w *worker) handle(ctx context.Context, d store.Delivery) error {
	if d.Err != nil {
		return d.Err
	}
	job, err := w.Store.Job(ctx, d.Key)
	if errors.Is(err, store.ErrNotFound) {
		return w.Store.SweepRemoved(ctx, d.Key)
	} else if err != nil {
		return err
	}
	defer job.Release()
	if d.Seat == nil {
		_, err = job.Swap(ctx, d.Apply)
	} else {
		t := &turn{worker: w, job: job, seat: *d.Seat, message: d.Seq, journal: job.Journal(d.Seat.Run)}
		err = t.take(ctx)
	}
	if err != nil {
		if _, gone := job.Refresh(ctx); errors.Is(gone, store.ErrNotFound) {
			return w.Store.SweepRemoved(ctx, d.Key) // the job was removed under it
		}
	}
	return err
}

// take decides what a seat's message means, from the claim on its turn:
//   - no claim: claim the turn;
//   - an open claim: take it over if it is this message's, and else this is only a copy;
//   - a closed claim: settle it, since whoever closed it may have died before that.
func (t *turn) take(ctx context.Context) error {
	// A new run has no journal to read. If it has one after all, the fence says so.
	for read := !t.seat.New; ; read = true {
		if read {
			if err := t.journal.Read(ctx); err != nil {
				return err
			}
		}
		claim, end := t.find()
		l, err := t.ledger(ctx, read)
		if err != nil {
			return err
		}
		switch {
		case end != nil && (claim.Message == t.message || l.Seated(t.seat.Turn)):
			return t.settle(ctx, end)
		case !read && !l.Seated(t.seat.Turn):
			continue
		case end != nil || claim == nil && !l.Seated(t.seat.Turn):
			return nil
		case claim != nil && claim.Message != t.message:
			// The claim's own message can only be gone if the queue was lost, or restored from a backup.
			if queued, err := t.Store.Queued(ctx, claim.Message); queued || err != nil {
				return err
			}
		}
		if err = t.claim(ctx, claim != nil); errors.Is(err, store.ErrFenced) {
			continue
		} else if err != nil {
			return err
		}
		if end, err = t.play(ctx); err != nil {
			return err
		}
		return t.settle(ctx, end)
	}
}

// ledger returns a ledger at least as new as the seat.
func (t *turn) ledger(ctx context.Context, refresh bool) (*ledger.Ledger, error) {
	l, err := t.job.Ledger()
	if err == nil && (l.Turns < t.seat.Turn || refresh && l.Halt != nil) {
		l, err = t.job.Refresh(ctx)
	}
	if err == nil && l.Turns < t.seat.Turn {
		err = store.ErrBehind
	}
	return l, err
}

// find returns the latest claim on this turn, and its close.
func (t *turn) find() (*store.Claim, *store.Close) {
	var end *store.Close
	for _, r := range slices.Backward(t.journal.Records) {
		if r.Close != nil {
			end = r.Close
		}
		if r.Claim != nil && r.Claim.Turn == t.seat.Turn {
			return r.Claim, end
		}
	}
	return nil, nil
}

// claim fences every other process out of the run. The first claim also begins its history.
func (t *turn) claim(ctx context.Context, takeover bool) (err error) {
	t.item = store.Item{Worker: team.Coordinator, Task: t.job.Spec.Task}
	entries := t.job.Spec.History
	if t.seat.Run != ledger.Root {
		if t.item, err = t.job.Item(ctx, t.seat.Plan, ledger.Index(t.seat.Run)); err != nil {
			return err
		}
		entries = []agent.Entry{{Kind: agent.KindTask, Text: t.item.Task}}
	}
	if len(t.journal.Records) > 0 {
		entries = nil
	}
	err = t.write(ctx, store.Record{Entries: entries, Claim: &store.Claim{
		Turn: t.seat.Turn, Message: t.message, Process: t.Name, Pool: t.seat.Pool, Takeover: takeover,
	}})
	if err == nil && takeover {
		t.Log.Info("took over a run", "job", t.job.Spec.ID, "run", t.seat.Run)
	}
	return err
}

// takeovers counts those since the run last made progress.
func (t *turn) takeovers() (n int) {
	for _, r := range slices.Backward(t.journal.Records) {
		if r.Claim == nil || !r.Claim.Takeover {
			break
		}
		n++
	}
	return n
}

func (t *turn) settle(ctx context.Context, end *store.Close) error {
	outcome := end.Outcome()
	_, err := t.job.Swap(ctx, func(l *ledger.Ledger) bool { return l.Settle(t.seat.Turn, outcome) })
	return err
}
