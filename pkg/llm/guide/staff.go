package guide

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
	"github.com/usho/usho/pkg/llm/internal/salvage"
)

// staff checks the worker of each step.
func (g *guide) staff(ctx context.Context, plan []step) (staffed []step, err error) {
	for _, s := range plan {
		if !s.fansOut() {
			if s, err = g.reassign(ctx, s, len(staffed) > 0 || g.facts()+g.past() != ""); err != nil {
				return nil, err
			}
		}
		w, _ := salvage.Tool(g.req.Tools, s.Worker)
		staffed = append(append(staffed, g.groundwork(s, w, staffed)...), s)
	}
	return staffed, nil
}

// reassign gets a second opinion on a step that has no word of its worker. A lookup that is out of
// place only fails, but a change or a sum always seems to work.
func (g *guide) reassign(ctx context.Context, s step, follows bool) (step, error) {
	asked := request(s.Task)
	words, workers := tokens(asked), g.workers()
	numbers := len(quantities(asked))
	sum := arithmetic.MatchString(asked) && (follows || numbers > 1)
	planned, known := salvage.Tool(g.req.Tools, s.Worker)
	if known && (g.claims(planned, words) || calculates(planned) && (sum || numbers > 1)) {
		return s, nil
	}
	if i := slices.IndexFunc(workers, calculates); i >= 0 && sum {
		return g.move(s, workers[i].Name), nil
	}
	rivals := slices.DeleteFunc(slices.Clone(workers), func(w llm.Tool) bool { return !g.claims(w, words) })
	if len(rivals) == 0 && !vocabulary(planned).holdsAny(words) {
		rivals = slices.DeleteFunc(fitting(workers, words), mayChange)
	}
	switch {
	case !known:
		planned = generalist
		if !slices.ContainsFunc(rivals, canLook) {
			rivals = slices.DeleteFunc(workers, func(w llm.Tool) bool { return !g.claims(w, words) && !canLook(w) })
		}
	case len(rivals) > 0, !isCalculator(planned) && canLook(planned) && vocabulary(planned).holdsAny(words):
	case isCalculator(planned) || mayChange(planned) && inquiry.MatchString(s.Task):
		rivals = append(slices.DeleteFunc(workers, func(w llm.Tool) bool { return w.Name == planned.Name }), generalist)
	}
	if len(rivals) == 0 {
		return s, nil
	}
	w, err := g.choose(ctx, s.Task, append(rivals, planned))
	if err != nil || w.Name == "" {
		return s, err
	}
	s.Guess = !known && canLook(w) && !isCalculator(w) && !g.claims(w, words)
	return g.move(s, w.Name), nil
}

func (g *guide) move(s step, worker string) step {
	if worker != s.Worker {
		g.note("gave the step %q to %s, not %s", shorten(s.Task), worker, s.Worker)
	}
	s.Worker = worker
	return s
}

// groundwork is the lookups that a step speaks of, and that must come first because a change
// can't be made again: "Mail Ana's manager" needs the manager.
func (g *guide) groundwork(s step, w llm.Tool, before []step) (first []step) {
	if s.Guess || s.fansOut() || !mayChange(w) || isCalculator(w) || canLook(w) && inquiry.MatchString(s.Task) {
		return nil
	}
	for _, other := range g.workers() {
		asked := slices.ContainsFunc(before, func(b step) bool { return b.Worker == other.Name })
		if other.Name != w.Name && !asked && canLook(other) && g.claims(other, tokens(request(s.Task))) {
			first = append(first, step{Task: s.Task, Worker: other.Name, Guess: true})
		}
	}
	return first
}

// choose asks which of some workers has the tool for a task. A weak model knows tools better than
// workers. If its reply is of no use, the worker has no name.
func (g *guide) choose(ctx context.Context, task string, among []llm.Tool) (chosen llm.Tool, err error) {
	if len(among) == 1 {
		return among[0], nil
	}
	system, owners := choosePrompt, map[string]llm.Tool{}
	var names []string
	for _, w := range append(g.workers(), generalist) { // all are listed, so that the prompt stays the same
		skills := w.Skills
		if len(skills) == 0 {
			skills = []llm.Tool{w}
		}
		for _, t := range skills {
			system = lines(system, outline(t))
			if _, taken := owners[t.Name]; !taken && slices.ContainsFunc(among, func(a llm.Tool) bool { return a.Name == w.Name }) {
				owners[t.Name], names = w, append(names, t.Name)
			}
		}
	}
	form := json.RawMessage(object(`"name":`+choice(names...), "name"))
	err = g.fill(ctx, system, []llm.Message{user(question("", task))}, form, func(reply llm.Message) error {
		name, _ := loose.AsString(member(reply.Text, "name"))
		chosen = owners[name]
		return nil
	})
	if llm.FaultOf(err) == llm.FaultMalformed {
		err = nil // it was only a second opinion
	}
	return chosen, err
}
