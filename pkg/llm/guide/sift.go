package guide

import (
	"maps"
	"slices"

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

// repeats reports whether a call was made already. After a change it may be made again, unless
// it is a change itself, and was confirmed in brief: tests may run twice, but no mail is sent twice.
func (g *guide) repeats(call llm.Call) bool {
	stale := false
	for _, r := range slices.Backward(g.done) {
		if salvage.Same(r.Call, call) {
			return !stale || g.changed(r) && r.brief()
		}
		stale = stale || g.changed(r)
	}
	return false
}

// doubt says why a call looks made up, if it does. Before are the calls ahead of it in its reply.
func (g *guide) doubt(call llm.Call, before []llm.Call) string {
	tool, known := salvage.Tool(g.req.Tools, call.Name)
	if !g.weak || !known {
		return ""
	}
	source := lines(g.source(), string(tool.Parameters))
	numbers := operands(call, tool)
	unknown := invented(numbers, source)
	switch follows := len(before)+len(g.done) > 0; {
	case len(unknown) == 0 || spelledNumber.MatchString(g.task):
	case follows || len(tokens(g.task).numbers()) == 0 && !tokens(g.task).holdsAny(tokens(lines(values(call.Arguments)...))):
		return "its numbers are in neither the task nor a result"
	}
	if n := len(before); n > 0 && len(tokens(numbers)) > 1 && maps.Equal(tokens(numbers), tokens(operands(before[n-1], tool))) &&
		len(invented(g.task, numbers)) > 0 {
		return "it has the numbers of the call before it, and the task has others"
	}
	fresh := tokens(lines(values(call.Arguments)...)).without(tokens(g.work()))
	again := slices.ContainsFunc(g.done, func(r result) bool { return r.Name == call.Name && g.changed(r) && r.brief() })
	if again && !tokens(source).holdsAny(fresh) {
		return "it makes a change again, with nothing new from the task or a result"
	}
	settled := len(g.done) > 0 && !slices.ContainsFunc(g.done, func(r result) bool { return r.failed || !r.brief() })
	if settled && len(fresh) == 0 && !tokens(g.req.System+" "+g.task).holdsAny(tokens(tool.Name+" "+tool.Description)) {
		return "it has nothing new, and the task has no word of that tool"
	}
	return ""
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
