package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/text"
)

const (
	gap      = "\n\n" // between results
	maxLabel = 80     // runes of a row that name its result
)

// join reads a finished plan, and returns the next, which has one group for each call. A group
// without items holds the call's whole result. The items of any other fold its results.
func (t *Turn) join(ctx context.Context, done *store.Plan, room int) (*store.Plan, error) {
	next := t.Job.NewPlan(t.Claim, t.Seat.Run, done.Step, done.Level+1)
	from := 0
	for i := 0; i < len(done.Groups); {
		first, to, start := done.Groups[i], from, ""
		for ; i < len(done.Groups) && done.Groups[i].Call == first.Call; i++ {
			to, start = to+done.Groups[i].Size, start+done.Groups[i].Text
		}
		next.Begin(store.Group{Call: first.Call, Pool: t.Seat.Pool, Text: start, Failed: first.Failed, Partial: first.Partial})
		if err := t.joinCall(ctx, done, from, to, next, room); err != nil {
			return nil, err
		}
		from = to
	}
	return next.Finish(ctx)
}

// joinCall completes the latest group of next from the items of one call.
func (t *Turn) joinCall(ctx context.Context, done *store.Plan, from, to int, next *store.Planner, room int) error {
	if from == to {
		return nil
	}
	f := folder{plan: next, agent: t.Agent, room: room, alone: to-from == 1, summaries: done.Level > 0}
	var count tally
	for r, err := range t.Job.Results(ctx, done, from, to) {
		if err != nil {
			return err
		}
		if !r.Last.Close.Ended() {
			return store.ErrBehind
		}
		count.add(t.Job.Spec.Team, r)
		if err := f.add(ctx, r, t.paragraph(r)); err != nil {
			return err
		}
	}
	g := next.Group()
	if done.Level == 0 {
		g.Failed = count.done == 0
		if count.each || f.folding {
			g.Text += count.String() + gap
		}
		if f.folding {
			g.Partial = true
			g.Text += fmt.Sprintf("To read one result whole, call read_result with an id from %s to %s. A summary of them all:%s",
				ledger.Child(done.Prefix, from), ledger.Child(done.Prefix, to-1), gap)
		}
	}
	if f.folding {
		return f.flush(ctx)
	}
	g.Text += strings.Join(f.parts, gap)
	return nil
}

// paragraph is a result as a model reads it.
func (t *Turn) paragraph(r store.Result) string {
	end := r.Last.Close
	switch {
	case r.Fold && end.State == ledger.Done:
		return end.Answer
	case r.Fold:
		return "[some results are left out, as their summary failed] " + end.Error
	}
	status, label := string(end.State), ""
	if end.Limit != "" {
		status += ", at its limit of " + end.Limit
	}
	if len(r.Values) > 0 {
		label = "(" + text.Shorten(strings.Join(r.Values, ", "), maxLabel) + ") "
	}
	worker, change := t.Job.Spec.Team.Workers[r.Worker], ""
	if checked(worker) {
		status += ", id " + r.Run
	}
	if worker.Isolate && r.Kept == nil {
		change = "\n[" + cmp.Or(end.Landed, "No change of its own landed.") + "]"
	}
	return fmt.Sprintf("[%s: %s] %s%s%s%s", r.Worker, status, label, end.Answer, end.Error, change)
}

// Lookup finds the result of one of the run's subtasks, for read_result.
func (t *Turn) Lookup(ctx context.Context, id string) (string, error) {
	if ledger.ValidRun(id) && ledger.Parent(id) == t.Seat.Run {
		last, err := t.Job.Last(ctx, id)
		if err == nil && last.Close.Ended() {
			return t.paragraph(store.Result{Run: id, Item: store.Item{Worker: last.Agent}, Last: last}), nil
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return "", err
		}
	}
	return "", fmt.Errorf("no result has the id %q; those of an earlier job or turn are not kept in this one", id)
}
