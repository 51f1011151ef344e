package main

import (
	"context"
	"fmt"
	"time"

	"github.com/usho/usho"
	"github.com/usho/usho/bench/internal/harness"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

const longRuns = 5

// long measures runs of n model-and-tool rounds, after one to warm up.
func (h *home) long(ctx context.Context, n int) (l harness.Long, err error) {
	if n < 10 {
		return l, fmt.Errorf("a run of %d steps has no tenth to time", n)
	}
	var early, late []harness.Millis
	var r *longRun
	for i := range 1 + longRuns {
		r = &longRun{home: h, steps: n}
		if err := r.run(ctx); err != nil {
			return l, err
		}
		if i > 0 {
			early, late = append(early, r.took[:n/10]...), append(late, r.took[n-n/10:]...)
		}
	}
	return harness.Long{
		Steps: n, Early: harness.Median(early), Late: harness.Median(late),
		FirstHalf: r.stored[1].since(r.stored[0], n/2), SecondHalf: r.stored[2].since(r.stored[1], n-n/2),
	}, nil
}

type longRun struct {
	*home
	steps   int
	replied time.Time
	took    []harness.Millis // from each reply to the next request
	stored  []census         // at the start, half way and at the end
}

func (r *longRun) run(ctx context.Context) error {
	t := &team.Team{
		Model: team.Models{"bench/long"}, Coordinator: team.Agent{Tools: []string{lookup.Name}},
		Funcs: []tool.Tool{lookup}, Custom: map[string]llm.Model{"bench/long": llmtest.Func(r.reply)},
		Limits: team.Limits{Steps: 2 * r.steps},
	}
	job, err := r.Run(ctx, usho.Request{Task: task, Team: t, Dir: r.dir})
	if err != nil {
		return err
	}
	if job.Usage.ToolCalls != r.steps {
		return fmt.Errorf("the run made %d tool calls, and should have made %d: %s", job.Usage.ToolCalls, r.steps, job.Error)
	}
	return finished(job, 0)
}

// reply counts the steps itself, because the history outgrows the window and is summarised.
func (r *longRun) reply(ctx context.Context, req llm.Request) (llm.Message, error) {
	if len(req.Tools) == 0 { // asked for a summary
		return llmtest.Say(harness.Step()), nil
	}
	if !r.replied.IsZero() {
		r.took = append(r.took, harness.Since(r.replied))
	}
	done := len(r.took)
	if done == 0 || done == r.steps/2 || done == r.steps {
		c, err := r.census(ctx)
		if err != nil {
			return llm.Message{}, err
		}
		r.stored = append(r.stored, c)
	}
	if r.replied = time.Now(); done == r.steps {
		return llmtest.Say(harness.Step()), nil
	}
	return callLookup(harness.Step()), nil
}
