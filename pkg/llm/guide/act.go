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
	next := g.nextRound()
	if len(next.allowed) == 0 {
		return g.checkUp(), nil
	}
	msg, err = g.calls(ctx, next)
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
func (g *guide) calls(ctx context.Context, r round) (llm.Message, error) {
	msg, native, err := g.ask(ctx, r.turns, r.allowed)
	i := slices.IndexFunc(msg.Calls, func(call llm.Call) bool { return !g.repeats(call) })
	if err == nil && !native && g.weak && r.request != "" && i >= 0 {
		tool, _ := salvage.Tool(g.req.Tools, msg.Calls[i].Name)
		if inner, ok := g.nested(msg.Calls[i]); ok && looksUp(inner) {
			g.note("asked for %s first: %s had it in place of a value", inner.Name, tool.Name)
			msg, native, err = g.ask(ctx, r.turns, []llm.Tool{inner})
		} else if lookups := g.lookupsForName(msg.Calls[i], tool); len(lookups) > 0 {
			g.note("asked for a lookup first: %s(%s) has a name from nowhere", tool.Name, shorten(compact(msg.Calls[i].Arguments)))
			msg, native, err = g.ask(ctx, r.turns, lookups)
		} else if g.miscopies(msg.Calls[i], tool, r.request) {
			g.note("asked again, with only the known numbers to choose from: %s(%s)", tool.Name, shorten(compact(msg.Calls[i].Arguments)))
			msg, native, err = g.ask(ctx, r.turns, g.pinNumbers(tool, r.request))
		} else if misusesRate(msg.Calls[i], tool, r.request) {
			g.note("asked again, to multiply or divide by the rate: %s(%s)", tool.Name, shorten(compact(msg.Calls[i].Arguments)))
			msg, native, err = g.ask(ctx, r.turns, g.pinNumbers(scaling(tool), r.request))
		}
	}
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

// ask shows the model all of its tools, and holds it to those that are allowed.
func (g *guide) ask(ctx context.Context, turns []llm.Message, allowed []llm.Tool) (msg llm.Message, native bool, err error) {
	system := lines(callsPrompt, g.req.System, "Your tools:")
	for _, t := range g.shown() {
		system += "\n" + signature(t)
	}
	err = g.fill(ctx, system, turns, g.list("calls", callForm(allowed)), func(reply llm.Message) (err error) {
		native = len(reply.Calls) > 0
		list, isForm := items(reply.Text, "calls")
		if isForm && !native {
			if msg = (llm.Message{}); len(list) == 0 {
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
	return msg, native, err
}

func (g *guide) shown() []llm.Tool {
	return slices.DeleteFunc(slices.Clone(g.req.Tools), func(t llm.Tool) bool {
		return t.ShownIn == llm.CallsNative || g.guessed && !looksUp(t)
	})
}
