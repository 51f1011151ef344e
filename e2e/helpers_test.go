package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/test/testteam"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

func TestMain(m *testing.M) {
	os.Unsetenv("NATS_URL") //nolint:errcheck // the name is valid
	os.Exit(m.Run())
}

// deadline ends a test that is stuck with an error, and not with the whole package's timeout.
func deadline(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testteam.Patience)
	t.Cleanup(cancel)
	return ctx
}

func open(t testing.TB, cfg usho.Config) *usho.Client {
	t.Helper()
	if cfg.Home == "" {
		cfg.Home = t.TempDir()
	}
	cfg.NoSync = true
	c, err := usho.Open(deadline(t), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// setup is a parallel test with a home of its own.
func setup(t *testing.T) (context.Context, *usho.Client) {
	t.Parallel()
	return deadline(t), open(t, usho.Config{})
}

// serve serves pools until stop is called, or the test ends.
func serve(t testing.TB, c *usho.Client, o usho.ServeOptions) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := c.Serve(ctx, o); err != nil {
			t.Error(err)
		}
	})
	stop = func() {
		cancel()
		wg.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// must fails the test, by a panic that shows where, on an error.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func want(t testing.TB, job usho.Job, status usho.Status, parts ...string) {
	t.Helper()
	if job.Status != status {
		t.Fatalf("the job is %s (%s%s), want %s", job.Status, job.Answer, job.Error, status)
	}
	for _, part := range parts {
		if text := job.Answer + job.Error; !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// eventually polls for what has no signal of its own.
func eventually(ctx context.Context, t testing.TB, what string, holds func() bool) {
	t.Helper()
	for !holds() {
		if ctx.Err() != nil {
			t.Fatalf("never happened: %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// teamOf has a coordinator and one worker, w, each with its own model. The worker has the tools.
func teamOf(coordinator, worker llm.Model, tools ...tool.Tool) *team.Team {
	w := team.Agent{Model: team.Models{"test/w"}}
	for _, t := range tools {
		w.Tools = append(w.Tools, t.Name)
	}
	return &team.Team{
		Model: team.Models{"test/c"}, Workers: map[string]team.Agent{"w": w}, Funcs: tools,
		Custom: map[string]llm.Model{"test/c": coordinator, "test/w": worker},
	}
}

func editWorker(t *team.Team, edit func(*team.Agent)) *team.Team {
	w := t.Workers["w"]
	edit(&w)
	t.Workers["w"] = w
	return t
}

// relay makes some calls, and then answers with their results.
func relay(calls ...llm.Call) llmtest.Func {
	return func(_ context.Context, req llm.Request) (llm.Message, error) {
		if req.Messages[len(req.Messages)-1].Role == llm.RoleUser {
			return llmtest.Use(calls...), nil
		}
		return llmtest.Say(results(req)), nil
	}
}

func results(req llm.Request) string {
	var all []string
	for _, m := range req.Messages {
		if m.Role == llm.RoleTool {
			all = append(all, m.Text)
		}
	}
	return strings.Join(all, "|")
}

// fanOut delegates the tasks t1 to tN to w.
func fanOut(n int) llm.Call {
	tasks := make([]map[string]string, n)
	for i := range tasks {
		tasks[i] = map[string]string{"worker": "w", "task": fmt.Sprint("t", i+1)}
	}
	return llmtest.Call("delegate", `{"tasks":`+string(must(json.Marshal(tasks)))+`}`)
}

func answering(f func(ctx context.Context, task string) (string, error)) llmtest.Func {
	return func(ctx context.Context, req llm.Request) (llm.Message, error) {
		text, err := f(ctx, req.Messages[0].Text)
		return llmtest.Say(text), err
	}
}

var echo = answering(func(_ context.Context, task string) (string, error) { return "did " + task, nil })

// gate is a model that holds each call until it is opened.
type gate struct {
	entered chan string
	left    chan struct{}
	open    chan struct{}
}

func newGate() *gate {
	return &gate{make(chan string, 1024), make(chan struct{}, 1024), make(chan struct{})}
}

func (g *gate) model() llmtest.Func {
	return answering(func(ctx context.Context, task string) (string, error) {
		g.entered <- task
		defer func() { g.left <- struct{}{} }()
		select {
		case <-g.open:
			return "did " + task, nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
}

// counter counts by key.
type counter struct {
	mu sync.Mutex
	n  map[string]int
}

func (c *counter) add(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.n == nil {
		c.n = map[string]int{}
	}
	c.n[key]++
}

func (c *counter) total() (total, most int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.n {
		total, most = total+n, max(most, n)
	}
	return total, most
}

// model counts the calls of a model, by task and step.
func (c *counter) model(m llmtest.Func) llmtest.Func {
	return func(ctx context.Context, req llm.Request) (llm.Message, error) {
		c.add(fmt.Sprint(req.Messages[0].Text, "/", llmtest.Step(req)))
		return m(ctx, req)
	}
}

// tool is a write called touch, which needs approval and counts its calls by their ids.
func (c *counter) tool() tool.Tool {
	t := tool.New("touch", "", tool.Write, func(ctx context.Context, _ struct{}) (string, error) {
		c.add(tool.CallID(ctx))
		return "touched", nil
	})
	t.Approve = true
	return t
}

var touch = llmtest.Call("touch", `{}`)

func writeFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// rowFile has a column n, from 1.
func rowFile(t testing.TB, dir string, rows int) string {
	var csv strings.Builder
	csv.WriteString("n,name\n")
	for i := range rows {
		fmt.Fprintf(&csv, "%d,row%d\n", i+1, i+1)
	}
	return writeFile(t, dir, "rows.csv", csv.String())
}

// background runs f, and returns a function that waits for its job.
func background(f func() (usho.Job, error)) func() (usho.Job, error) {
	wait := sync.OnceValues(f)
	go wait() //nolint:errcheck // the caller gets it
	return wait
}

// solo is a team of one agent with some tools.
func solo(m llm.Model, tools ...string) *team.Team {
	return &team.Team{Model: team.Models{"test/c"}, Coordinator: team.Agent{Tools: tools}, Custom: map[string]llm.Model{"test/c": m}}
}

func write(path, content string) llm.Call {
	return llmtest.Call("write_file", fmt.Sprintf(`{"path":%q,"content":%q}`, path, content))
}
