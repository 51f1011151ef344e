package main

import (
	"context"
	"fmt"

	"github.com/usho/usho"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/guide"
	"github.com/usho/usho/pkg/llm/repair"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

// product is usho.
type product struct {
	model  llm.Model
	client *usho.Client
}

// calls runs an agent until it waits for its tools, which have no Run.
func (p product) calls(ctx context.Context, task string, tools []tool.Tool) ([]llm.Call, error) {
	a := agent.Agent{Model: guide.Wrap(repair.Wrap(p.model)), Instructions: instructions, Settings: settings, Steps: steps, Tools: tools}
	outcome, err := a.Ask(ctx, task)
	return outcome.Calls, err
}

// answer runs a whole job, over the embedded broker.
func (p product) answer(ctx context.Context, task string, t *team.Team) (string, error) {
	const name = "eval/model"
	t.Model, t.Custom = team.Models{name}, map[string]llm.Model{name: p.model}
	t.Settings, t.Limits.Steps = settings, steps
	job, err := p.client.Run(ctx, usho.Request{Task: task, Team: t})
	if err == nil && job.Error != "" {
		err = fmt.Errorf("the job failed: %s", job.Error)
	}
	return job.Answer, err
}
