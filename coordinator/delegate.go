package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/usho/usho/internal/checks/report"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
)

// Delegation is the kind of plan that answers the calls which delegate. If their results outgrow
// their room, it goes on to plans that fold them.
type Delegation struct {
	Pending agent.Outcome
	// Paged keeps long results as they are, for a parent that needs no summary.
	Paged bool
}

// Next implements [Kind].
func (d Delegation) Next(ctx context.Context, p *Parent) (_ *store.Close, err error) {
	var plan *store.Plan
	if last := p.Journal.LastPlan(); last != nil && last.Step == p.History.Step() {
		room := d.Pending.Room
		if d.Paged {
			room = math.MaxInt
		}
		plan, err = p.join(ctx, last, room)
	} else {
		plan, err = p.plan(ctx, p.History.Step(), d.Pending.Calls)
	}
	if err != nil {
		return nil, err
	} else if plan.Size > 0 {
		return store.AwaitPlan(plan), nil
	}
	results := make([]agent.Result, len(plan.Groups))
	for i, g := range plan.Groups {
		results[i] = agent.Result{Call: g.Call, Text: g.Text, Failed: g.Failed, Partial: g.Partial}
	}
	return nil, p.History.Resolve(ctx, d.Pending.Room, results...)
}

type task struct {
	Worker   string   `json:"worker"`
	Task     string   `json:"task"`
	EachFile string   `json:"each_file"`
	EachRow  string   `json:"each_row"`
	ID       string   `json:"id"` // of the subtask that it follows up
	Fixes    []string `json:"fixes"`

	item *store.Item // that a follow-up goes on from
}

// plan makes one plan of all the delegations of a reply. A call that is at fault gets no
// subtask, but a result that says why.
func (p *Parent) plan(ctx context.Context, step int, calls []llm.Call) (*store.Plan, error) {
	tasks, faults, total := make([][]task, len(calls)), make([]error, len(calls)), 0
	for i, call := range calls {
		tasks[i], faults[i] = p.check(ctx, call)
		if faults[i] == nil && tasks[i][0].item != nil {
			var err error
			if *tasks[i][0].item, faults[i], err = p.continuation(ctx, tasks[i][0].ID); err != nil {
				return nil, err
			}
		}
		if faults[i] == nil {
			total += len(tasks[i])
		}
	}
	if ctx.Err() != nil { // which is no fault of the model's
		return nil, context.Cause(ctx)
	}
	refusal, err := p.admit(ctx, total)
	if err != nil {
		return nil, err
	}
	next := p.newPlan(ledger.Subtasks, step, 0)
	for i, call := range calls {
		if fault := errors.Join(faults[i], refusal); fault != nil {
			next.Begin(store.Group{Call: call.ID, Text: "error: " + fault.Error(), Failed: true})
			continue
		}
		for _, task := range tasks[i] {
			if err := p.addGroup(ctx, next, call.ID, task); err != nil {
				return nil, err
			}
		}
	}
	return next.Finish(ctx)
}

func (p *Parent) addGroup(ctx context.Context, plan *store.Planner, call string, task task) error {
	if task.item != nil {
		task.Worker, task.item.Task = task.item.Worker, task.Task
	}
	worker, _ := p.Job.Spec.Team.Agent(task.Worker)
	if plan.Choose = nil; len(task.Fixes) > 0 && worker.Isolate {
		plan.Choose = func(item *store.Item) bool {
			item.Fixes, item.Guided = task.Fixes, p.Item.Guided && slices.Equal(worker.Model, p.Agent.Model)
			return true
		}
	}
	if plan.Begin(store.Group{Call: call, Worker: task.Worker, Pool: worker.Pool}); task.item != nil {
		return plan.Add(ctx, *task.item)
	}
	return add(ctx, plan, p.items(ctx, task, func(message string) { plan.Group().Text += "[warning: " + message + "]" + gap }))
}

// check returns the tasks of a call, in any of its forms.
func (p *Parent) check(ctx context.Context, call llm.Call) ([]task, error) {
	var args struct {
		task
		Tasks []task `json:"tasks"`
	}
	if err := json.Unmarshal(call.Arguments, &args); err != nil {
		return nil, fmt.Errorf("bad arguments: %w", err)
	}
	me := p.Agent
	if call.Name == followUp && !slices.Contains(me.Workers, followUp) {
		if strings.TrimSpace(args.Task) == "" {
			return nil, errors.New("the task is missing")
		}
		return []task{{ID: args.ID, Task: args.Task, item: new(store.Item)}}, nil
	}
	if call.Name != delegate {
		args.Worker, args.Tasks = call.Name, nil
	}
	if len(args.Tasks) == 0 {
		args.Tasks = []task{args.task}
	}
	for _, task := range args.Tasks {
		switch {
		case strings.TrimSpace(task.Task) == "":
			return nil, errors.New(`a task is missing: write {"tasks": [{"worker": "NAME", "task": "what to do"}]}`)
		case !slices.Contains(me.Workers, task.Worker):
			return nil, fmt.Errorf("there is no worker %q: the workers are %s", task.Worker, strings.Join(me.Workers, ", "))
		case task.EachFile != "" && task.EachRow != "":
			return nil, errors.New("give each_file or each_row, not both")
		}
		if err := p.checkFixes(ctx, task); err != nil {
			return nil, err
		}
		// A bad row near the end must not leave half a group.
		for _, err := range p.items(ctx, task, nil) {
			if err != nil {
				return nil, err
			}
		}
	}
	return args.Tasks, nil
}

// checkFixes refuses the name of a test that there is not, which no worker could make pass.
func (p *Parent) checkFixes(ctx context.Context, t task) error {
	if len(t.Fixes) == 0 || !p.Job.Spec.Team.Workers[t.Worker].Isolate {
		return nil
	} else if t.EachFile+t.EachRow != "" {
		return errors.New("fixes is for one subtask, so it can't go with each_file or each_row")
	}
	tests, err := p.Tests(ctx)
	for _, name := range t.Fixes {
		if len(tests) > 0 && len(tests.Find(name)) == 0 {
			return fmt.Errorf("fixes has %.200q, and there is no such test. These fail:\n%s", name, report.List(tests.Red(), ledger.MaxNames))
		}
	}
	return err
}

const limitSubtasks = "subtasks"

// admit holds a plan to the job's limits. A refusal is for the model to read.
func (p *Parent) admit(ctx context.Context, subtasks int) (refusal, err error) {
	l, err := p.Job.Ledger()
	if subtasks == 0 || err != nil {
		return nil, err
	}
	if ledger.Depth(p.Seat.Run) >= l.Limits.Depth {
		p.Limit = "depth"
		return fmt.Errorf("nothing was delegated: limits.depth (%d) is reached, so do the work yourself", l.Limits.Depth), nil
	}
	_, err = p.Job.Update(ctx, func(l *ledger.Ledger) bool {
		refusal = l.Admit(p.Seat.Turn, subtasks)
		return true
	})
	if err != nil {
		return nil, err
	}
	if refusal != nil {
		p.Limit = limitSubtasks
	}
	return refusal, nil
}
