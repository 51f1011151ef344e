package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/usho/usho/bench/internal/harness"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

const task = "Look into it."

type query struct {
	Query string `json:"query"`
}

// lookup may run again after a crash, as the peers' steps may.
var lookup = tool.New("lookup", "Looks something up.", tool.Read, func(context.Context, query) (string, error) {
	return harness.Step(), nil
})

func callLookup(text string) llm.Message {
	return llmtest.Use(llmtest.Call(lookup.Name, `{"query":"`+text+`"}`))
}

// fanoutTeam delegates to some workers, who each call the tool in some rounds and then answer.
func fanoutTeam(workers, rounds int, t tool.Tool) *team.Team {
	coordinator := func(_ context.Context, req llm.Request) (llm.Message, error) {
		text := harness.Step()
		if llmtest.Step(req) > 0 {
			return llmtest.Say(text), nil
		}
		tasks, share := make([]string, workers), len(text)/workers
		for i := range tasks {
			tasks[i] = fmt.Sprintf(`{"worker":"worker","task":%q}`, text[i*share:][:share])
		}
		return llmtest.Use(llmtest.Call("delegate", `{"tasks":[`+strings.Join(tasks, ",")+`]}`)), nil
	}
	worker := func(_ context.Context, req llm.Request) (llm.Message, error) {
		if last := req.Messages[len(req.Messages)-1]; last.IsError {
			return llm.Message{}, fmt.Errorf("the tool failed: %s", last.Text)
		}
		if llmtest.Step(req) < rounds {
			return callLookup(harness.Step()), nil
		}
		return llmtest.Say(harness.Step()), nil
	}
	return &team.Team{
		Model:   team.Models{"bench/coordinator"},
		Workers: map[string]team.Agent{"worker": {Model: team.Models{"bench/worker"}, Tools: []string{t.Name}}},
		Funcs:   []tool.Tool{t},
		Custom:  map[string]llm.Model{"bench/coordinator": llmtest.Func(coordinator), "bench/worker": llmtest.Func(worker)},
	}
}
