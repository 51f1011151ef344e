package guide

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
	"github.com/usho/usho/pkg/llm/internal/salvage"
)

// act returns the next calls, or an answer that the model gave instead, or nothing.
func (g *guide) act(ctx context.Context) (msg llm.Message, err error) {
	turns := g.rounds()
	if g.weak && len(g.done) > 0 {
		rest, sure := leftover(g.task, g.work())
		switch {
		case sure && g.done[0].round == g.done[len(g.done)-1].round:
			g.note("asked for a part that was left out: %s", shorten(rest))
			turns = []llm.Message{user(question(g.facts(), rest))}
		case rest == "" && !g.leadsOn():
			return g.checkUp(), nil
		}
	}
	msg, err = g.calls(ctx, turns)
	switch {
	case g.weak && len(g.done) > 0 && llm.FaultOf(err) == llm.FaultMalformed:
		g.note("went on to the answer: %v", err) // the work so far is worth more than this failure
	case err != nil || len(msg.Calls) > 0 || msg.Text != "":
		return msg, err
	}
	return g.checkUp(), nil
}

// rounds is the task and its calls so far, in the form that the model is asked to write.
func (g *guide) rounds() []llm.Message {
	turns := []llm.Message{user(question(g.given, g.task))}
	for rest := g.done; len(rest) > 0; {
		n := 0
		var calls []string
		for ; n < len(rest) && rest[n].round == rest[0].round; n++ {
			calls = append(calls, fmt.Sprintf(`{"name":%s,"arguments":%s}`, loose.Quote(rest[n].Name), compact(rest[n].Arguments)))
		}
		turns = append(turns, said(`{"calls":[`+strings.Join(calls, ",")+`]}`), user(lines("Results:", facts(rest[:n]), goOn)))
		rest = rest[n:]
	}
	last := &turns[len(turns)-1]
	last.Text = lines(lines(g.asides...), last.Text)
	return turns
}

// calls asks the model for calls, and returns those that pass the checks.
func (g *guide) calls(ctx context.Context, turns []llm.Message) (msg llm.Message, err error) {
	tools := g.shown()
	system := lines(callsPrompt, g.req.System, "Your tools:")
	for _, t := range tools {
		system += "\n" + signature(t)
	}
	native := false
	err = g.fill(ctx, system, turns, g.list("calls", callForm(tools)), func(reply llm.Message) (err error) {
		native = len(reply.Calls) > 0
		list, isForm := items(reply.Text, "calls")
		if isForm && !native {
			if len(list) == 0 {
				return nil
			}
			reply = said(`{"tool_calls":` + string(loose.Array(list)) + `}`)
		}
		msg, _, err = salvage.Message(llm.Request{Tools: g.req.Tools, Messages: g.req.Messages}, reply)
		if err == nil && len(msg.Calls) == 0 && strings.Contains(reply.Text, `calls"`) {
			err = errors.New("it is not a whole list of calls")
		}
		return err
	})
	switch {
	case err != nil || native:
	case len(msg.Calls) > 0:
		msg = llm.Message{Calls: g.whole(g.sift(msg.Calls))}
	case g.weak && len(g.done) > 0:
		msg = llm.Message{} // its answer must be checked
	default:
		g.req.Emit(llm.EventText, msg.Text)
	}
	return msg, err
}

func (g *guide) shown() []llm.Tool {
	return slices.DeleteFunc(slices.Clone(g.req.Tools), func(t llm.Tool) bool { return t.ShownIn == llm.CallsNative })
}

// work is the text of the calls so far, and of what their tools are for.
func (g *guide) work() string {
	var parts []string
	for _, r := range g.done {
		tool, _ := salvage.Tool(g.req.Tools, r.Name)
		parts = append(append(parts, r.Name, tool.Description), values(r.Arguments)...)
	}
	return lines(parts...)
}

// leadsOn reports whether the results may call for more, although no part of the task is left
// out. Asked without a reason, a weak model invents work.
func (g *guide) leadsOn() bool {
	changed := slices.ContainsFunc(g.done, g.changed)
	for _, r := range g.done {
		long := len(r.text) > maxBrief || !r.brief() && !changed
		if r.failed || long && (!changed || !g.isCheck(r.Name)) {
			return true
		}
	}
	return slices.ContainsFunc(g.shown(), func(t llm.Tool) bool {
		unused := !slices.ContainsFunc(g.done, func(r result) bool { return r.Name == t.Name })
		return unused && (!changed || g.names(t.Name) && !g.isCheck(t.Name))
	})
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
