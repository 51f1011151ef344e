package usho

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/team"
)

// readers is how many reads a view has in flight.
const readers = 16

// Job returns a job without its runs, which is cheap.
func (c *Client) Job(ctx context.Context, id string) (Job, error) {
	job, err := c.open(ctx, id)
	if err != nil {
		return Job{}, err
	}
	defer job.Release()
	l, _ := job.Ledger()
	return c.viewer(job).view(ctx, l)
}

// Filter chooses jobs.
type Filter struct {
	Status Status
	Text   string    // in the id, team or task, in any case
	Before time.Time // created before; the cursor for paging
	Limit  int       // 0: all
}

// Jobs lists jobs, newest first, with long text shortened and no previews of approvals.
// It reads every job's ledger, so don't poll it quickly.
func (c *Client) Jobs(ctx context.Context, f Filter) ([]Job, error) {
	ledgers, err := c.store.Ledgers(ctx)
	if err != nil {
		return nil, err
	}
	ledgers = slices.DeleteFunc(ledgers, func(l *ledger.Ledger) bool {
		return !f.Before.IsZero() && !l.Created.Before(f.Before) ||
			f.Text != "" && !strings.Contains(strings.ToLower(l.ID+"\n"+l.Team+"\n"+l.Task), strings.ToLower(f.Text))
	})
	slices.SortFunc(ledgers, func(a, b *ledger.Ledger) int { return b.Created.Compare(a.Created) })
	if f.Status == "" && f.Limit > 0 {
		ledgers = ledgers[:min(f.Limit, len(ledgers))]
	}
	jobs := make([]Job, len(ledgers))
	var g errgroup.Group
	g.SetLimit(readers)
	for i, l := range ledgers {
		if jobs[i] = c.summary(l); jobs[i].Status == Running && !l.Started {
			g.Go(func() error { return c.checkQueued(ctx, l, &jobs[i]) })
		}
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	jobs = slices.DeleteFunc(jobs, func(j Job) bool { return f.Status != "" && j.Status != f.Status })
	if f.Limit > 0 {
		jobs = jobs[:min(f.Limit, len(jobs))]
	}
	return jobs, nil
}

// over reports whether nothing more will happen unless somebody resumes the job.
func (s Status) over() bool { return s == Done || s == Failed || s == Cancelled || s == Interrupted }

// status says Running for a job that is still queued, since only its journal can tell.
func (c *Client) status(l *ledger.Ledger) Status {
	switch {
	case l.End != nil && !l.End.Failed:
		return Done
	case l.Cancelled():
		return Cancelled
	case l.End != nil, l.Halt != nil && len(l.Seats) == 0:
		return Failed
	case len(l.Seats) == 0:
		return Waiting
	case l.Local && c.abandoned(l.Key):
		return Interrupted
	}
	return Running
}

func (c *Client) checkQueued(ctx context.Context, l *ledger.Ledger, view *Job) error {
	if view.Status != Running || l.Started || l.Local {
		return nil
	}
	begun, err := c.store.Begun(ctx, l.Key)
	if err == nil && !begun {
		view.Status = Queued
	}
	return err
}

// summary is as much of a job as its ledger tells.
func (c *Client) summary(l *ledger.Ledger) Job {
	view := Job{
		ID: l.ID, Status: c.status(l), Team: l.Team, Task: l.Task, Limit: l.Limit, Local: l.Local, Each: l.Each,
		Counts: Counts(l.Counts), Usage: usageOf(l.Usage), Approvals: []Approval{}, Created: l.Created, Updated: l.Updated,
	}
	view.Resumable = l.End == nil && view.Status.over()
	switch {
	case view.Status == Done:
		view.Answer = l.End.Text
	case l.End != nil:
		view.Error = l.End.Text
	case l.Halt != nil:
		view.Error = l.Halt.Error
		if l.Halt.Limit != "" {
			view.Limit = l.Halt.Limit
		}
	}
	if l.Cancelled() {
		return view
	}
	for _, seat := range l.Seats {
		view.Active = append(view.Active, seat.Run)
	}
	for _, ask := range l.Undecided() {
		view.Approvals = append(view.Approvals, Approval{ID: ask.ID, Run: ask.Seat.Run, Tool: ask.Tool, Again: ask.Again})
	}
	return view
}

func usageOf(u ledger.Usage) Usage {
	total := u.Total()
	view := Usage{
		InputTokens: total.InputTokens, OutputTokens: total.OutputTokens, ModelCalls: total.ModelCalls,
		ToolCalls: u.ToolCalls, Cost: total.Cost,
	}
	for _, m := range u.Models {
		view.Models = append(view.Models, ModelUsage(m))
	}
	return view
}

// viewer makes views of one job, and reads each of its approvals once.
type viewer struct {
	c         *Client
	job       *store.Job
	approvals map[string]Approval
}

func (c *Client) viewer(job *store.Job) *viewer {
	return &viewer{c: c, job: job, approvals: map[string]Approval{}}
}

// view returns, even with an error, what the ledger tells.
func (v *viewer) view(ctx context.Context, l *ledger.Ledger) (Job, error) {
	view, spec := v.c.summary(l), &v.job.Spec
	if view.Status == Interrupted { // its process may have seen it to its end since
		fresh, err := v.job.Refresh(ctx)
		if err != nil {
			return view, err
		}
		l, view = fresh, v.c.summary(fresh)
	}
	agents := spec.Team.Names()
	if spec.Each {
		agents = []string{spec.First()}
	}
	view.Task, view.Models = spec.Task, modelsOf(spec.Team, agents, false)
	if l.End != nil {
		last, err := v.job.Last(ctx, ledger.Root)
		if err != nil {
			return view, err
		} else if !last.Close.Ended() {
			return view, store.ErrBehind
		}
		view.Answer, view.Output, view.Error = last.Close.Answer, last.Close.Output, last.Close.Error
	}
	for i, a := range view.Approvals {
		if _, ok := v.approvals[a.ID]; !ok {
			if err := v.readApprovals(ctx, a.Run); err != nil {
				return view, err
			}
		}
		if full, ok := v.approvals[a.ID]; ok {
			view.Approvals[i] = full
		} else {
			return view, store.ErrBehind
		}
	}
	return view, v.c.checkQueued(ctx, l, &view)
}

// modelsOf lists the models that some agents ask first and, if asked to, their fallbacks.
func modelsOf(t *team.Team, agents []string, fallbacks bool) (models []string) {
	for _, name := range agents {
		a, _ := t.Agent(name)
		for i, model := range a.Model {
			if (i == 0 || fallbacks) && !slices.Contains(models, model) {
				models = append(models, model)
			}
		}
	}
	return models
}

func (v *viewer) readApprovals(ctx context.Context, run string) error {
	add := func(r store.Record, ask agent.Ask) {
		v.approvals[ask.ID] = Approval{
			ID: ask.ID, Run: run, Agent: r.Agent, Tool: ask.Tool, Arguments: ask.Arguments, Preview: ask.Preview.Text, Again: ask.Again,
		}
	}
	last, err := v.job.Last(ctx, run)
	if err == nil && last.Close != nil && len(last.Close.Asks) > 0 {
		for _, ask := range last.Close.Asks {
			add(last, ask)
		}
		return nil
	}
	journal := v.job.Journal(run)
	err = errors.Join(err, journal.Read(ctx))
	for _, e := range journal.Entries() {
		if e.Ask != nil {
			add(last, *e.Ask)
		}
	}
	return err
}
