package main

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/guide"
	"github.com/usho/usho/pkg/llm/repair"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
	"github.com/usho/usho/pkg/tool/basic"
)

// product is usho.
type product struct{ model llm.Model }

// calls runs an agent until it waits for its tools, which have no Run.
func (p product) calls(ctx context.Context, task string, tools []tool.Tool) ([]llm.Call, error) {
	a := agent.Agent{Model: guide.Wrap(repair.Wrap(p.model)), Settings: settings, Steps: steps, Tools: tools}
	outcome, err := a.Ask(ctx, task)
	return outcome.Calls, err
}

func (p product) answer(ctx context.Context, task string, t *team.Team) (string, error) {
	m := guide.Wrap(repair.Wrap(p.model))
	c := agent.Agent{Model: m, Settings: settings, Steps: steps, Instructions: t.Coordinator.Instructions}
	for _, name := range slices.Sorted(maps.Keys(t.Workers)) {
		w := t.Workers[name]
		a := agent.Agent{Model: m, Settings: settings, Steps: steps, Instructions: w.Instructions, Subtask: true}
		for _, n := range w.Tools {
			for _, f := range append(t.Funcs, basic.Calculator()) {
				if f.Name == n {
					a.Tools = append(a.Tools, f)
				}
			}
		}
		c.Tools = append(c.Tools, tool.Tool{Name: name, Description: w.Description, ShownIn: llm.CallsGuided,
			Parameters: []byte(`{"type":"object","properties":{"task":{"type":"string","description":"The request, in a full sentence."}},"required":["task"]}`),
			Run: func(ctx context.Context, raw json.RawMessage) (string, error) {
				var args struct{ Task string }
				_ = json.Unmarshal(raw, &args)
				o, err := a.Ask(ctx, args.Task)
				if err != nil {
					return "[" + name + ": failed] " + err.Error(), nil
				}
				return "[" + name + ": done] " + o.Answer, nil
			}})
	}
	o, err := c.Ask(ctx, task)
	return o.Answer, err
}
