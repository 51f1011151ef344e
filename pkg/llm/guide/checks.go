package guide

import (
	"context"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
	"github.com/usho/usho/pkg/llm/internal/salvage"
)

// keep drops the calls that repeat others and, from a weak model, those that it made up.
func (g *guide) keep(ctx context.Context, calls []llm.Call, allowed []llm.Tool) (kept []llm.Call, err error) {
	for i, call := range calls {
		if g.repeats(call) || slices.ContainsFunc(kept, func(c llm.Call) bool { return salvage.Same(c, call) }) {
			continue
		}
		var why string
		tool, known := salvage.Tool(g.req.Tools, call.Name)
		_, isAllowed := salvage.Tool(allowed, call.Name)
		switch {
		case !g.weak || !known:
		case !isAllowed && tool.ShownIn != llm.CallsNative: // where no schema held the model
			why = "that tool is not for this step"
		case i == 0 && len(g.done) == 0: // it was sent back already if it had a fault
		case g.fault(call) != "":
			why = g.fault(call)
		case g.settled():
			if why, err = g.needless(ctx, call, tool); err != nil {
				return nil, err
			}
		}
		if why != "" {
			g.note("dropped the call %s%s", label(call), why)
		} else {
			kept = append(kept, call)
		}
	}
	return kept, nil
}

// forgottenChecks are the calls that a weak model owes after a change: to the tools that its
// instructions name, if they only read and need no arguments.
func (g *guide) forgottenChecks() (calls []llm.Call) {
	if !g.weak || !slices.ContainsFunc(g.done, g.changed) {
		return nil
	}
	for _, t := range g.shown() {
		call := llm.Call{Name: t.Name, Arguments: []byte("{}")}
		if t.ReadOnly && len(parametersOf(t).required) == 0 && strings.Contains(g.req.System, t.Name) && !g.repeats(call) {
			g.note("called %s, as the instructions ask", t.Name)
			calls = append(calls, call)
		}
	}
	return calls
}

// changed reports whether a call changed something, going by its tool's declared effect.
func (g *guide) changed(r result) bool {
	tool, _ := salvage.Tool(g.req.Tools, r.Name)
	return !r.failed && !tool.ReadOnly
}

// repeats reports whether a call was made already. After a change, a call may be made again if it
// only reads or its result was long, as that of a test run is.
func (g *guide) repeats(call llm.Call) bool {
	changed := false
	for _, r := range slices.Backward(g.done) {
		if salvage.Same(r.Call, call) {
			return !changed || g.changed(r) && len(r.text) <= maxShort
		}
		changed = changed || g.changed(r)
	}
	tool, _ := salvage.Tool(g.req.Tools, call.Name)
	return !tool.ReadOnly && g.madeEarlier(call)
}

// madeEarlier reports whether an earlier step of the plan made a call. A label that was shortened proves nothing.
func (g *guide) madeEarlier(call llm.Call) bool {
	arguments := strings.Join(values(call.Arguments), ", ")
	return g.weak && arguments != "" && shorten(arguments) == arguments && containsFold("\n"+g.given, "\n"+label(call))
}

// fault names a required number of a call that comes from nowhere, in words for the model.
func (g *guide) fault(call llm.Call) string {
	tool, _ := salvage.Tool(g.req.Tools, call.Name)
	find := invented
	if tool.ReadOnly && g.tool != "" && g.given == "" {
		find = absent // a small number is as likely a guess at a result, and it is cheap to look that up
	}
	arguments, _ := loose.AsObject(call.Arguments)
	for _, name := range parametersOf(tool).required {
		value := strings.TrimPrefix(string(arguments.Get(name)), "-")
		if isNumber(value) && len(find(value, lines(g.source(), string(tool.Parameters)))) > 0 {
			return value + noSource
		}
	}
	return ""
}

// needless says why a call that follows settled results is not needed. Asked for more, a weak model invents work.
func (g *guide) needless(ctx context.Context, call llm.Call, tool llm.Tool) (string, error) {
	changes := filter(g.done, g.changed)
	before := filter(g.done, func(r result) bool { return r.Name == call.Name && !r.failed })
	switch {
	case len(before) > 0 && len(values(call.Arguments)) > 0 && !bringsNewValue(call, before, g.task, g.source()),
		!tool.ReadOnly && len(changes) > 0 && len(before) == 0 && !bringsNewValue(call, nil, g.task, g.task):
		return "it has no new value", nil
	case tool.ReadOnly || len(changes) > 0:
		return "", nil
	}
	if onlyAsks, err := g.asksFor(ctx, changePrompt, g.task, "information", "change"); !onlyAsks || err != nil {
		return "", err
	}
	return "the request asks for no change", nil
}

// bringsNewValue reports whether a call has a number of the task, or a text of the source, that the calls before it lack.
func bringsNewValue(call llm.Call, before []result, task, source string) bool {
	var used string
	for _, r := range before {
		used = lines(used, lines(values(r.Arguments)...))
	}
	return slices.ContainsFunc(values(call.Arguments), func(value string) bool {
		if isNumber(value) {
			return len(absent(value, task)) == 0 && len(absent(value, used)) > 0
		}
		return containsFold(source, value) && !containsFold(used, value)
	})
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}
