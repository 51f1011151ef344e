package mcp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/usho/usho/internal/caller"
	"github.com/usho/usho/pkg/tool"
)

// A server may ask the user something in the middle of a call, which MCP calls elicitation. A run
// can't hold a call open while it waits, so the call is broken off, and made again with the answer.

// callAgain ends the question of a call that may change things, so that nothing is repeated in silence.
const callAgain = "\n(The call has been broken off here. Your answer sends it again.)"

// asker is one call in flight, which may come to ask something.
type asker struct {
	run      *caller.Run
	effect   tool.Effect
	question error // what it was broken off for
	unsure   bool  // a question was refused that may have been its own
}

// askers are a server's calls in flight.
type askers struct {
	mu    sync.Mutex
	all   []*asker
	blind bool // the server has asked without saying for which call, so its calls take turns
	turn  chan struct{}
}

type askerKey struct{}

// begin returns the context for a call, and the function that ends it.
func (a *askers) begin(ctx context.Context, effect tool.Effect, legacy bool) (_ context.Context, end func() asker, _ error) {
	call := &asker{run: caller.From(ctx), effect: effect}
	a.mu.Lock()
	alone := a.blind || legacy && len(call.run.Answers) > 0
	a.blind = alone
	a.mu.Unlock()
	if alone {
		select {
		case a.turn <- struct{}{}:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.all = append(a.all, call)
	return context.WithValue(ctx, askerKey{}, call), func() asker {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.all = slices.DeleteFunc(a.all, func(other *asker) bool { return other == call }); alone {
			<-a.turn
		}
		return *call
	}, nil
}

// elicit answers a server's question if a person has, and else breaks its call off.
func (s *Server) elicit(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	a, cancelled := &s.askers, &sdk.ElicitResult{Action: "cancel"}
	a.mu.Lock()
	defer a.mu.Unlock()
	// Since 2026-07-28 a question is its call's result. Before that it is a request of its own.
	call, isResult := ctx.Value(askerKey{}).(*asker)
	if !isResult {
		if a.blind = true; len(a.all) != 1 {
			for _, call := range a.all {
				call.unsure = true
			}
			return cancelled, nil
		}
		call = a.all[0]
	}
	suffix := callAgain
	if isResult || call.effect == tool.Read {
		suffix = ""
	}
	result, err := formOf(req.Params).fill(func(question string, options []string) (caller.Answer, error) {
		return call.run.Ask(s.env.Redact(question)+suffix, options)
	})
	if !errors.As(err, new(*caller.Question)) {
		return result, err
	}
	if call.question = cmp.Or(call.question, err); isResult {
		return nil, err
	}
	return cancelled, nil
}
