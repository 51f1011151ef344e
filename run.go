package usho

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/worker"
)

// Run serves a job in this process until it rests: done, failed, cancelled, or waiting with no
// OnApproval. A failed job is not an error. When the context ends, Run stops cleanly and returns
// the job as [Interrupted] with the context's error.
func (c *Client) Run(ctx context.Context, req Request) (Job, error) {
	d, err := c.draft(ctx, req, true)
	if err != nil {
		return Job{}, err
	}
	return c.launch(ctx, d, req.Limits, req.Observer)
}

// Submit hands a job to the pools, and returns at once.
func (c *Client) Submit(ctx context.Context, req Request) (Job, error) {
	d, err := c.draft(ctx, req, false)
	if err != nil {
		return Job{}, err
	}
	job, _, existed, err := c.create(ctx, d)
	if err != nil {
		return Job{}, err
	}
	defer job.Release()
	l, err := job.Refresh(ctx)
	if err == nil && existed && !l.Cancelled() {
		l, err = resume(ctx, job, req.Limits)
	}
	if err != nil {
		return Job{}, err
	}
	view, err := c.viewer(job).view(ctx, l)
	view.Existed, view.Stored = existed, existed && l.End != nil
	return view, err
}

// ResumeOptions are optional.
type ResumeOptions struct {
	// Team has the grants for a local job. The default is the team file that it was started with.
	Team *team.Team
	// Limits that are set replace the job's.
	Limits team.Limits
	// Yes approves every call, of a submitted job only while this call waits for it.
	Yes bool
	// Detach lifts the halt and returns at once, serving nothing.
	Detach bool
	Observer
}

// Resume lifts a halt or a cancel. It is then like [Client.Run] for a local job, and like
// [Client.Wait] for a submitted one.
func (c *Client) Resume(ctx context.Context, id string, o ResumeOptions) (Job, error) {
	job, err := c.open(ctx, id)
	if err != nil {
		return Job{}, err
	}
	defer job.Release()
	l, _ := job.Ledger()
	if l.End == nil && o.Detach {
		l, err = resume(ctx, job, o.Limits)
	}
	if err != nil {
		return Job{}, err
	}
	if l.End != nil || o.Detach {
		view, err := c.viewer(job).view(ctx, l)
		view.Existed, view.Stored = true, l.End != nil
		return view, err
	}
	s := session{job: job, existed: true, limits: o.Limits, observer: o.Observer}
	if job.Spec.Local {
		if s.note, s.grants, err = c.recall(job, o.Team); err != nil {
			return Job{}, err
		}
	}
	if s.note.Yes = s.note.Yes || o.Yes; s.note.Yes {
		s.observer.OnApproval = approveAll
	}
	return c.attend(ctx, s, nil)
}

// resume lifts a job's halt and changes its limits, if there is anything to do.
func resume(ctx context.Context, job *store.Job, limits team.Limits) (*ledger.Ledger, error) {
	l, err := job.Refresh(ctx)
	if err != nil || l.End != nil || l.Halt == nil && limits == (team.Limits{}) {
		return l, err
	}
	if err := checkLimits(job.Spec.Team, limits, l.Limits); err != nil {
		return nil, err
	}
	return job.Command(ctx, job.Spec.Pool, store.Work{Resume: &store.Resume{Epoch: l.Epoch, Limits: limits}})
}

// launch creates a job, or finds it, and stays with it.
func (c *Client) launch(ctx context.Context, d *draft, limits team.Limits, o Observer) (Job, error) {
	s := session{note: d.note(), grants: d.grants, limits: limits, observer: o}
	if d.spec.Local {
		if err := c.rehearse(d.spec.Team, s); err != nil {
			return Job{}, err
		}
	}
	job, held, existed, err := c.create(ctx, d)
	if err != nil {
		return Job{}, err
	}
	defer job.Release()
	if s.job, s.existed = job, existed; existed {
		l, err := job.Refresh(ctx)
		if err != nil {
			return Job{}, err
		}
		if l.End != nil || l.Cancelled() {
			view, err := c.viewer(job).view(ctx, l)
			view.Existed, view.Stored = true, true
			return view, err
		}
		// A job stays in the workspace in which it began, wherever its command is repeated.
		if was, err := c.readNote(job.Key); err == nil {
			s.note.Dir, s.note.Yes = was.Dir, s.note.Yes || was.Yes
		}
	}
	if s.note.Yes && job.Spec.Local {
		s.observer.OnApproval = approveAll
	}
	return c.attend(ctx, s, held)
}

// approveAll answers the calls that were waiting already, or whose process has no Yes of its own.
func approveAll(context.Context, Approval) (Decision, error) { return Decision{Approve: true}, nil }

// rehearse finds what would stop a local job at once, before there is a job.
func (c *Client) rehearse(spec *team.Team, s session) error {
	k, release, err := c.kit(s.grants, s.note.EnvDir)
	if err != nil {
		return err
	}
	defer release()
	for _, name := range spec.Names() {
		a, _ := spec.Agent(name)
		if _, err := k.Model(a.Model); err != nil {
			return failure{err, ErrInvalid}
		}
	}
	ws, err := c.workspace(s.note.Dir)
	if err != nil {
		return err
	}
	return ws.Close()
}

// session is one call's stay with a job.
type session struct {
	job      *store.Job
	existed  bool
	limits   team.Limits
	observer Observer
	note     note
	grants   *team.Team
}

// attend follows a job until it rests. It serves a local one whenever no other process does.
func (c *Client) attend(ctx context.Context, s session, held *lock) (view Job, err error) {
	if s.existed {
		if s.job.Spec.Local {
			held, err = c.lock(s.job.Key)
		}
		if err == nil {
			_, err = resume(ctx, s.job, s.limits)
		}
	}
	var f *follower
	if err == nil {
		f, err = c.follow(ctx, s.job, s.observer, s.existed)
	}
	if err != nil {
		held.release()
		return Job{ID: s.job.Spec.ID}, err
	}
	defer f.stop()
	for err == nil && held == nil {
		if view, err = f.wait(ctx); err != nil || view.Status != Interrupted {
			view.Existed = s.existed
			return view, err
		}
		held, err = c.lock(s.job.Key)
	}
	if err == nil {
		view, err = c.serveLocal(ctx, s, f)
	}
	held.release()
	if err != nil {
		view, err = f.lastLook(ctx), cmp.Or(ctx.Err(), err)
	}
	view.Existed = s.existed
	return view, err
}

// serveLocal is the worker of one job's private pool, for as long as it follows the job.
func (c *Client) serveLocal(ctx context.Context, s session, f *follower) (Job, error) {
	k, release, err := c.kit(s.grants, s.note.EnvDir)
	if err != nil {
		return Job{}, err
	}
	defer release()
	ws, err := c.workspace(s.note.Dir)
	if err != nil {
		return Job{}, err
	}
	defer ws.Close()
	l, err := s.job.Ledger()
	if err == nil && s.existed {
		l, err = s.job.Swap(ctx, (*ledger.Ledger).TakeBack)
		err = cmp.Or(err, c.writeNote(s.job.Key, s.note))
	}
	if err != nil {
		return Job{}, err
	}
	cfg := c.workerConfig(k, s.note.Yes)
	cfg.Pools, cfg.Slots, cfg.Workspace = []string{store.LocalPool(s.job.Key)}, l.Limits.Parallel+1, ws

	serving, stop := context.WithCancelCause(ctx)
	served := make(chan struct{})
	go func() {
		defer close(served)
		stop(worker.Serve(serving, cfg))
	}()
	view, err := f.wait(serving)
	stop(nil)
	<-served
	if l, gone := s.job.Ledger(); gone == nil && len(l.Seats) == 0 {
		tidy, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_ = s.job.DropWork(tidy) // stray copies do no harm, and rm takes them too
	}
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = context.Cause(serving)
	}
	return view, err
}
