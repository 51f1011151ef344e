package guide

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm/internal/loose"
)

// A weak model often plans one step where two are needed. Two exact signs show it: a step lacks
// a value, or a number of the task is never used. A step that is added only ever reads.

// maxAdded is how often one plan may be added to.
const maxAdded = 2

// revise returns the steps still to take, given what came of the latest.
func (g *guide) revise(ctx context.Context, m memo) (_ memo, err error) {
	if len(g.done) == 0 {
		return m, nil
	}
	last := g.done[len(g.done)-1]
	tried := g.attempts(last.step())
	var added []step
	switch {
	case last.foundNothing() && len(m.Plan) > 0 && m.Plan[0] == tried[0].step() && !tried[0].heldBack():
		m.Plan = m.Plan[1:] // with nothing new, it would fail again
	case m.Added >= maxAdded || last.step().Tool == "" || !allShort(g.done):
	case last.foundNothing() && len(tried) == 1:
		added, err = g.findValue(ctx, last)
	case !last.foundNothing() && len(m.Plan)+len(g.asides) == 0 && (m.Added == 0 || len(tried) > 2 || last.step().Task != g.task):
		added, err = g.useNumber(ctx)
	}
	if len(added) > 0 {
		m.Plan, m.Added = append(added, m.Plan...), m.Added+1
	}
	return m, err
}

// attempts is the results of the steps that had the same task as s.
func (g *guide) attempts(s step) []result {
	return filter(g.done, func(r result) bool { return r.step().Task == s.Task })
}

// heldBack reports whether a step made no call, because the call had a number from nowhere.
func (r result) heldBack() bool { return strings.HasSuffix(r.text, noSource) }

// findValue looks up what a failed step may have lacked, and then takes that step again. A change
// is tried again only if it never ran.
func (g *guide) findValue(ctx context.Context, failed result) ([]step, error) {
	s, options := failed.step(), g.options()
	i := slices.IndexFunc(options, func(o option) bool { return o.Name == s.Tool })
	if i < 0 || failed.failed || !options[i].ReadOnly && !failed.heldBack() {
		return nil, nil
	}
	ask := question("", s.Task)
	if required := parametersOf(options[i].Tool).required; len(required) == 1 {
		ask = lines(ask, fmt.Sprintf(whichFinds, required[0]))
	}
	others := filter(g.lookups(), func(o option) bool { return o.Name != s.Tool && numbersTaken(o) < 2 })
	added, err := g.addStep(ctx, s.Task, ask, others)
	if len(added) > 0 || failed.heldBack() {
		added = append(added, s)
	}
	return added, err
}

// useNumber adds a step for a number of the task that no call has used, once there is another to combine it with.
func (g *guide) useNumber(ctx context.Context) ([]step, error) {
	found := facts(g.standing())
	if len(unused(g.task, found)) == 0 || len(unused(found, g.task)) == 0 {
		return nil, nil
	}
	return g.addStep(ctx, g.task, question(found, g.task), filter(g.lookups(), func(o option) bool { return numbersTaken(o) >= 2 }))
}

// numbersTaken counts a tool's numeric parameters. One that takes two combines them, as a calculator does.
func numbersTaken(o option) int {
	return len(filter(parametersOf(o.Tool).properties, func(m loose.Member) bool {
		kind, _ := describe(m.Value)
		return kind == "number" || kind == "integer"
	}))
}

// addStep has the model choose one more step for a task.
func (g *guide) addStep(ctx context.Context, task, question string, among []option) ([]step, error) {
	name, err := g.choose(ctx, question, among)
	i := slices.Index(namesOf(among), name)
	if err != nil || i < 0 {
		return nil, err
	}
	g.note("added a step for %s to the plan", name)
	return []step{among[i].step(task)}, nil
}

// step is what a delegation asked for.
func (r result) step() (s step) {
	_ = json.Unmarshal(r.Arguments, &s) // any other call has none
	a := parseAssignment(s.Task)
	s.Task, s.Tool, s.Worker = a.task, a.tool, r.Name
	return s
}

// foundNothing reports whether a result is a failure, or a worker's list of failures.
func (r result) foundNothing() bool {
	return r.failed || !slices.ContainsFunc(strings.Split(r.fact(), "\n"), func(line string) bool { return !strings.Contains(line, "): error: ") })
}

// standing is the results, less the failures that no longer matter: those of a call or a step that
// later worked, and those of a lookup that was only added to help another.
func (g *guide) standing() (kept []result) {
	for i, r := range g.done {
		s := r.step()
		again := slices.ContainsFunc(g.done[i+1:], func(later result) bool { return later.round != r.round && later.step() == s && !later.foundNothing() })
		helper := s.Tool != "" && g.attempts(s)[0].step() != s
		if !r.foundNothing() || r.final() || !again && !helper {
			kept = append(kept, r)
		}
	}
	return kept
}
