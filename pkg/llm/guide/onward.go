package guide

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/salvage"
)

// round is a request for calls.
type round struct {
	turns   []llm.Message
	allowed []llm.Tool
	// request is the part of the task that surely needs a call, if any does.
	request string
}

// nextRound says what to ask for. It allows no tool where there is no reason for another call:
// asked without one, a weak model invents work.
func (g *guide) nextRound() round {
	open := round{turns: g.rounds(), allowed: g.shown()}
	if len(g.done) == 0 {
		open.request = g.task
	}
	if !g.weak || len(g.done) == 0 {
		return open
	}
	afresh := func(part string) []llm.Message {
		return []llm.Message{user(question(lines(g.facts(), highlights(facts(g.done), part)), part))}
	}
	first := g.done[0].round == g.done[len(g.done)-1].round
	if tool, ok := g.misreferred(); ok && first {
		g.note("asked again, with only the known values to choose from: %s", shorten(g.done[0].fact()))
		return round{turns: []llm.Message{user(question(g.given, g.task))}, allowed: []llm.Tool{tool}}
	}
	if detour := g.detour(); len(detour) > 0 {
		g.note("asked for %s, as %s found nothing", detour[0].Name, g.done[0].Name)
		return round{turns: []llm.Message{user(question(g.given, g.task))}, allowed: detour}
	}
	if tool, ok := g.afterDetour(); ok {
		g.note("asked for %s again, with what has been found since", tool.Name)
		return round{turns: []llm.Message{user(question(lines(g.given, facts(g.done[len(g.done)-1:])), g.task))}, allowed: []llm.Tool{tool}}
	}
	rest, sure := g.leftBy(g.done)
	latest := slices.IndexFunc(g.done, func(r result) bool { return r.round == g.done[len(g.done)-1].round })
	before, _ := g.leftBy(g.done[:latest])
	stuck := !first && rest == before // asked again for the same part, it would make up calls until its steps ran out
	switch {
	case g.guessed || g.flails():
		return round{}
	case sure && first:
		g.note("asked for a part that was left out: %s", shorten(rest))
		return round{afresh(rest), open.allowed, rest}
	case rest != "" && !stuck || g.unsettled():
		return open
	}
	return round{turns: afresh(g.task), allowed: slices.DeleteFunc(open.allowed, func(t llm.Tool) bool { return !g.due(t) })}
}

// leftBy is the parts of the task that some calls leave out.
func (g *guide) leftBy(calls []result) (clauses string, sure bool) {
	return leftover(request(g.task), lines(g.work(calls), g.usedElsewhere()))
}

// detour is the other lookups that the task has words of, when all lookups so far have failed.
// Left to itself, a weak model tries the same tool again.
func (g *guide) detour() []llm.Tool {
	words := tokens(g.task)
	for _, r := range g.done {
		tool, _ := salvage.Tool(g.req.Tools, r.Name)
		if !r.failed || !r.brief() || r.Name != g.done[0].Name || !looksUp(tool) || unrepeatable.MatchString(r.text) {
			return nil
		}
		words = words.without(vocabulary(tool))
	}
	return slices.DeleteFunc(g.shown(), func(t llm.Tool) bool { return !looksUp(t) || isCalculator(t) || !vocabulary(t).holdsAny(words) })
}

// afterDetour is the lookup that failed at first, held to the values that another has just found.
func (g *guide) afterDetour() (llm.Tool, bool) {
	first, last := g.done[0], g.done[len(g.done)-1]
	tool, _ := salvage.Tool(g.req.Tools, first.Name)
	if last.failed || last.Name == first.Name || last.round == first.round || !looksUp(tool) || len(parametersOf(tool).required) != 1 ||
		unrepeatable.MatchString(first.text) || slices.ContainsFunc(g.done[:len(g.done)-1], func(r result) bool { return !r.failed }) {
		return tool, false
	}
	return pinValues(tool, last.fact(), lines(values(first.Arguments)...))
}

var numberType = regexp.MustCompile(`"(?:number|integer)"`)

// usedElsewhere is the values of a step that are for other workers: the arguments of earlier
// steps' calls, and its numbers if no tool here takes any.
func (g *guide) usedElsewhere() (text string) {
	takesNumbers := slices.ContainsFunc(g.shown(), func(t llm.Tool) bool { return numberType.Match(t.Parameters) })
	if g.req.Subtask && !takesNumbers && len(quantities(g.work(g.done))) == 0 {
		text = lines(slices.Collect(maps.Keys(quantities(g.task)))...)
	}
	for _, f := range findings(g.given) {
		text = lines(text, f.arguments)
	}
	return text
}

// flails reports whether two rounds of calls have brought only short errors.
func (g *guide) flails() bool {
	return g.done[0].round != g.done[len(g.done)-1].round && !slices.ContainsFunc(g.done, func(r result) bool {
		return !r.failed || !r.brief()
	})
}

// unsettled reports whether a result calls for more: it is a failure, or too long to be the answer.
func (g *guide) unsettled() bool {
	changed := slices.ContainsFunc(g.done, g.changed)
	return slices.ContainsFunc(g.done, func(r result) bool {
		long := !r.brief() && (len(r.text) > maxBrief || !changed)
		return r.failed && r.round == g.done[len(g.done)-1].round || long && (!changed || !g.isCheck(r.Name))
	})
}

// due reports whether there is a sign that the task needs a tool that it has not used.
func (g *guide) due(t llm.Tool) bool {
	if slices.ContainsFunc(g.done, func(r result) bool { return r.Name == t.Name }) || g.isCheck(t.Name) && slices.ContainsFunc(g.done, g.changed) {
		return false
	}
	unmet := g.unmet(g.done)
	switch {
	case g.names(t.Name) || vocabulary(t).holdsAny(unmet):
		return true
	case !isEnglish(g.task):
		return !slices.ContainsFunc(g.done, g.changed)
	}
	return len(unmet) > 1 && (looksUp(t) || !inquiry.MatchString(g.task))
}

// unmet is the words of the task that neither some calls nor their results account for.
func (g *guide) unmet(calls []result) bag {
	return tokens(g.task).without(tokens(lines(g.work(calls), facts(calls)))).without(vagueWords)
}

// work is the text of some calls, and of what their tools are for.
func (g *guide) work(calls []result) string {
	var parts []string
	for _, r := range calls {
		tool, _ := salvage.Tool(g.req.Tools, r.Name)
		parts = append(append(parts, spaced(r.Name), tool.Description), values(r.Arguments)...)
	}
	return lines(parts...)
}

// names reports whether the instructions or the task name a tool.
func (g *guide) names(tool string) bool { return strings.Contains(g.req.System+"\n"+g.task, tool) }

// isCheck reports whether a tool only reads, needs no arguments and is asked for by name.
func (g *guide) isCheck(name string) bool {
	tool, _ := salvage.Tool(g.req.Tools, name)
	return tool.ReadOnly && len(parametersOf(tool).required) == 0 && g.names(name)
}

// checkUp makes the checks that are due after a change, which a weak model forgets.
func (g *guide) checkUp() (msg llm.Message) {
	if !g.weak || !slices.ContainsFunc(g.done, g.changed) {
		return msg
	}
	for _, t := range g.req.Tools {
		if call := (llm.Call{Name: t.Name, Arguments: []byte("{}")}); g.isCheck(t.Name) && !g.repeats(call) {
			g.note("called %s, as the instructions ask", t.Name)
			msg.Calls = append(msg.Calls, call)
		}
	}
	return msg
}
