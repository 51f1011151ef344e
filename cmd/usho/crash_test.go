//go:build unix

package main

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/usho/usho"
	"github.com/usho/usho/pkg/llm/llmtest"
)

func TestKillDuringAModelCall(t *testing.T) {
	for name, again := range map[string][]string{
		"id":     {"run", "--team", "team.yaml", "--id", "j", "Pay"},
		"resume": {"resume", "j"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGate()
			u := newUser(t, split(steps(use("pay", `{}`), llmtest.Use(delegate("clerk", "File it")), llmtest.Say("Paid")), g.before(echo)))
			u.writeTeam("coordinator: {tools: [pay]}\nworkers: {clerk: {description: Files.}}\n" +
				"tools: {pay: {description: Pays., command: [sh, -c, 'echo paid >> payments']}}")
			p := u.start("run", "--team", "team.yaml", "--id", "j", "Pay")
			u.reaches(g)
			p.signal(os.Kill).exits(-1)
			if job := u.run("show", "j", "--json").job(); job.Status != usho.Interrupted {
				t.Errorf("the job is %s", job.Status)
			}
			g.open()
			elsewhere := u.with()
			if name == "resume" {
				elsewhere.dir = t.TempDir()
			}
			elsewhere.run(again...).prints("Paid\n")
			u.expectRequests(5) // only the call that was in flight is repeated
			if got := u.read("payments"); got != "paid\n" {
				t.Errorf("payments = %q", got)
			}
		})
	}
}

// alive does not count a process that has ended and was never waited for.
func alive(pid string) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
	return len(state) > 0 && !strings.Contains(string(state), "Z")
}

const slowTool = "coordinator: {tools: [pay]}\n" +
	"tools: {pay: {description: Pays., command: [sh, -c, 'sleep 600 & echo $$ $! >> pids; wait']}}"

func (u *user) toolStarts() []string {
	u.Helper()
	u.until("the tool to start", func() bool { return strings.HasSuffix(u.read("pids"), "\n") })
	pids := strings.Fields(u.read("pids"))
	if !alive(pids[0]) || !alive(pids[1]) {
		u.Fatalf("ps does not see %v", pids)
	}
	return pids
}

func (u *user) toolEnds(pids []string) {
	u.Helper()
	u.until("the tool and its child to end", func() bool { return !alive(pids[0]) && !alive(pids[1]) })
}

func TestKillDuringAWrite(t *testing.T) {
	u := newUser(t, steps(use("pay", `{}`), use("pay", `{}`)))
	u.writeTeam(slowTool)
	p := u.start("run", "--team", "team.yaml", "--id", "j", "Pay")
	pids := u.toolStarts()
	p.signal(os.Kill).exits(-1)
	u.toolEnds(pids)

	u.start("resume", "j").exits(3).says("unknown", "may have taken effect")
	if got := strings.Fields(u.read("pids")); len(got) != 2 {
		t.Errorf("the tool ran again: %v", got)
	}
}

func TestSignalsLeaveAJobToResume(t *testing.T) {
	g := newGate()
	u := newUser(t, g.before(echo))
	p := u.onTerminal("run", scripted, "--id", "my job", "Hello")
	u.reaches(g)
	p.types("\x03").exits(130).says("usho resume 'my job'")

	for _, sig := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		p = u.start("resume", "my job", "--json")
		u.reaches(g)
		if job := p.signal(sig).exits(130).job(); job.Status != usho.Interrupted || len(job.Runs) != 1 {
			t.Errorf("after %v: %+v", sig, job)
		}
	}
	u.start("wait", "my job").exits(130).says("usho resume 'my job'")
	g.open()
	u.run("resume", "my job").prints("Hello\n")
}

func TestCancelFromAnotherTerminal(t *testing.T) {
	u := newUser(t, steps(use("pay", `{}`)))
	u.writeTeam(slowTool)
	p := u.start("run", "--team", "team.yaml", "--id", "j", "Pay")
	pids := u.toolStarts()
	u.run("cancel", "j")
	p.exits(1).says("was cancelled")
	u.toolEnds(pids)
}
