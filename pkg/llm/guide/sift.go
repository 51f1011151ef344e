package guide

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
	"github.com/usho/usho/pkg/llm/internal/salvage"
)

// sift drops the calls that repeat others and, from a weak model, those that it made up.
func (g *guide) sift(calls []llm.Call) (kept []llm.Call) {
	for _, call := range calls {
		if slices.ContainsFunc(kept, func(c llm.Call) bool { return salvage.Same(c, call) }) || g.repeats(call) {
			continue
		}
		if why := g.doubt(call, kept); why != "" {
			g.note("dropped a call to %s(%s): %s", call.Name, shorten(compact(call.Arguments)), why)
			g.dropped = true
			continue
		}
		kept = append(kept, call)
	}
	return kept
}

// changed reports whether a call changed something. A delegation may have.
func (g *guide) changed(r result) bool {
	tool, _ := salvage.Tool(g.req.Tools, r.Name)
	return !r.failed && !tool.ReadOnly
}

// final reports whether a call made a change that must not be made again: tests may run twice,
// but no mail is sent twice.
func (g *guide) final(r result) bool {
	tool, _ := salvage.Tool(g.req.Tools, r.Name)
	return g.changed(r) && (r.brief() || !looksUp(tool) && !runnerName.MatchString(spaced(r.Name)))
}

// repeats reports whether a call was made already. After a change it may be made again, unless it is final.
func (g *guide) repeats(call llm.Call) bool {
	stale := false
	for _, r := range slices.Backward(g.done) {
		if salvage.Same(r.Call, call) {
			return !stale || g.final(r)
		}
		stale = stale || g.changed(r)
	}
	return false
}

// doubt says why a call looks made up, if it does. Before are the calls ahead of it in its reply.
func (g *guide) doubt(call llm.Call, before []llm.Call) string {
	tool, known := salvage.Tool(g.req.Tools, call.Name)
	switch {
	case known && g.guessed && !looksUp(tool):
		return "the task is only to look something up"
	case !g.weak || !known:
		return ""
	case !looksUp(tool) && slices.ContainsFunc(g.done, func(r result) bool { return r.forbids(call) }):
		return "one like it was refused, or may have taken effect"
	case g.madeEarlier(call, tool):
		return "an earlier step made that change"
	}
	if inner, ok := g.nested(call); ok {
		return "it has a call to " + inner.Name + " in place of a value"
	}
	if arguments := tokens(lines(values(call.Arguments)...)); exampleNames.holdsAny(arguments.without(tokens(g.source()))) && !tokens(g.source()).holdsAny(arguments) {
		return "it is from the prompt's examples"
	}
	return cmp.Or(g.doubtNumbers(call, tool, before), g.doubtFit(call, tool), g.doubtNeed(call, tool, before))
}

// madeEarlier reports whether a change is among the results that came with the task, where a weak model copies it from.
func (g *guide) madeEarlier(call llm.Call, tool llm.Tool) bool {
	arguments := strings.Join(values(call.Arguments), ", ") // whole: a result that was shortened may be of another change
	return !looksUp(tool) && !runnerName.MatchString(spaced(tool.Name)) && slices.ContainsFunc(findings(g.given), func(f finding) bool {
		return f.tool == tool.Name && strings.EqualFold(f.arguments, arguments) && (!f.failed() || unrepeatable.MatchString(f.text))
	})
}

// forbids reports whether a call would try a failure again that must stand. A weak model rewords
// its calls, so only their first values are compared.
func (r result) forbids(call llm.Call) bool {
	first := func(c llm.Call) string { return append(values(c.Arguments), "")[0] }
	return r.failed && len(r.text) <= maxRecord && unrepeatable.MatchString(r.text) && r.Name == call.Name && strings.EqualFold(first(r.Call), first(call))
}

func (g *guide) doubtNumbers(call llm.Call, tool llm.Tool, before []llm.Call) string {
	numbers, asked := operands(call, tool), tokens(g.task)
	if words := tokens(lines(values(call.Arguments)...)).without(bag{"1": true}); numbers == "1" && asked.holdsAny(words) {
		return "" // as for "a hinge"
	}
	switch follows := len(before)+len(g.done) > 0; {
	case len(invented(numbers, lines(g.source(), requiredSchemas(tool)))) == 0 || spelledNumber.MatchString(g.task):
	case follows || len(asked.numbers()) == 0 && !asked.holdsAny(tokens(lines(values(call.Arguments)...))):
		return "its numbers are in neither the task nor a result"
	}
	if n := len(before); n > 0 && len(tokens(numbers)) > 1 && maps.Equal(tokens(numbers), tokens(operands(before[n-1], tool))) &&
		len(invented(g.task, numbers)) > 0 {
		return "it has the numbers of the call before it, and the task has others"
	}
	return ""
}

// doubtFit is for a first call that nothing points to. A weak model calls whatever tool it has.
func (g *guide) doubtFit(call llm.Call, tool llm.Tool) string {
	said := lines(g.task, g.past())
	if g.req.Subtask || len(g.done) > 0 || isWorker(tool) || g.names(tool.Name) || !isEnglish(g.task) ||
		vocabulary(tool).holdsAny(tokens(said)) || calculates(tool) {
		return ""
	}
	if g.missed {
		return "the task has no word of that tool, and the model first reached for another"
	}
	args, _ := loose.AsObject(call.Arguments)
	for _, name := range parametersOf(tool).required {
		if !grounded(lines(values(args.Get(name))...), lines(g.source(), requiredSchemas(tool))) {
			return "the task has no word of that tool, nor its " + name
		}
	}
	return ""
}

// doubtNeed is for a call that follows others, and adds nothing to them.
func (g *guide) doubtNeed(call llm.Call, tool llm.Tool, before []llm.Call) string {
	made := slices.Clone(g.done)
	for _, c := range before {
		made = append(made, result{Call: c})
	}
	arguments := tokens(lines(values(call.Arguments)...))
	again := slices.ContainsFunc(g.done, func(r result) bool { return r.Name == call.Name && g.final(r) })
	if again && !tokens(g.source()).holdsAny(arguments.without(tokens(g.work(g.done)))) {
		return "it makes a change again, with nothing new from the task or a result"
	}
	work := tokens(g.work(made))
	settled := len(made) > 0 && !slices.ContainsFunc(made, func(r result) bool { return r.failed || !r.brief() })
	own := tokens(spaced(tool.Name) + " " + tool.Description)
	repeated := slices.ContainsFunc(made, func(r result) bool { return r.Name == call.Name })
	if !repeated {
		own = own.without(work)
	}
	if len(g.done) == 0 && (repeated || looksUp(tool)) {
		return ""
	}
	unasked := !looksUp(tool) && (onlyAsks(g.task) || len(g.done) > 0 && !g.unmet(made).holdsAny(arguments))
	idle := work.holdsAll(arguments) || !repeated && unasked
	if settled && idle && !g.names(tool.Name) && !tokens(g.task).holdsAny(own) {
		return "it has nothing new, and the task has no word of that tool"
	}
	return ""
}

// requiredSchemas is where a tool may suggest values for the arguments that it needs.
func requiredSchemas(tool llm.Tool) (text string) {
	p := parametersOf(tool)
	for _, name := range p.required {
		text = lines(text, string(p.properties.Get(name)))
	}
	return text
}

// operands are the required arguments that are numbers.
func operands(call llm.Call, tool llm.Tool) string {
	args, _ := loose.AsObject(call.Arguments)
	var numbers []string
	for _, name := range parametersOf(tool).required {
		if value := string(args.Get(name)); value != "" && (isNumber(value) || value[0] == '-') {
			numbers = append(numbers, value)
		}
	}
	return lines(numbers...)
}
