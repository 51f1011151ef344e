package usho_test

import (
	"archive/zip"
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/usho/usho"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/team"
)

var writeHome = flag.String("write-home", "", "store a home that this version writes in a new zip file")

// The teams of the stored jobs. Their specs must stay as they are, or the jobs' ids would name other requests.
func storedTeams(mended bool) (asking, rows, editing, todo *team.Team) {
	var ok atomic.Bool
	ok.Store(mended)
	editing = teamOf(relay(llmtest.Call("write_file", `{"path":"a.txt","content":"new\n"}`)), echo)
	todo = teamOf(relay(llmtest.Call("add_todo", `{"task":"buy milk"}`)), echo)
	editing.Coordinator.Tools, todo.Coordinator.Tools = []string{"write_file"}, []string{"add_todo"}
	return teamOf(relay(fanOut(2)), relay(touch), new(counter).tool()), teamOf(echo, flaky(&ok)), editing, todo
}

var longTask = strings.Repeat("long ", 120_000)

func storeHome(ctx context.Context, t *testing.T, file string) {
	home, dir := t.TempDir(), t.TempDir()
	c := must(usho.Open(ctx, usho.Config{Home: home}))
	asking, rows, editing, todo := storedTeams(false)
	writeFile(t, dir, "a.txt", "old\n")
	must(c.Run(ctx, usho.Request{ID: "todo", Task: "go", Team: todo}))
	must(c.Run(ctx, usho.Request{ID: "waiting", Task: "go", Team: asking}))
	must(c.Run(ctx, usho.Request{ID: "halted", Task: "go", Team: asking, Yes: true, Limits: team.Limits{Tokens: 20}}))
	stop := serve(t, c, usho.ServeOptions{Team: rows})
	wait(ctx, c, must(c.Submit(ctx, usho.Request{ID: "rows", Task: "{n}", Team: rows, Each: usho.Each{Rows: rowFile(t, t.TempDir(), 12)}})).ID)
	stop()
	stop = serve(t, c, usho.ServeOptions{Team: editing, Yes: true})
	wait(ctx, c, must(c.Submit(ctx, usho.Request{ID: "edits", Task: "go", Team: editing, Dir: dir, Yes: true})).ID)
	stop()
	must(c.Submit(ctx, usho.Request{ID: "queued", Task: "go", Team: rows}))
	must(c.Submit(ctx, usho.Request{ID: "cancelled", Task: longTask, Team: rows}))
	if err := errors.Join(c.Cancel(ctx, "cancelled"), c.Close()); err != nil {
		t.Fatal(err)
	}
	zipHome(t, home, file)
}

func zipHome(t *testing.T, home, file string) {
	for _, settings := range must(filepath.Glob(filepath.Join(home, "jobs", "*.json"))) { // they name this machine's directories
		writeFile(t, "", settings, `{"dir":".","env_dir":"."}`)
	}
	f := must(os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
	w := zip.NewWriter(f)
	if err := errors.Join(w.AddFS(os.DirFS(home)), w.Close(), f.Close()); err != nil {
		t.Fatal(err)
	}
}

// eachStoredHome runs a test on a copy of each home that a released version wrote.
func eachStoredHome(t *testing.T, glob string, test func(context.Context, *testing.T, *usho.Client)) {
	files := must(filepath.Glob(glob))
	if len(files) == 0 {
		t.Fatal("no stored home")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			home, archive := t.TempDir(), must(zip.OpenReader(file))
			if err := errors.Join(os.CopyFS(home, archive), archive.Close()); err != nil {
				t.Fatal(err)
			}
			test(deadline(t), t, open(t, usho.Config{Home: home}))
		})
	}
}

func wantJobs(ctx context.Context, t *testing.T, c *usho.Client, want string) {
	t.Helper()
	var listed []string
	for _, job := range must(c.Jobs(ctx, usho.Filter{})) {
		listed = append(listed, job.ID+":"+string(job.Status))
	}
	if got := strings.Join(listed, " "); got != want {
		t.Errorf("jobs: %s", got)
	}
}

func TestStoredHomes(t *testing.T) {
	if *writeHome != "" {
		storeHome(deadline(t), t, *writeHome)
	}
	eachStoredHome(t, "testdata/home-*.zip", func(ctx context.Context, t *testing.T, c *usho.Client) {
		asking, rows, _, todo := storedTeams(true)
		wantJobs(ctx, t, c, "cancelled:cancelled queued:queued edits:done rows:done halted:failed waiting:waiting todo:done")
		if job := must(c.Run(ctx, usho.Request{ID: "todo", Task: "go", Team: todo})); !job.Stored {
			t.Errorf("the same request again: %+v", job)
		}
		want(t, must(c.Run(ctx, usho.Request{Task: "go", Team: todo})), usho.Done, "Already")
		want(t, must(c.Resume(ctx, "waiting", usho.ResumeOptions{Team: asking, Yes: true})), usho.Done, "touched")
		want(t, must(c.Resume(ctx, "halted", usho.ResumeOptions{Team: asking, Yes: true, Limits: team.Limits{Tokens: 999}})), usho.Done, "touched")
		if patch := must(c.Diff(ctx, "edits")); !strings.Contains(patch, "-old\n+new\n") || must(c.Job(ctx, "cancelled")).Task != longTask {
			t.Errorf("the long task is lost, or the patch: %s", patch)
		}
		serve(t, c, usho.ServeOptions{Team: rows})
		want(t, wait(ctx, c, "queued"), usho.Done, "did go")
		if job := must(c.Fork(ctx, "rows", usho.ForkOptions{Failed: true})); job.Counts.Done != 12 || job.Usage.ModelCalls != 1 {
			t.Errorf("%+v", job)
		}
	})
}
