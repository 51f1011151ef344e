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
	// Guess says that the worker may not be the right one, and so must change nothing.
	Guess bool `json:"guess,omitempty"`
}

// fansOut reports whether the step's task is a template for many items.
func (s step) fansOut() bool { return s.EachFile+s.EachRow != "" }

// leads reports whether the agent's tools are all workers, or it has a plan for them already.
func (g *guide) leads() bool {
	shown := g.shown()
	return g.memo != nil && len(g.memo.Plan) > 0 ||
		len(shown) > 0 && !slices.ContainsFunc(shown, func(t llm.Tool) bool { return !isWorker(t) })
}

// delegate plans once, and then takes one step for each reply. A weak model cannot tell which
// steps depend on others, so each gets the results of all before it.
func (g *guide) delegate(ctx context.Context, tried attempts) (msg llm.Message, err error) {
	var plan []step
	var own []string
	if g.memo == nil {
		plan, msg, err = g.plan(ctx)
		plan = slices.DeleteFunc(plan, func(s step) bool {
			_, known := salvage.Tool(g.req.Tools, s.Worker)
			if !known {
				own = append(own, s.Task)
			}
			return !known
		})
	} else if g.memo.Step {
		var first step
		plan, own = g.memo.Plan, g.memo.Own
		if first, err = g.followUp(ctx, tried, plan); first.Worker != "" {
			plan = append([]step{first}, plan...)
		}
	}
	if err != nil || len(plan) == 0 {
		return msg, err
	}
	next := plan[0]
	task := next.Task
	if next.Guess {
		task += lookOnly
	}
	useful := tried.standing().where(func(a attempt) bool { return a.good || a.Task != next.Task })
	if known := lines(g.given, facts(useful.results()), useful.highlights(next.Task)); known != "" && !next.fansOut() {
		task += givenHeading + known
	}
	args, err := json.Marshal(step{Task: task, EachFile: next.EachFile, EachRow: next.EachRow})
	return llm.Message{Calls: []llm.Call{{Name: next.Worker, Arguments: args}}, State: memo{Plan: plan[1:], Own: own, Step: true}.state()}, err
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

// step is what a delegation asked for.
func (r result) step() (s step) {
	_ = json.Unmarshal(r.Arguments, &s) // any other call has none
	s.Task, _, _ = strings.Cut(s.Task, givenHeading)
	s.Task, s.Guess = strings.CutSuffix(s.Task, lookOnly)
	return s
}

// plan returns the steps for workers, or else what the model replied in their place.
func (g *guide) plan(ctx context.Context) (plan []step, instead llm.Message, err error) {
	if plan, instead, err = g.steps(ctx, g.task); err != nil || len(plan) == 0 {
		return nil, instead, err
	}
	if plan, err = g.mend(ctx, plan); err != nil {
		return nil, instead, err
	}
	plan, err = g.staff(ctx, plan)
	return plan, instead, err
}

// steps asks the model to split a task, and returns the steps that it did not make up.
func (g *guide) steps(ctx context.Context, task string) (plan []step, instead llm.Message, err error) {
	system, form, names := g.roster(g.shown())
	err = g.fill(ctx, system, []llm.Message{user(lines(lines(g.asides...), question(g.facts(), task)))}, form, func(reply llm.Message) (err error) {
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
		if s.Guess = false; !strings.Contains(source, s.EachRow) {
			s.EachRow = ""
		}
		switch {
		case slices.Contains(kept, s):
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
	if _, taken := salvage.Tool(workers, generalist.Name); !taken {
		workers = append(workers, generalist)
	}
	for _, w := range workers {
		system, names = lines(system, w.Name+": "+w.Description), append(names, w.Name)
		if isWorker(w) && len(w.Skills) > 0 {
			var skills []string
			for _, t := range w.Skills {
				skills = append(skills, t.Name)
			}
			system += " (" + shorten(strings.Join(skills, ", ")) + ")"
		}
	}
	properties := `"task":{"type":"string"},"worker":` + choice(names...)
	if parametersOf(workers[0]).properties.Get("each_file") != nil {
		system = lines(system, eachPrompt)
		properties += `,"each_file":{"type":"string"},"each_row":{"type":"string"}`
	}
	return system, g.list("steps", object(properties, "task", "worker")), names
}
