package guide

import (
	"context"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/salvage"
)

// A weak model's plan often has one step where two are needed, or the wrong worker. So a step
// goes from worker to worker until its words and numbers are accounted for.

// maxAttempts is for one step.
const maxAttempts = 4

// attempt is one worker's go at a step.
type attempt struct {
	result
	step
	// good says that it found something, and by a value that it was given.
	good bool
	// idle says that it failed on values that it made up, for a step with no word of that worker.
	idle bool
}

type attempts []attempt

func (g *guide) attempts() (list attempts) {
	var found string
	for _, r := range g.done {
		a := attempt{result: r, step: r.step()}
		a.Worker = r.Name
		source := lines(a.Task, g.req.System, g.task, g.given, g.past(), found)
		w, _ := salvage.Tool(g.req.Tools, r.Name)
		claimed := g.claims(w, tokens(a.Task)) || calculates(w)
		if a.Guess && !claimed {
			source = a.Task // or any earlier result would do to look up
		}
		a.good = !r.failed && slices.ContainsFunc(findings(r.fact()), func(f finding) bool {
			evades := strings.Contains(found, f.whole) && !tokens(found).holdsAll(namesIn(a.Task))
			return !f.failed() && !evades && grounded(f.arguments, source)
		})
		a.idle = !claimed && a.onlyFailed() && !slices.ContainsFunc(findings(r.fact()), func(f finding) bool {
			return f.tool != "" && grounded(f.arguments, source)
		})
		if list = append(list, a); a.good {
			found = lines(found, r.fact())
		}
	}
	return list
}

func (list attempts) where(holds func(attempt) bool) attempts {
	return slices.DeleteFunc(slices.Clone(list), func(a attempt) bool { return !holds(a) })
}

func (list attempts) on(task string) attempts {
	return list.where(func(a attempt) bool { return a.Task == task })
}
func (list attempts) by(worker string) attempts {
	return list.where(func(a attempt) bool { return a.Worker == worker })
}
func (list attempts) good() attempts    { return list.where(func(a attempt) bool { return a.good }) }
func (list attempts) guesses() attempts { return list.where(func(a attempt) bool { return a.Guess }) }

// standing leaves out the guesses that found nothing, and the failures that were made good or made again.
func (list attempts) standing() (kept attempts) {
	for i, a := range list {
		if later := list[i+1:].on(a.Task); a.good || !a.Guess && !a.idle && len(later.good()) == 0 {
			kept = append(kept, a)
		}
	}
	return kept
}

// unanswered are the steps that came to nothing.
func (list attempts) unanswered() (tasks []string) {
	for _, a := range list {
		if len(list.standing().on(a.Task)) == 0 && !slices.Contains(tasks, a.Task) {
			tasks = append(tasks, a.Task)
		}
	}
	return tasks
}

func (list attempts) results() (results []result) {
	for _, a := range list {
		results = append(results, a.result)
	}
	return results
}

// highlights are the fields that each step asked about, or that the next one does.
func (list attempts) highlights(next string) (text string) {
	for _, a := range list {
		text = lines(text, highlights(a.fact(), a.Task+" "+next))
	}
	return distinct(text)
}

// followUp returns the step that must come before the rest of the plan, if any.
func (g *guide) followUp(ctx context.Context, all attempts, rest []step) (step, error) {
	if len(all) == 0 {
		return step{}, nil
	}
	last := all[len(all)-1]
	tried := all.on(last.Task)
	if last.fansOut() || len(rest) > 0 && rest[0].Task == last.Task {
		return step{}, nil
	}
	if len(tried) < maxAttempts {
		if s := g.again(tried); s.Worker != "" {
			return s, nil
		}
		if s := g.handOn(last.Task, all, tried, rest); s.Worker != "" {
			return s, nil
		}
		if s, err := g.guess(ctx, tried); s.Worker != "" || err != nil {
			return s, err
		}
	}
	// The plan may have lost words of the task. But after a summary, steps that were taken look lost too.
	if len(rest)+len(g.asides) == 0 && len(all.on(g.task)) < maxAttempts {
		return g.handOn(g.task, all, all, nil), nil
	}
	return step{}, nil
}

// again goes back to a worker that lacked what another has since found.
func (g *guide) again(tried attempts) step {
	words := tokens(tried[0].Task)
	unclaimed := !slices.ContainsFunc(g.workers(), func(w llm.Tool) bool { return g.claims(w, words) })
	for i, a := range tried {
		w, _ := salvage.Tool(g.req.Tools, a.Worker)
		changed := !a.Guess && mayChange(w) && !a.onlyFailed()
		if a.good || changed || len(tried.by(a.Worker)) > 1 || len(tried[i+1:].good()) == 0 {
			continue
		}
		if sure := g.claims(w, words) || calculates(w); sure || unclaimed && !a.Guess && canLook(w) {
			g.note("asked %s again, with what %s found", a.Worker, tried[len(tried)-1].Worker)
			return step{Task: a.Task, Worker: a.Worker, Guess: a.Guess || !sure}
		}
	}
	return step{}
}

// onlyFailed reports whether each of the worker's calls is known to have failed.
func (a attempt) onlyFailed() bool {
	return !a.failed && !unrepeatable.MatchString(a.text) && !slices.ContainsFunc(findings(a.fact()), func(f finding) bool { return !f.failed() })
}

// handOn finds a worker for the words or numbers of a task that neither the results nor the rest
// of the plan account for. Tried are the attempts at that task.
func (g *guide) handOn(task string, all, tried attempts, rest []step) step {
	asked := request(task)
	work, unmet := facts(all.standing().results()), tokens(asked)
	for _, s := range rest {
		work = lines(work, s.Task)
	}
	var open []llm.Tool
	for _, w := range g.workers() {
		planned := slices.ContainsFunc(rest, func(s step) bool { return s.Worker == w.Name })
		if planned || len(all.by(w.Name).good()) > 0 {
			unmet = unmet.without(vocabulary(w))
		}
		if len(tried.by(w.Name)) == 0 {
			open = append(open, w)
		}
	}
	unmet = unmet.without(tokens(facts(all.good().results())))
	for _, w := range open {
		if ordered := orders(w, asked, unmet); g.claims(w, unmet) && (ordered || canLook(w)) {
			g.note("handed a step on to %s: it has words that only that worker knows", w.Name)
			return step{Task: task, Worker: w.Name, Guess: !ordered}
		}
	}
	var found string
	for _, a := range tried.good() {
		for _, f := range findings(a.fact()) {
			if len(f.text) <= maxRecord && !f.failed() {
				found = lines(found, f.text)
			}
		}
	}
	i := slices.IndexFunc(open, calculates)
	if i < 0 || len(invented(unnamed(found), unnamed(task))) == 0 {
		return step{}
	}
	planned := slices.ContainsFunc(rest, func(s step) bool { return s.Worker == open[i].Name })
	if len(invented(unnamed(asked), unnamed(work))) == 0 && (planned || !arithmetic.MatchString(asked) || len(quantities(task+" "+found)) < 2) {
		return step{}
	}
	g.note("handed a step on to %s: its numbers have not been worked out", open[i].Name)
	return step{Task: task, Worker: open[i].Name, Guess: canLook(open[i])}
}

// guess asks another worker to look, when a step's own found nothing.
func (g *guide) guess(ctx context.Context, tried attempts) (step, error) {
	others := slices.DeleteFunc(g.workers(), func(w llm.Tool) bool { return !canLook(w) || isCalculator(w) || len(tried.by(w.Name)) > 0 })
	if len(tried.good()) > 0 || len(tried.guesses()) == len(tried) || len(others) == 0 || unrepeatable.MatchString(tried[0].text) {
		return step{}, nil
	}
	if fit := fitting(others, tokens(tried[0].Task)); len(fit) > 0 {
		others = fit
	}
	if tried[0].idle {
		others = append(others, generalist)
	}
	w, err := g.choose(ctx, tried[0].Task, others)
	if !isWorker(w) {
		return step{}, err
	}
	g.note("handed a step on to %s: %s found nothing", w.Name, tried[0].Worker)
	return step{Task: tried[0].Task, Worker: w.Name, Guess: true}, err
}
