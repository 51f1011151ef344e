package guide

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
	"github.com/usho/usho/pkg/llm/internal/salvage"
)

// step is a task for a worker. The task comes first, so that the model picks the worker having written it.
type step struct {
	Task     string `json:"task"`
	Worker   string `json:"worker,omitempty"`
	EachFile string `json:"each_file,omitempty"`
	EachRow  string `json:"each_row,omitempty"`
}

// fansOut reports whether the step's task is a template for many items.
func (s step) fansOut() bool { return s.EachFile+s.EachRow != "" }

func isWorker(t llm.Tool) bool {
	return t.ShownIn == llm.CallsGuided && slices.Equal(parametersOf(t).required, []string{"task"})
}

// leads reports whether the agent's tools are all workers, or it has a plan for them already.
func (g *guide) leads() bool {
	shown := g.shown()
	return g.memo != nil && len(g.memo.Plan) > 0 ||
		len(shown) > 0 && !slices.ContainsFunc(shown, func(t llm.Tool) bool { return !isWorker(t) })
}

// delegate plans once, and then takes one step for each reply. A weak model cannot tell which
// steps depend on others, so each gets the results of all before it.
func (g *guide) delegate(ctx context.Context) (msg llm.Message, err error) {
	var plan []step
	if g.memo == nil {
		plan, msg, err = g.plan(ctx)
	} else {
		plan, err = g.handOver(ctx)
		plan = append(plan, g.memo.Plan...)
	}
	if err != nil || len(plan) == 0 {
		return msg, err
	}
	next, worker := plan[0], plan[0].Worker
	if known := g.facts(); known != "" && !next.fansOut() {
		next.Task += givenHeading + known
	}
	next.Worker = ""
	args, err := json.Marshal(next)
	return llm.Message{Calls: []llm.Call{{Name: worker, Arguments: args}}, State: memo{plan[1:]}.state()}, err
}

// whole gives the task in its own words to a worker that is asked to do all of it, as plan does.
func (g *guide) whole(calls []llm.Call) []llm.Call {
	if !g.weak || len(calls) != 1 || len(g.done)+len(g.earlier) > 0 {
		return calls
	}
	if tool, _ := salvage.Tool(g.req.Tools, calls[0].Name); isWorker(tool) && !(result{Call: calls[0]}).step().fansOut() {
		calls[0].Arguments, _ = json.Marshal(step{Task: g.task}) // strings always marshal
	}
	return calls
}

// handOver gives the latest step to a second worker, if the first found a number but made no use
// of the step's own: it looked up a price, say, and could not multiply it.
func (g *guide) handOver(ctx context.Context) ([]step, error) {
	if len(g.done) == 0 {
		return nil, nil
	}
	last := g.done[len(g.done)-1]
	task := last.step().Task
	second := slices.ContainsFunc(g.done[:len(g.done)-1], func(r result) bool { return r.step().Task == task })
	if second || last.step().fansOut() || len(last.text) > maxBrief || len(invented(task, last.text)) == 0 || len(invented(g.facts(), task)) == 0 {
		return nil, nil
	}
	others := slices.DeleteFunc(g.shown(), func(t llm.Tool) bool { return t.Name == last.Name || !isWorker(t) })
	if len(others) == 0 {
		return nil, nil
	}
	plan, _, err := g.steps(ctx, "", task, others)
	if err != nil && llm.FaultOf(err) != llm.FaultMalformed {
		return nil, err
	}
	if plan = g.staffed(plan); len(plan) == 0 {
		return nil, nil
	}
	g.note("handed a step on to %s: %s left its numbers unused", plan[0].Worker, last.Name)
	return []step{{Task: task, Worker: plan[0].Worker}}, nil
}

// step is what a delegation asked for.
func (r result) step() (s step) {
	_ = json.Unmarshal(r.Arguments, &s) // any other call has none
	s.Task, _, _ = strings.Cut(s.Task, givenHeading)
	return s
}

// staffed leaves out the steps that are for no worker.
func (g *guide) staffed(plan []step) []step {
	return slices.DeleteFunc(plan, func(s step) bool {
		_, known := salvage.Tool(g.req.Tools, s.Worker)
		return !known
	})
}

// plan returns the steps for workers, or else what the model replied in their place.
func (g *guide) plan(ctx context.Context) (plan []step, instead llm.Message, err error) {
	if plan, instead, err = g.steps(ctx, g.facts(), g.task, g.shown()); err != nil || len(plan) == 0 {
		return nil, instead, err
	}
	var work string
	for _, s := range plan {
		work = lines(work, s.Task, s.EachFile, s.EachRow)
	}
	if rest, sure := leftover(g.task, work); sure {
		g.note("planned a part that was left out: %s", shorten(rest))
		more, _, err := g.steps(ctx, g.facts(), rest, g.shown())
		if err != nil && llm.FaultOf(err) != llm.FaultMalformed {
			return nil, instead, err
		}
		plan = append(plan, slices.DeleteFunc(more, func(s step) bool { return slices.Contains(plan, s) })...)
	}
	if len(plan) == 1 && len(g.earlier) == 0 && !plan[0].fansOut() {
		plan[0].Task = g.task // a retelling could only lose something
	}
	return g.staffed(plan), instead, nil
}

// steps asks the model to split a task, and returns the steps that it did not make up.
func (g *guide) steps(ctx context.Context, known, task string, workers []llm.Tool) (plan []step, instead llm.Message, err error) {
	system, form, names := g.roster(workers)
	err = g.fill(ctx, system, []llm.Message{user(lines(lines(g.asides...), question(known, task)))}, form, func(reply llm.Message) (err error) {
		list, isForm := items(reply.Text, "steps")
		if plan = nil; isForm && len(reply.Calls) == 0 && json.Unmarshal(loose.Array(list), &plan) == nil &&
			!slices.ContainsFunc(plan, func(s step) bool { return !slices.Contains(names, s.Worker) }) {
			return nil
		}
		plan = nil
		instead, _, err = salvage.Message(llm.Request{Tools: g.req.Tools}, reply)
		if err == nil && len(instead.Calls) == 0 && (isForm || strings.Contains(reply.Text, `steps"`)) {
			instead, err = llm.Message{}, errors.New("it is not a whole list of steps for "+strings.Join(names, ", "))
		}
		return err
	})
	var kept []step
	source := g.source()
	for _, s := range plan {
		if !strings.Contains(source, s.EachRow) {
			s.EachRow = ""
		}
		switch {
		case slices.ContainsFunc(kept, func(k step) bool { return k.Task == s.Task && k.Worker == s.Worker }):
		case len(plan) > 1 && strings.HasSuffix(s.Task, ":"): // the heading of a list
		case len(kept) > 0 && len(invented(s.Task, source)) > 0 && !spelledNumber.MatchString(task):
			g.note("dropped the step %q: its numbers are not in the task", shorten(s.Task))
		default:
			kept = append(kept, s)
		}
	}
	return kept, instead, err
}

// roster is the prompt and the form for a plan, and the names that it may use.
func (g *guide) roster(workers []llm.Tool) (system string, form json.RawMessage, names []string) {
	system = lines(planPrompt, g.req.System, "Your workers:")
	if _, taken := salvage.Tool(workers, general); !taken {
		workers = append(workers, llm.Tool{Name: general, Description: generalDescription})
	}
	for _, w := range workers {
		system, names = lines(system, w.Name+": "+w.Description), append(names, w.Name)
	}
	properties := `"task":{"type":"string"},"worker":` + choice(names...)
	if parametersOf(workers[0]).properties.Get("each_file") != nil {
		system = lines(system, eachPrompt)
		properties += `,"each_file":{"type":"string"},"each_row":{"type":"string"}`
	}
	return system, g.list("steps", object(properties, "task", "worker")), names
}
