//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/test/testmodel"
	"github.com/usho/usho/internal/test/testteam"
	"github.com/usho/usho/pkg/llm/llmtest"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "usho-binary-")
	if err == nil {
		binary, err = testmodel.Build(dir)
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// user has a home, a directory to work in, and a model.
type user struct {
	*testing.T
	dir   string
	env   []string
	model *testmodel.Server
}

func newUser(t *testing.T, script llmtest.Func) *user {
	t.Parallel()
	u := &user{T: t, dir: t.TempDir(), model: testmodel.Start(t, script)}
	u.env = append(u.model.Env(), "USHO_HOME="+t.TempDir(), "USHO_FSYNC=off", "TERM=xterm", "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir())
	return u
}

// with is the same user with more variables.
func (u user) with(env ...string) *user {
	u.env = slices.Concat(u.env, env)
	return &u
}

func (u *user) write(name, content string) {
	u.Helper()
	if err := os.WriteFile(filepath.Join(u.dir, name), []byte(content), 0o644); err != nil {
		u.Fatal(err)
	}
}

// read returns "" for a file that is not there.
func (u *user) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(u.dir, name))
	return string(data)
}

func (u *user) writeTeam(yaml string) { u.write("team.yaml", "model: "+testmodel.Name+"\n"+yaml) }

func (u *user) until(what string, holds func() bool) {
	u.Helper()
	for deadline := time.Now().Add(testteam.Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("gave up waiting for %s", what)
		}
	}
}

type process struct {
	*user
	cmd            *exec.Cmd
	stdout, stderr stream
	terminal       *os.File
	ended          chan struct{}
	seen           int // bytes of stderr that await has passed
}

type stream struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *stream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (u *user) process(args []string) *process {
	p := &process{user: u, cmd: exec.Command(binary, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = u.dir, u.env
	return p
}

func (p *process) started(err error) *process {
	if err != nil {
		p.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		if p.terminal != nil {
			_, _ = io.Copy(&p.stderr, p.terminal) // the end of a terminal is an error
			defer p.terminal.Close()
		}
		_ = p.cmd.Wait()
	}()
	p.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.ended
		if p.Failed() {
			p.Logf("usho %q\nstdout: %s\nstderr: %s", p.cmd.Args[1:], &p.stdout, strings.ReplaceAll(p.stderr.String(), "\x1b", "␛"))
		}
	})
	return p
}

func (u *user) start(args ...string) *process { return u.pipe("", args...) }

func (u *user) pipe(stdin string, args ...string) *process {
	p := u.process(args)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(stdin), &p.stdout, &p.stderr
	return p.started(p.cmd.Start())
}

// onTerminal puts all that the terminal is sent in the process's stderr.
func (u *user) onTerminal(args ...string) (p *process) {
	var err error
	p = u.process(args)
	p.terminal, err = pty.StartWithSize(p.cmd, &pty.Winsize{Rows: 30, Cols: 100})
	return p.started(err)
}

// run expects a command to succeed.
func (u *user) run(args ...string) *process {
	u.Helper()
	return u.start(args...).exits(0)
}

// exits waits for an exit code, which is -1 after a kill.
func (p *process) exits(want int) *process {
	p.Helper()
	select {
	case <-p.ended:
	case <-time.After(testteam.Patience):
		p.Fatalf("usho %q did not end", p.cmd.Args[1:])
	}
	if got := p.cmd.ProcessState.ExitCode(); got != want {
		p.Fatalf("usho %q exited with %d, want %d", p.cmd.Args[1:], got, want)
	}
	return p
}

func (p *process) signal(sig os.Signal) *process {
	p.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		p.Fatal(err)
	}
	return p
}

// await waits for text on stderr, after the text that it last found.
func (p *process) await(text string) *process {
	p.Helper()
	p.until(fmt.Sprintf("%q", text), func() bool { return strings.Contains(p.stderr.String()[p.seen:], text) })
	p.seen += strings.Index(p.stderr.String()[p.seen:], text) + len(text)
	return p
}

func (p *process) types(keys string) *process {
	p.Helper()
	if _, err := p.terminal.WriteString(keys); err != nil {
		p.Fatal(err)
	}
	return p
}

func (p *process) prints(want string) *process {
	p.Helper()
	if got := p.stdout.String(); got != want {
		p.Errorf("usho %q printed %q, want %q", p.cmd.Args[1:], got, want)
	}
	return p
}

func (p *process) shows(parts ...string) *process {
	p.Helper()
	return p.has(p.stdout.String(), parts)
}

func (p *process) says(parts ...string) *process {
	p.Helper()
	return p.has(p.stderr.String(), parts)
}

func (p *process) has(text string, parts []string) *process {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.Errorf("usho %q did not write %q", p.cmd.Args[1:], part)
		}
	}
	return p
}

func decode[T any](p *process) (v T) {
	p.Helper()
	if err := json.Unmarshal([]byte(p.stdout.String()), &v); err != nil {
		p.Fatal(err)
	}
	return v
}

func (p *process) job() usho.Job {
	p.Helper()
	return decode[usho.Job](p)
}

func (u *user) expectRequests(want int) {
	u.Helper()
	if got := len(u.model.Requests()); got != want {
		u.Errorf("the model was asked %d times, want %d", got, want)
	}
}
