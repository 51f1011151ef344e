package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/usho/usho"
	"github.com/usho/usho/bench/internal/harness"
)

// fanout measures fanout-8x3, through the pools or with each job serving itself.
func (h *home) fanout(ctx context.Context, o harness.Options, pools bool) (harness.Fanout, error) {
	t, start, dir := fanoutTeam(harness.Workers, harness.Rounds, lookup), h.Run, h.dir
	if pools {
		var stop func()
		ctx, stop = h.serve(ctx, t, o.InFlight*harness.Workers)
		defer stop()
		start, dir = h.submit, ""
	}
	f, err := harness.Drive(ctx, o, func(ctx context.Context, id string) error {
		job, err := start(ctx, usho.Request{ID: id, Task: task, Team: t, Dir: dir})
		if err != nil {
			return err
		}
		return finished(job, harness.Workers)
	})
	if err != nil {
		return f, err
	}
	stored, err := h.census(ctx)
	f.PerJob = stored.since(census{}, f.Jobs)
	return f, err
}

// wide measures one job with a subtask for each of n rows, each answered by one model call.
func (h *home) wide(ctx context.Context, n int) (w harness.Wide, err error) {
	t := fanoutTeam(1, 0, lookup)
	run := func(rows int) (harness.Millis, error) {
		csv := []byte("id,text\n")
		for i := range rows {
			csv = fmt.Appendf(csv, "%d,%s\n", i, harness.Text(50))
		}
		path := filepath.Join(h.dir, "rows.csv")
		if err := os.WriteFile(path, csv, 0o600); err != nil {
			return 0, err
		}
		start := time.Now()
		job, err := h.Run(ctx, usho.Request{Task: "Look into {text}.", Team: t, Dir: h.dir, Each: usho.Each{Rows: path}})
		if err != nil {
			return 0, err
		}
		return harness.Since(start), finished(job, rows)
	}
	// Without a warm-up the smallest job would look slow, and so hide any growth.
	if _, err := run(min(n, 500)); err != nil {
		return w, err
	}
	before, err := h.census(ctx)
	if err != nil {
		return w, err
	}
	took, failed := run(n)
	after, err := h.census(ctx)
	return harness.Wide{Subtasks: n, Each: took / harness.Millis(n), PerSubtask: after.since(before, n)}, errors.Join(failed, err)
}
