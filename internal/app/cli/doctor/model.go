package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/usho/usho/internal/app/cli/progress"
	"github.com/usho/usho/internal/engine/grants"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/tool/basic"
)

// modelTimeout leaves time to load a local model.
const modelTimeout = 3 * time.Minute

// model asks a model for one tool call, through the wrappers that a job has.
func model(ctx context.Context, k *grants.Grants, name string, settings llm.Settings) Check {
	ctx, cancel := context.WithTimeout(ctx, modelTimeout)
	defer cancel()
	start := time.Now()
	m, err := k.Model([]string{name})
	var info llm.Info
	var reply llm.Reply
	calculator := basic.Calculator()
	if err == nil {
		info, err = m.Info(ctx)
	}
	if err == nil {
		reply, err = m.Generate(ctx, llm.Request{
			Messages: []llm.Message{{Role: llm.RoleUser, Text: "Use the calculator to multiply 1234 by 5678."}},
			Tools:    []llm.Tool{{Name: calculator.Name, Description: calculator.Description, Parameters: calculator.Parameters}},
			Settings: settings,
		})
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no reply in %v; check its server's load, or choose a smaller model with --model", modelTimeout)
	}
	if err == nil && !slices.ContainsFunc(reply.Message.Calls, func(c llm.Call) bool { return c.Name == calculator.Name }) {
		return Check{"model " + name, Warning, "it answers, but did not call the tool that it was asked to; try settings: {calls: guided}, or a larger model"}
	}
	return outcome("model "+name, fmt.Sprintf("called a tool in %s; its window is %d tokens", progress.Duration(time.Since(start)), info.Context), err)
}
