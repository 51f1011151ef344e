package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/usho/usho"
	"github.com/usho/usho/bench/internal/harness"
)

const (
	repeats = 7
	answer  = "All done."
)

// commands times the real binary, each time in a new process that has to start the broker.
func commands(ctx context.Context, o harness.Options, old int) (c harness.Commands, err error) {
	if err := fill(ctx, o.Dir, old); err != nil {
		return c, err
	}
	var asked atomic.Pointer[time.Time]
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/chat/completions" {
			http.NotFound(w, r)
			return
		}
		asked.CompareAndSwap(nil, new(time.Now()))
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%q},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", answer)
	}))
	defer model.Close()
	env := append(os.Environ(), "USHO_HOME="+homeIn(o.Dir), "OPENAI_BASE_URL="+model.URL+"/v1", "OPENAI_API_KEY=not-a-real-key")
	if !o.Fsync {
		env = append(env, "USHO_FSYNC=off")
	}
	call := func(want string, args ...string) (harness.Millis, error) {
		cmd := exec.CommandContext(ctx, *binary, args...)
		cmd.Dir, cmd.Env = o.Dir, env
		start := time.Now()
		out, err := cmd.CombinedOutput()
		took := harness.Since(start)
		if err == nil && !bytes.Contains(out, []byte(want)) {
			err = fmt.Errorf("it did not print %q", want)
		}
		if err != nil {
			return 0, fmt.Errorf("usho %s: %w\n%s", args[0], err, out)
		}
		return took, nil
	}

	var run, jobs, show []harness.Millis
	for i := range repeats {
		id := fmt.Sprint("new", i)
		asked.Store(nil)
		start := time.Now()
		if _, err := call(answer, "run", "--id", id, "--model", "openai/scripted", task); err != nil {
			return c, err
		}
		run = append(run, harness.Since(start)-harness.Since(*asked.Load()))
		listed, listErr := call(id, "jobs")
		if old > 0 { // one that was not written a moment ago
			id = fmt.Sprint("old", i*old/repeats)
		}
		shown, showErr := call(task, "show", id)
		if err := errors.Join(listErr, showErr); err != nil {
			return c, err
		}
		jobs, show = append(jobs, listed), append(show, shown)
	}
	return harness.Commands{Old: old, Run: harness.Median(run), Jobs: harness.Median(jobs), Show: harness.Median(show)}, nil
}

// fill leaves n finished local jobs in the home, each with a subtask that used a tool.
func fill(ctx context.Context, dir string, n int) error {
	h, err := open(ctx, harness.Options{Dir: dir})
	if err != nil {
		return err
	}
	defer h.close()
	t := fanoutTeam(1, 1, lookup)
	return times(ctx, n, func(ctx context.Context, i int) error {
		job, err := h.Run(ctx, usho.Request{ID: fmt.Sprint("old", i), Task: task, Team: t, Dir: dir})
		if err != nil {
			return err
		}
		return finished(job, 1)
	})
}
