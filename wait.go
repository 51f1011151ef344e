package usho

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/usho/usho/internal/engine/store"
)

// Wait follows a job until it rests or is [Interrupted], and serves nothing. When the context
// ends, it returns the job as it stands with the context's error.
func (c *Client) Wait(ctx context.Context, id string, o Observer) (Job, error) {
	job, err := c.open(ctx, id)
	if err != nil {
		return Job{}, err
	}
	defer job.Release()
	f, err := c.follow(ctx, job, o, true)
	if err != nil {
		return Job{}, err
	}
	defer f.stop()
	return f.wait(ctx)
}

// follower tells an observer about a job, and puts its questions to it.
type follower struct {
	*feed
	Observer
	question *question
}

// question is an approval that the observer is being asked about.
type question struct {
	id       string
	withdraw context.CancelFunc
	done     chan struct{}
}

// follow starts to listen. Of a job that existed, the observer hears only what happens from now on.
func (c *Client) follow(ctx context.Context, job *store.Job, o Observer, existed bool) (*follower, error) {
	f := &follower{feed: &feed{viewer: c.viewer(job), quiet: o.OnEvent == nil, narrow: true}, Observer: o}
	if existed && !f.quiet {
		last, err := job.Last(ctx, "")
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		f.after = last.Seq
	}
	return f, f.start()
}

// wait returns when the job rests. The feed is kept, so it can be called again.
func (f *follower) wait(parent context.Context) (Job, error) {
	ctx, abort := context.WithCancelCause(parent)
	defer abort(nil)
	defer f.withdraw()
	for e, err := range f.events(store.Persist(ctx)) {
		if parent.Err() != nil {
			return f.lastLook(parent), parent.Err()
		} else if err != nil {
			return f.lastLook(parent), removed(f.job.Spec.ID, err)
		}
		if e.State != nil && f.question != nil && !slices.ContainsFunc(e.State.Approvals, f.question.about) {
			f.withdraw()
		}
		if f.OnEvent != nil {
			f.OnEvent(e)
		}
		switch view := e.State; {
		case view == nil:
		case view.Status.over(), view.Status == Waiting && f.OnApproval == nil:
			return *view, nil
		case f.OnApproval != nil && f.question == nil && len(view.Approvals) > 0:
			f.ask(ctx, view.Approvals[0], abort)
		}
	}
	return Job{}, context.Cause(ctx)
}

func (q *question) about(a Approval) bool { return a.ID == q.id }

func (f *follower) ask(ctx context.Context, a Approval, abort context.CancelCauseFunc) {
	asking, withdraw := context.WithCancel(ctx)
	q := &question{id: a.ID, withdraw: withdraw, done: make(chan struct{})}
	f.question = q
	go func() {
		defer close(q.done)
		d, err := f.OnApproval(asking, a)
		if err == nil {
			err = decide(ctx, f.job, a.ID, d)
		}
		if err != nil && asking.Err() == nil && !errors.Is(err, ErrConflict) && !errors.Is(err, ErrNotFound) { // it waits no more
			abort(err)
		}
	}()
}

func (f *follower) withdraw() {
	if q := f.question; q != nil {
		q.withdraw()
		<-q.done
		f.question = nil
	}
}

// lastLook returns the job as it stands, even if the context has ended.
func (f *follower) lastLook(ctx context.Context) Job {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	l, _ := f.job.Ledger()
	view, _ := f.view(ctx, l) // what the ledger says is enough
	return view
}
