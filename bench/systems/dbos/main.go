// Dbos is fanout-8x3 as DBOS workflows on PostgreSQL. The workers are child workflows that start
// in this process with no queue, which is the library's fastest way.
package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/usho/usho/bench/internal/harness"
)

func main() { harness.Main(measure) }

func measure(ctx context.Context, o harness.Options) (none harness.Fanout, err error) {
	slog.SetLogLoggerLevel(slog.LevelWarn)
	app, err := dbos.NewContext(ctx, dbos.Config{AppName: "fanout", DatabaseURL: o.Server, Logger: slog.Default()})
	if err != nil {
		return none, err
	}
	dbos.RegisterWorkflow(app, coordinate)
	dbos.RegisterWorkflow(app, work)
	if err := dbos.Launch(app); err != nil {
		return none, err
	}
	defer dbos.Shutdown(app, time.Second) //nolint:errcheck // the figures are in by then
	return harness.Drive(ctx, o, func(_ context.Context, id string) error {
		job, err := dbos.RunWorkflow(app, coordinate, "", dbos.WithWorkflowID(id))
		if err == nil {
			_, err = job.GetResult()
		}
		return err
	})
}

func step(context.Context) (string, error) { return harness.Step(), nil }

func coordinate(ctx dbos.Context, _ string) (string, error) {
	plan, err := dbos.RunAsStep(ctx, step)
	if err != nil {
		return "", err
	}
	workers := make([]dbos.WorkflowHandle[string], harness.Workers)
	for i := range workers {
		if workers[i], err = dbos.RunWorkflow(ctx, work, plan); err != nil {
			return "", err
		}
	}
	for _, w := range workers {
		if _, err := w.GetResult(); err != nil {
			return "", err
		}
	}
	return dbos.RunAsStep(ctx, step)
}

func work(ctx dbos.Context, _ string) (answer string, err error) {
	for range harness.WorkerSteps {
		if answer, err = dbos.RunAsStep(ctx, step); err != nil {
			return "", err
		}
	}
	return answer, nil
}
