// Temporal is fanout-8x3 as Temporal workflows, with a child workflow for each worker and an
// activity for each step. Local activities would be faster, but their results are not stored
// before the workflow goes on.
package main

import (
	"context"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/usho/usho/bench/internal/harness"
)

const (
	queue   = "fanout"
	pollers = 16
	// patience is long enough that a busy server never makes a task run twice.
	patience = 2 * time.Minute
)

func main() { harness.Main(measure) }

func measure(ctx context.Context, o harness.Options) (none harness.Fanout, err error) {
	slog.SetLogLoggerLevel(slog.LevelWarn)
	c, err := client.DialContext(ctx, client.Options{HostPort: o.Server, Logger: slog.Default()})
	if err != nil {
		return none, err
	}
	defer c.Close()
	w := worker.New(c, queue, worker.Options{MaxConcurrentWorkflowTaskPollers: pollers, MaxConcurrentActivityTaskPollers: pollers})
	w.RegisterWorkflow(coordinate)
	w.RegisterWorkflow(work)
	w.RegisterActivity(activity)
	if err := w.Start(); err != nil {
		return none, err
	}
	defer w.Stop()
	return harness.Drive(ctx, o, func(ctx context.Context, id string) error {
		job, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: queue, EnableEagerStart: true}, coordinate)
		if err != nil {
			return err
		}
		return job.Get(ctx, nil)
	})
}

func activity(context.Context) (string, error) { return harness.Step(), nil }

func step(ctx workflow.Context) (text string, err error) {
	ctx = workflow.WithStartToCloseTimeout(ctx, patience)
	err = workflow.ExecuteActivity(ctx, activity).Get(ctx, &text)
	return text, err
}

func coordinate(ctx workflow.Context) (string, error) {
	plan, err := step(ctx)
	if err != nil {
		return "", err
	}
	workers := make([]workflow.Future, harness.Workers)
	for i := range workers {
		workers[i] = workflow.ExecuteChildWorkflow(ctx, work, plan)
	}
	for _, w := range workers {
		if err := w.Get(ctx, nil); err != nil {
			return "", err
		}
	}
	return step(ctx)
}

func work(ctx workflow.Context, _ string) (answer string, err error) {
	for range harness.WorkerSteps {
		if answer, err = step(ctx); err != nil {
			return "", err
		}
	}
	return answer, nil
}
