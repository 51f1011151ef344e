package usho

import (
	"context"
	"iter"
	"time"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
)

const (
	// A feed looks this often while much happens, and slows down to idlePoll while nothing does.
	busyPoll = 50 * time.Millisecond
	idlePoll = 400 * time.Millisecond
	// wideJob is how many subtasks an observer hears of one by one.
	wideJob = 1000
)

// WatchOptions are optional.
type WatchOptions struct {
	// After leaves out the records up to this Seq.
	After uint64
	// Run leaves out the records and streams of other runs.
	Run string
	// Follow goes on after the stored records, with the job's state and then all that happens,
	// until a state says that it is done, failed, cancelled or interrupted.
	Follow bool
}

// Watch yields a job's records in the order in which they were written.
func (c *Client) Watch(ctx context.Context, id string, o WatchOptions) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		job, err := c.openRun(ctx, id, o.Run)
		if err != nil {
			yield(Event{}, err)
			return
		}
		defer job.Release()
		f := &feed{viewer: c.viewer(job), run: o.Run, after: o.After, quiet: !o.Follow}
		if err := f.start(); err != nil {
			yield(Event{}, err)
			return
		}
		defer f.stop()
		if !f.records(ctx, yield) || !o.Follow {
			return
		}
		f.told = true
		for e, err := range f.events(store.Persist(ctx)) {
			if !yield(e, removed(id, err)) || e.State != nil && e.State.Status.over() {
				return
			}
		}
	}
}

// feed merges a job's records, the pieces of replies being written, and its changing state.
type feed struct {
	*viewer
	run    string
	after  uint64
	quiet  bool // states only
	narrow bool // of a wide job, only the first run
	told   bool // something has been yielded

	stop   func()
	pieces <-chan store.Piece
	early  *store.Piece      // follows a record that has not been read
	latest map[string]uint64 // each run's last record
}

func (f *feed) start() (err error) {
	f.latest, f.stop = map[string]uint64{}, func() {}
	if !f.quiet {
		f.pieces, f.stop, err = f.job.Pieces()
	}
	return err
}

// events yields until it fails or the caller has had enough. A state comes after the records that led to it.
func (f *feed) events(ctx context.Context) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		var shown *ledger.Ledger
		var status Status
		for wait := busyPoll; ; wait = min(wait*5/4, idlePoll) {
			changed, after := f.job.Changed(), f.after
			l, err := f.job.Ledger()
			if err != nil {
				yield(Event{}, err)
				return
			}
			if f.narrow && l.Counts.Total > wideJob {
				f.run = ledger.Root
			}
			first := !f.told && len(l.Seats) > 0      // an observer hears the state first
			parked := l == shown && len(l.Seats) == 0 // so nothing can write
			if f.told = true; !f.quiet && !first && !parked && !f.records(ctx, yield) {
				return
			}
			if l != shown || f.after != after {
				wait = busyPoll
			}
			if l != shown || status == Queued || f.c.status(l) != status {
				view, err := f.view(ctx, l)
				if (l != shown || view.Status != status || err != nil) && (!yield(f.state(view), err) || err != nil) {
					return
				}
				shown, status = l, view.Status
			}
			if !f.pause(ctx, wait, changed, yield) {
				return
			}
		}
	}
}

func (f *feed) state(view Job) Event {
	return Event{Time: time.Now(), Job: view.ID, Key: f.job.Key, State: &view}
}

// pause passes pieces on until it is time to look again: after a wait, or at once if the job
// comes to rest or stirs.
func (f *feed) pause(ctx context.Context, wait time.Duration, changed <-chan struct{}, yield func(Event, error) bool) bool {
	tick := time.After(wait)
	for {
		pieces := f.pieces
		if f.early != nil {
			pieces = nil
		}
		select {
		case <-ctx.Done():
			yield(Event{}, context.Cause(ctx))
			return false
		case <-tick:
			return true
		case <-changed:
			changed = f.job.Changed()
			if l, err := f.job.Ledger(); err != nil || len(l.Seats) == 0 || wait > 2*busyPoll {
				return true
			}
		case p := <-pieces:
			if !f.piece(p, yield) {
				return false
			} else if f.early != nil {
				return true
			}
		}
	}
}

// records catches up with the journal, and puts each piece before the record that completes it.
func (f *feed) records(ctx context.Context, yield func(Event, error) bool) bool {
	for r, err := range f.job.Records(ctx, f.run, f.after) {
		if err != nil {
			yield(Event{}, err)
			return false
		}
		if !f.flush(yield) || !yield(eventOf(f.job, r), nil) {
			return false
		}
		if f.after = r.Seq; !f.quiet {
			f.latest[r.Run] = r.Seq
		}
	}
	return f.flush(yield)
}

func (f *feed) flush(yield func(Event, error) bool) bool {
	for n := len(f.pieces); ; n-- {
		p := f.early
		if p == nil && n <= 0 {
			return true
		} else if p == nil {
			p = new(<-f.pieces)
		}
		if ok := f.piece(*p, yield); !ok || f.early != nil {
			return ok
		}
	}
}

func (f *feed) piece(p store.Piece, yield func(Event, error) bool) bool {
	f.early = nil
	switch {
	case f.run != "" && p.Run != f.run, p.After < f.latest[p.Run]:
		return true
	case p.After > f.after:
		f.early = &p
		return true
	}
	return yield(Event{
		Time: time.Now(), Job: f.job.Spec.ID, Key: f.job.Key, Run: p.Run, Parent: ledger.Parent(p.Run), Agent: p.Agent,
		Stream: &p.Event, Offset: p.Offset,
	}, nil)
}

func eventOf(job *store.Job, r store.Record) Event {
	e := Event{
		Seq: r.Seq, Time: r.Time, Job: job.Spec.ID, Key: job.Key, Run: r.Run, Parent: ledger.Parent(r.Run),
		Agent: r.Agent, Entries: r.Entries,
	}
	if r.Claim != nil {
		e.Begin = new(turnOf(r))
	}
	if end := r.Close; end != nil {
		e.End = &TurnEnd{Status: statusOf[end.State], Answer: end.Answer, Error: end.Error, Started: end.Started}
		if end.Plan != nil {
			e.End.Subtasks = end.Plan.Size
		}
	}
	return e
}

var statusOf = map[ledger.State]Status{
	ledger.Done: Done, ledger.Failed: Failed, ledger.Delegated: Running, ledger.Asking: Waiting, ledger.Paused: Interrupted,
}

func turnOf(r store.Record) Turn {
	return Turn{Process: r.Claim.Process, Pool: r.Claim.Pool, Takeover: r.Claim.Takeover, Start: r.Time}
}
