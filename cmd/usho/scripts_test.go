//go:build unix

package main

import (
	"context"
	"encoding/json"

	"github.com/usho/usho/internal/test/testmodel"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
)

const scripted = "--model=" + testmodel.Name

// echo answers with the last message.
func echo(_ context.Context, req llm.Request) (llm.Message, error) {
	return llmtest.Say(testmodel.Last(req)), nil
}

func use(tool, arguments string) llm.Message { return llmtest.Use(llmtest.Call(tool, arguments)) }

func delegate(worker, task string) llm.Call {
	arguments, _ := json.Marshal(map[string]string{"worker": worker, "task": task})
	return llmtest.Call("delegate", string(arguments))
}

// steps makes each reply in turn, and then answers with the last result.
func steps(replies ...llm.Message) llmtest.Func {
	return func(ctx context.Context, req llm.Request) (llm.Message, error) {
		if n := llmtest.Step(req); n < len(replies) {
			return replies[n], nil
		}
		return echo(ctx, req)
	}
}

// split has one script for the coordinator and another for the workers.
func split(coordinator, workers llmtest.Func) llmtest.Func {
	return func(ctx context.Context, req llm.Request) (llm.Message, error) {
		if testmodel.Offers(req, "delegate") {
			return coordinator(ctx, req)
		}
		return workers(ctx, req)
	}
}

// multiply is a script for the default team.
var multiply = split(
	steps(llmtest.Use(delegate("math", "Multiply 12345 by 6789"))),
	steps(use("calculator", `{"a":12345,"b":6789,"operation":"multiply"}`)),
)

// gate holds requests up until it is opened.
type gate struct {
	reached chan struct{}
	opened  chan struct{}
}

func newGate() *gate { return &gate{make(chan struct{}, 1000), make(chan struct{})} }

func (g *gate) open() { close(g.opened) }

func (g *gate) before(next llmtest.Func) llmtest.Func {
	return func(ctx context.Context, req llm.Request) (llm.Message, error) {
		g.reached <- struct{}{}
		select {
		case <-g.opened:
			return next(ctx, req)
		case <-ctx.Done():
			return llm.Message{}, ctx.Err()
		}
	}
}

func (u *user) reaches(g *gate) {
	u.Helper()
	u.until("a request at the gate", func() bool { return len(g.reached) > 0 })
	<-g.reached
}
