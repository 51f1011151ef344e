package usho_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/usho/usho"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

var writeUnfinished = flag.String("write-unfinished", "", "store a home of jobs whose processes died in a new zip file")

// unfinishedTeams are those of the jobs that were stored half-way. Each calls stall where its
// process was killed.
type unfinishedTeams struct {
	chat, writing, rows, asking, editing *team.Team
	rowCalls, writes                     counter
}

func newUnfinishedTeams(stall func(context.Context) error) *unfinishedTeams {
	u := new(unfinishedTeams)
	u.chat = solo(llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Message, error) {
		var said []string
		for _, m := range req.Messages {
			if m.Role == llm.RoleUser {
				said = append(said, m.Text)
			}
		}
		if len(said) == 3 {
			return llmtest.Say(strings.Join(said, " ")), stall(ctx)
		}
		return llmtest.Say(strings.Join(said, " ")), nil
	}))
	u.writing = teamOf(relay(fanOut(1)), relay(touch), tool.New("touch", "", tool.Write, func(ctx context.Context, _ struct{}) (string, error) {
		u.writes.add("touch")
		return "touched", stall(ctx)
	}))
	u.rows = teamOf(echo, u.rowCalls.model(answering(func(ctx context.Context, task string) (string, error) {
		if task == "4" {
			return "did 4", stall(ctx)
		}
		return "did " + task, nil
	})))
	u.rows.Limits.Parallel = 1
	u.asking = teamOf(relay(fanOut(2)), relay(touch), new(counter).tool())
	steps := []llm.Call{write("a.txt", "first\n"), write("b.txt", "second\n"), llmtest.Call("read_file", `{"path":"a.txt"}`)}
	u.editing = solo(llmtest.Func(func(_ context.Context, req llm.Request) (llm.Message, error) {
		if step := llmtest.Step(req); step < len(steps) {
			return llmtest.Use(steps[step]), nil
		}
		return llmtest.Say(results(req)), nil
	}), "write_file", "read_file")
	return u
}

func storeUnfinished(ctx context.Context, t *testing.T, file string) {
	home, stalled := t.TempDir(), make(chan struct{})
	c := must(usho.Open(ctx, usho.Config{Home: home}))
	u := newUnfinishedTeams(func(ctx context.Context) error {
		stalled <- struct{}{}
		<-ctx.Done()
		return ctx.Err()
	})
	// kill ends a process once it stalls, before it can hand anything back.
	kill := func(process func(context.Context, *usho.Client) (usho.Job, error)) {
		doomed := must(usho.Open(ctx, usho.Config{Home: home}))
		life, end := context.WithCancel(ctx)
		ended := background(func() (usho.Job, error) { return process(life, doomed) })
		<-stalled
		doomed.Sever()
		end()
		_, _ = ended()
		doomed.Close()
	}
	killRun := func(req usho.Request) {
		kill(func(ctx context.Context, c *usho.Client) (usho.Job, error) { return c.Run(ctx, req) })
	}
	rows := usho.Each{Rows: rowFile(t, t.TempDir(), 6)}

	must(c.Run(ctx, usho.Request{ID: "chat-1", Task: "one", Team: u.chat}))
	must(c.Run(ctx, usho.Request{ID: "chat-2", Task: "two", Team: u.chat, After: "chat-1"}))
	killRun(usho.Request{ID: "chat-3", Task: "three", Team: u.chat, After: "chat-2"})
	killRun(usho.Request{ID: "writing", Task: "go", Team: u.writing})
	killRun(usho.Request{ID: "local-rows", Task: "{n}", Team: u.rows, Each: rows})
	must(c.Run(ctx, usho.Request{ID: "asking", Task: "go", Team: u.asking}))
	denied := c.Decide(ctx, "asking", "r-1-1-1c1", usho.Decision{Reason: "not that one"})

	stop := serve(t, c, usho.ServeOptions{Team: u.editing})
	wait(ctx, c, must(c.Submit(ctx, usho.Request{ID: "editing", Task: "go", Team: u.editing, Dir: t.TempDir()})).ID)
	approved := c.Approve(ctx, "editing", "")
	want(t, wait(ctx, c, "editing"), usho.Waiting)
	stop()

	must(c.Submit(ctx, usho.Request{ID: "pooled-rows", Task: "{n}", Team: u.rows, Each: rows}))
	kill(func(ctx context.Context, c *usho.Client) (usho.Job, error) {
		return usho.Job{}, c.Serve(ctx, usho.ServeOptions{Team: u.rows, Lease: time.Second})
	})
	if err := errors.Join(denied, approved, c.Close()); err != nil {
		t.Fatal(err)
	}
	zipHome(t, home, file)
}

func TestStoredUnfinishedJobsGoOn(t *testing.T) {
	if *writeUnfinished != "" {
		storeUnfinished(deadline(t), t, *writeUnfinished)
	}
	eachStoredHome(t, "testdata/unfinished-*.zip", func(ctx context.Context, t *testing.T, c *usho.Client) {
		u := newUnfinishedTeams(func(context.Context) error { return nil })
		wantJobs(ctx, t, c, "pooled-rows:running editing:waiting asking:interrupted local-rows:interrupted "+
			"writing:interrupted chat-3:interrupted chat-2:done chat-1:done")

		want(t, must(c.Resume(ctx, "chat-3", usho.ResumeOptions{Team: u.chat})), usho.Done, "one two three")
		want(t, must(c.Run(ctx, usho.Request{Task: "four", Team: u.chat, After: "chat-3"})), usho.Done, "one two three four")

		want(t, must(c.Resume(ctx, "writing", usho.ResumeOptions{Team: u.writing})), usho.Done, "outcome is unknown")
		if writes, _ := u.writes.total(); writes != 0 {
			t.Error("a write that had started ran again")
		}

		job := must(c.Resume(ctx, "asking", usho.ResumeOptions{Team: u.asking}))
		if len(job.Approvals) != 1 || job.Approvals[0].ID != "r-1-2-1c1" || job.Approvals[0].Preview != "touch {}" {
			t.Errorf("approvals: %+v", job.Approvals)
		}
		want(t, must(c.Resume(ctx, "asking", usho.ResumeOptions{Team: u.asking, Yes: true})), usho.Done, "not that one", "touched")

		want(t, must(c.Resume(ctx, "local-rows", usho.ResumeOptions{Team: u.rows})), usho.Done, "6 done")
		stop := serve(t, c, usho.ServeOptions{Team: u.rows})
		want(t, wait(ctx, c, "pooled-rows"), usho.Done, "6 done")
		stop()
		if got := fmt.Sprint(u.rowCalls.n); got != "map[4/0:2 5/0:2 6/0:2]" {
			t.Errorf("the two jobs of rows asked the model for %s", got)
		}

		serve(t, c, usho.ServeOptions{Team: u.editing})
		want(t, must(c.Resume(ctx, "editing", usho.ResumeOptions{Yes: true})), usho.Done, "first")
		if patch := must(c.Diff(ctx, "editing")); !strings.Contains(patch, "+first\n") || !strings.Contains(patch, "+second\n") {
			t.Errorf("the patch: %s", patch)
		}
	})
}
