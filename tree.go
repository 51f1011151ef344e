package usho

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/team"
)

// Tree is [Client.Job] with at most limit runs (0: all), each followed by those below it.
func (c *Client) Tree(ctx context.Context, id string, limit int) (Job, error) {
	t, err := c.tree(ctx, id, "")
	if err != nil {
		return Job{}, err
	}
	defer t.job.Release()
	view, err := c.viewer(t.job).view(ctx, t.ledger)
	if err != nil {
		return Job{}, err
	}
	root, err := t.find(ctx, ledger.Root)
	if err != nil {
		return Job{}, err
	}
	if limit <= 0 {
		limit = math.MaxInt
	}
	view.Runs, err = t.walk(ctx, root, limit)
	return view, err
}

// Subtasks returns at most limit (0: all) of the runs directly below a run, from an offset.
func (c *Client) Subtasks(ctx context.Context, id, run string, offset, limit int) ([]Run, error) {
	t, err := c.tree(ctx, id, run)
	if err != nil {
		return nil, err
	}
	defer t.job.Release()
	parent, err := t.find(ctx, run)
	if err != nil {
		return nil, err
	}
	if limit <= 0 {
		limit = parent.Subtasks
	}
	nodes, err := t.children(ctx, parent, max(offset, 0), limit)
	runs := make([]Run, len(nodes))
	for i, n := range nodes {
		runs[i] = n.Run
	}
	return runs, err
}

// Inspect returns one run.
func (c *Client) Inspect(ctx context.Context, id, run string) (Run, error) {
	t, err := c.tree(ctx, id, run)
	if err != nil {
		return Run{}, err
	}
	defer t.job.Release()
	n, err := t.find(ctx, run)
	return n.Run, err
}

// Results yields the subtasks of a job's first run in the order of their input, finished or not.
func (c *Client) Results(ctx context.Context, id string) iter.Seq2[Result, error] {
	return func(yield func(Result, error) bool) {
		t, err := c.tree(ctx, id, "")
		if err != nil {
			yield(Result{}, err)
			return
		}
		defer t.job.Release()
		root, err := t.find(ctx, ledger.Root)
		if err != nil {
			yield(Result{}, err)
			return
		}
		for _, plan := range slices.DeleteFunc(root.plans, func(p *store.Plan) bool { return p.Level > 0 }) {
			for r, err := range t.job.Results(ctx, plan, 0, plan.Size) {
				if err != nil {
					yield(Result{}, removed(id, err))
					return
				}
				if !yield(t.result(r), nil) {
					return
				}
			}
		}
	}
}

func (t *tree) result(r store.Result) Result {
	view := Result{Run: r.Run, Worker: r.Worker, Task: r.Task, Columns: r.Group.Columns, Status: t.statusOf(r.Run, r.Last)}
	view.Values = make([]string, len(view.Columns)) // later rows may have added columns
	copy(view.Values, r.Values)
	if end := r.Last.Close; end.Ended() {
		view.Answer, view.Output, view.Error = end.Answer, end.Output, end.Error
	} else if r.Kept != nil {
		view.Status, view.Answer, view.Output = Done, r.Kept.Answer, r.Kept.Output
	}
	return view
}

// openRun opens a job, and checks the form of a run's id unless that is empty.
func (c *Client) openRun(ctx context.Context, id, run string) (*store.Job, error) {
	if run != "" && !ledger.ValidRun(run) {
		return nil, noRun(run)
	}
	return c.open(ctx, id)
}

func noRun(run string) error { return fail(ErrNotFound, "the job has no run %.80q", run) }

// tree reads a job's runs as of one ledger.
type tree struct {
	job     *store.Job
	ledger  *ledger.Ledger
	status  Status
	workers func() ([]store.Presence, error)
}

type node struct {
	Run
	plans []*store.Plan
}

func (c *Client) tree(ctx context.Context, id, run string) (*tree, error) {
	job, err := c.openRun(ctx, id, run)
	if err != nil {
		return nil, err
	}
	l, _ := job.Ledger()
	return &tree{job, l, c.status(l), sync.OnceValues(func() ([]store.Presence, error) { return c.store.Present(ctx) })}, nil
}

func (t *tree) find(ctx context.Context, run string) (node, error) {
	switch run {
	case ledger.Root:
		return t.read(ctx, run, store.Item{Worker: team.Coordinator, Task: t.job.Spec.Task})
	case "":
		return node{}, noRun(run)
	}
	parent, err := t.find(ctx, ledger.Parent(run))
	if err != nil {
		return node{}, err
	}
	for _, plan := range parent.plans {
		if i := ledger.Index(run); i >= 0 && i < plan.Size && ledger.Child(plan.Prefix, i) == run {
			return t.child(ctx, plan, i)
		}
	}
	return node{}, noRun(run)
}

// walk lists a run and those below it. Where there are too many, the nearer ones come first.
func (t *tree) walk(ctx context.Context, n node, limit int) ([]Run, error) {
	children, err := t.children(ctx, n, 0, limit-1)
	if err != nil {
		return nil, err
	}
	runs := []Run{n.Run}
	for i, child := range children {
		below, err := t.walk(ctx, child, limit-len(runs)-(len(children)-i-1))
		if err != nil {
			return nil, err
		}
		runs = append(runs, below...)
	}
	return runs, nil
}

func (t *tree) children(ctx context.Context, parent node, offset, limit int) ([]node, error) {
	nodes := make([]node, max(min(limit, parent.Subtasks-offset), 0))
	var g errgroup.Group
	g.SetLimit(readers)
	plans := parent.plans
	for i := range nodes {
		for offset >= plans[0].Size {
			offset, plans = offset-plans[0].Size, plans[1:]
		}
		plan, index := plans[0], offset
		g.Go(func() (err error) {
			nodes[i], err = t.child(ctx, plan, index)
			return err
		})
		offset++
	}
	return nodes, g.Wait()
}

func (t *tree) child(ctx context.Context, plan *store.Plan, index int) (node, error) {
	item, err := t.job.Item(ctx, plan.ID, index)
	if err != nil {
		return node{}, removed(t.job.Spec.ID, err)
	}
	return t.read(ctx, ledger.Child(plan.Prefix, index), item)
}

func (t *tree) read(ctx context.Context, run string, item store.Item) (node, error) {
	journal := t.job.Journal(run)
	if err := journal.Read(ctx); err != nil {
		return node{}, err
	}
	n := node{Run{ID: run, Parent: ledger.Parent(run), Agent: item.Worker, Task: item.Task, Fold: item.Fold}, journal.Plans()}
	for _, plan := range n.plans {
		n.Subtasks += plan.Size
	}
	var last store.Record
	var usage ledger.Usage
	for i, r := range journal.Records {
		if last = r; i == 0 {
			n.Started = r.Time
		} else { // the first record's entries may be another job's
			usage.Add(t.job.Spec.Usage(r.Entries))
		}
		if turns := len(n.Turns); r.Claim != nil && r.Claim.Takeover {
			n.Turns[turns-1].End = journal.Records[i-1].Time
		} else if r.Close != nil {
			n.Turns[turns-1].End = r.Time
		}
		if r.Claim != nil {
			n.Turns = append(n.Turns, turnOf(r))
		}
	}
	if end := last.Close; end.Ended() {
		n.Answer, n.Error, n.Limit, n.Ended = end.Answer, end.Error, end.Limit, last.Time
	}
	if n.Status, n.Usage = t.statusOf(run, last), usageOf(usage); n.Status == Queued {
		n.Why = t.why(run)
	}
	return n, nil
}

func (t *tree) seat(run string) int {
	return slices.IndexFunc(t.ledger.Seats, func(s ledger.Seat) bool { return s.Run == run })
}

func (t *tree) statusOf(run string, last store.Record) Status {
	switch end, seated := last.Close, t.seat(run) >= 0; {
	case end.Ended():
		return statusOf[end.State]
	case t.status == Cancelled:
		return Cancelled
	case last.Seq == 0:
		return Queued
	case end != nil && end.State == ledger.Asking && !seated:
		return Waiting
	case t.status.over():
		return Interrupted
	case end != nil && (seated || end.State == ledger.Paused):
		return Queued
	}
	return Running
}

// why says what a queued run is waiting for.
func (t *tree) why(run string) string {
	i := t.seat(run)
	switch {
	case t.status.over():
		return "the job must be resumed"
	case i < 0 && len(t.ledger.Seats) >= t.ledger.Limits.Parallel:
		return fmt.Sprintf("limits.parallel allows %d runs at once", t.ledger.Limits.Parallel)
	case i < 0 || t.ledger.Local:
		return "its turn has not come"
	}
	pool := t.ledger.Seats[i].Pool
	why := fmt.Sprintf("no process serves the pool %q: start one with usho worker --pool %s", pool, pool)
	workers, _ := t.workers() // if nobody can be asked, nobody is there
	for _, w := range workers {
		if w.Serves(pool) && w.Paused == "" {
			return fmt.Sprintf("it waits for a free slot in the pool %q", pool)
		} else if w.Serves(pool) {
			why = fmt.Sprintf("the processes of the pool %q take no work: %s", pool, w.Paused)
		}
	}
	return why
}
