// Package guide gets tool calls from a model that has none of its own, or is poor at them.
//
// It rewrites a request as smaller ones without tools: a plan for the workers, a list of calls,
// or an answer from the results. It returns ordinary calls or an answer, so the loop and the
// journal don't know. docs/small-models.md describes the checks that it makes on the way.
package guide

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/usho/usho/internal/schema"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/salvage"
)

// Wrap returns m with guided calls, where [llm.Settings].Calls asks for them. By default that is
// where m has no native calls or is small, or once its native calls keep failing. Any other
// request passes through as it is. Wrap m in repair first.
func Wrap(m llm.Model) llm.Model { return model{m} }

type model struct{ llm.Model }

func (m model) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if len(req.Tools) == 0 || req.Settings.Calls == llm.CallsNative {
		return m.Model.Generate(ctx, req)
	}
	info, err := m.Info(ctx)
	if err != nil {
		return llm.Reply{}, err
	}
	g := &guide{model: m.Model, info: info, req: req, turn: read(req.Messages)}
	g.weak = info.Small || req.Settings.Calls == llm.CallsGuided
	switch {
	case g.opensNatively():
		if final, err := g.open(ctx); final || err != nil {
			return g.spent, err
		}
	case g.weak || !info.Tools || g.memo != nil:
	case failing(req):
		g.note("switched to guided calls: the last %d replies held no valid call", maxInvalid)
	default:
		if g.spent, err = m.Model.Generate(ctx, req); !wantsGuidance(err) {
			return g.spent, err
		}
		g.note("switched to guided calls: %v", err)
	}
	g.spent.Message, err = g.next(ctx)
	return g.spent, err
}

// opensNatively leaves the first move to a small model's own calls, where nothing says that a tool
// is needed: a form makes it call one even when none fits. Results are what it needs help with.
func (g *guide) opensNatively() bool {
	needed := func(t llm.Tool) bool { return isWorker(t) || g.names(t.Name) }
	return g.info.Small && g.info.Tools && g.req.Settings.Calls != llm.CallsGuided && !g.req.Subtask && g.req.CanCall() &&
		len(g.done)+len(g.asides) == 0 && !slices.ContainsFunc(g.req.Tools, needed)
}

// open makes the first move natively, holds it to the checks on guided calls, and reports whether that is the reply.
func (g *guide) open(ctx context.Context) (final bool, err error) {
	if g.spent, err = g.model.Generate(salvage.Once(ctx), g.req); err != nil {
		if !wantsGuidance(err) {
			return false, err
		}
		g.missed = llm.FaultOf(err) == llm.FaultMalformed
		return false, nil
	}
	msg := &g.spent.Message
	if slices.ContainsFunc(msg.Calls, func(call llm.Call) bool { _, nests := g.nested(call); return nests || !valid(g.req, call) }) {
		return false, nil // a form gets this right sooner than an error would
	}
	kept := g.sift(msg.Calls)
	if len(kept) == len(msg.Calls) {
		return true, nil
	}
	msg.Calls, msg.State = kept, nil
	g.req.NoCalls = len(kept) == 0 // a form would only get the same call made up anew
	return len(kept) > 0, nil
}

// maxInvalid is how many native replies in a row may hold only invalid calls.
const maxInvalid = 3

func valid(req llm.Request, call llm.Call) bool {
	tool, ok := salvage.Tool(req.Tools, call.Name)
	return ok && schema.Validate(tool.Parameters, call.Arguments) == nil
}

// failing reports whether the latest replies are all calls that no tool could take.
func failing(req llm.Request) bool {
	invalid := 0
	for _, msg := range slices.Backward(req.Messages) {
		if msg.Role == llm.RoleTool && !msg.IsError {
			return false
		} else if msg.Role != llm.RoleAssistant {
			continue
		}
		if len(msg.Calls) == 0 || slices.ContainsFunc(msg.Calls, func(call llm.Call) bool { return valid(req, call) }) {
			return false
		}
		if invalid++; invalid == maxInvalid {
			return true
		}
	}
	return false
}

// noTools is how Ollama, vLLM and llama.cpp refuse tools that their model is not set up for.
var noTools = regexp.MustCompile(`does not support tools|enable-auto-tool-choice|requires --jinja`)

func wantsGuidance(err error) bool {
	return err != nil && (llm.FaultOf(err) == llm.FaultMalformed || noTools.MatchString(err.Error()))
}

// guide works out one reply.
type guide struct {
	turn
	model llm.Model
	info  llm.Info
	req   llm.Request
	// weak turns on the checks that would only hinder a capable model without native calls.
	weak bool
	// missed says that its native opening was unusable, as when a server drops a call to a tool that does not exist.
	missed bool
	// dropped says that it wanted a tool, and made up the call.
	dropped bool
	spent   llm.Reply
}

// next returns calls if there are any to make, or else the answer.
func (g *guide) next(ctx context.Context) (msg llm.Message, err error) {
	g.markStrays()
	var tried attempts
	leads := g.weak && g.leads()
	if leads {
		tried = g.attempts()
	}
	switch {
	case !g.req.CanCall():
	case leads:
		msg, err = g.delegate(ctx, tried)
	default:
		msg, err = g.act(ctx)
	}
	if err == nil && len(msg.Calls) == 0 && msg.Text == "" {
		if leads {
			err = g.gather(ctx, tried)
		}
		if err == nil {
			msg, err = g.answer(ctx, tried.standing().highlights(""))
		}
	}
	if err != nil {
		return llm.Message{}, err
	}
	if msg.Role = llm.RoleAssistant; len(msg.Calls) > 0 && msg.State == nil {
		msg.State = memo{}.state()
	}
	return msg, nil
}

// memo is kept with each guided reply that makes calls, which also marks the task as guided.
type memo struct {
	Plan []step   `json:"plan,omitempty"` // the steps still to take
	Own  []string `json:"own,omitempty"`  // the steps that need no worker
	Step bool     `json:"step,omitempty"` // the call is a step of a plan, not the model's own
}

const memoOwner = "guide"

func (m memo) state() *llm.State {
	data, _ := json.Marshal(m) // strings always marshal
	return &llm.State{Provider: memoOwner, Data: data}
}
