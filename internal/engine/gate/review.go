package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/agent"
)

// maxReviewed is how many bytes of a change's diff a judge is sent. It can ask for the whole.
const maxReviewed = 12 << 10

// Listed says whether usho itself wrote the latest answer, as a list of other runs' answers. That makes no claim for a judge to rule on.
func (g *Gate) Listed(listed bool) { g.listed = listed }

// review has the agent's judge rule on an answer, in a run of its own.
func (g *Gate) review(ctx context.Context, r *store.Result) (*store.Close, error) {
	if g.Agent.Judge == "" || g.listed {
		return nil, nil
	} else if checks.Abstains(g.Agent, r.Output) { // whatever else it says rests on nothing, and to refuse it would only invite a guess
		bare := checks.Withdraw(g.Agent, r.Output)
		if r.Answer, r.Output = bare.Text, bare.Output; !g.Root() {
			r.Answer = string(bare.Output)
		}
		return nil, nil
	}
	end, parked, err := g.await(ctx, ledger.Review, g.History.Step(), 0, func() (store.Item, error) { return g.dossier(ctx, r) })
	var ruling checks.Ruling
	switch {
	case end == nil:
		return parked, err
	case end.Error != "" || json.Unmarshal(end.Output, &ruling) != nil:
		return nil, fmt.Errorf("its answer could not be judged, as %s failed: %s", g.Agent.Judge, end.Error)
	case !ruling.Pass:
		objection := &checks.Objection{Reason: g.Agent.Judge + " objects: " + ruling.Reason}
		if g.Root() && g.Agent.Escalate == "" { // where no other run could make a failure good
			objection.Instead = checks.Withdraw(g.Agent, r.Output)
		}
		return nil, objection
	}
	return nil, nil
}

// dossier is what a judge is given.
func (g *Gate) dossier(ctx context.Context, r *store.Result) (store.Item, error) {
	var task strings.Builder
	task.WriteString("Judge whether this work does its task.\n\n<task>\n")
	if f := g.Item.FollowUp; f != nil {
		for _, e := range f.History {
			if e.Kind == agent.KindTask {
				task.WriteString(e.Text + "\n\nAnd then: ")
			}
		}
	}
	judge, _ := g.Job.Spec.Team.Agent(g.Agent.Judge)
	item := store.Item{Worker: g.Agent.Judge, Guided: g.Item.Guided && slices.Equal(judge.Model, g.Agent.Model)}
	if g.Item.Long() != "" {
		item.Values, item.Columns = []string{g.Item.Long()}, []string{"value"}
	} else if g.Item.Inline() {
		item.Document = &store.Document{Path: g.Item.Document.Path}
		for _, at := range g.Item.Document.At {
			item.Document.At = append(item.Document.At, task.Len()+at)
		}
	}
	task.WriteString(g.Item.Task)
	for _, e := range g.Journal.Entries() {
		if e.Kind == agent.KindMessage {
			task.WriteString("\n\nThe user has added: " + e.Text)
		}
	}
	fmt.Fprintf(&task, "\n</task>\n\n<answer>\n%s\n</answer>", r.Answer)
	if v := g.version(); v.Change != "" {
		diff, err := g.diff(ctx, v.Base, v.Change, maxReviewed)
		if err != nil {
			return item, err
		}
		fmt.Fprintf(&task, "\n\n<diff>\n%s\n</diff>", diff)
		item.FollowUp = &store.FollowUp{Files: &v}
	} else if g.Agent.Isolate {
		task.WriteString("\n\nIt changed no file.")
	}
	if checks.Of(g.Agent).Programs {
		task.WriteString("\n\nIts checks have been run, and pass." + g.turnedGreen(g.proof.Fixed))
	}
	item.Task = task.String()
	return item, nil
}

// await returns the result of the run's plan of one item, or else makes that plan and parks the run for it.
func (g *Gate) await(ctx context.Context, kind ledger.Kind, step, level int, newItem func() (store.Item, error)) (_ *store.Result, parked *store.Close, _ error) {
	plans := g.Journal.AllPlans()
	if i := slices.IndexFunc(plans, func(p *store.Plan) bool { return p.Kind == kind && p.Step == step && p.Level == level }); i >= 0 {
		last, err := g.Job.Last(ctx, ledger.Child(plans[i].Prefix, 0))
		if errors.Is(err, store.ErrNotFound) || err == nil && !last.Close.Ended() {
			err = store.ErrBehind
		}
		if err != nil {
			return nil, nil, err
		}
		return &last.Close.Result, nil, nil
	}
	item, err := newItem()
	if err != nil {
		return nil, nil, err
	}
	a, _ := g.Job.Spec.Team.Agent(item.Worker)
	planner := g.Job.NewPlan(kind, g.Claim, g.Seat.Run, step, level)
	planner.Begin(store.Group{Worker: item.Worker, Pool: a.Pool})
	if err := planner.Add(ctx, item); err != nil {
		return nil, nil, err
	}
	plan, err := planner.Finish(ctx)
	if err != nil {
		return nil, nil, err
	}
	return nil, store.AwaitPlan(plan), nil
}
