//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/usho/usho/internal/test/testmodel"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
)

func TestEachRowThenResultsThenFork(t *testing.T) {
	var mended atomic.Bool
	u := newUser(t, func(_ context.Context, req llm.Request) (llm.Message, error) {
		if task := testmodel.Task(req); task != "bad" || mended.Load() {
			return llmtest.Say(fmt.Sprintf(`{"text":%q,"size":%d}`, "="+task, len(task))), nil
		}
		return llm.Message{}, errors.New("refused")
	})
	u.writeTeam("workers: {w: {description: Measures., output: {type: object}}}")
	u.write("rows.csv", "\ufeffid;text\r\n1;牛乳\r\n2;bad\r\n-3;\"a;b\"\r\n")
	u.start("run", "--team", "team.yaml", "--id", "rows", "--each-row", "rows.csv", "{text}").exits(1).says("usho fork rows --failed")
	u.run("results", "rows").shows(`"output":{"text":"=牛乳","size":6},"model":"openai/scripted","input":{"id":"1","text":"牛乳"}}`+"\n", `"status":"failed"`)
	u.run("results", "rows", "--csv").shows("\n2,bad,,,failed,")

	mended.Store(true)
	u.run("fork", "rows", "--failed", "--id", "again")
	u.expectRequests(4)
	u.run("rm", "rows")
	u.run("results", "again", "--csv", "--bom").
		prints("\ufeffid,text,result_text,size,status,error\n1,牛乳,'=牛乳,6,done,\n2,bad,'=bad,3,done,\n-3,a;b,'=a;b,3,done,\n")
}

func TestWideJobShowsABarAndSurvivesAKill(t *testing.T) {
	g := newGate()
	u := newUser(t, func(ctx context.Context, req llm.Request) (llm.Message, error) {
		if testmodel.Task(req) == "50" {
			return g.before(echo)(ctx, req)
		}
		return echo(ctx, req)
	})
	var rows, want strings.Builder
	for i := range 100 {
		fmt.Fprintln(&rows, i)
		fmt.Fprintf(&want, "%d,%[1]d,done,\n", i)
	}
	u.write("rows.csv", "n\n"+rows.String())
	p := u.onTerminal("run", scripted, "--id", "wide", "--each-row", "rows.csv", "--worker", "math", "{n}")
	p.await("█").await("99/100 · 1485 tokens")
	u.run("results", "wide", "--csv").shows("\n50,,running,\n")
	p.signal(os.Kill).exits(-1)

	u.write("rows.csv", "n\nchanged\n")
	g.open()
	u.run("resume", "wide")
	u.expectRequests(101)
	u.run("results", "wide", "--csv").prints("n,answer,status,error\n" + want.String())
	u.run("show", "wide").shows("and 61 more")
}

func TestEachFile(t *testing.T) {
	u := newUser(t, echo)
	for _, name := range []string{"b.txt", "a.txt", "c.md"} {
		u.write(name, "text")
	}
	u.run("run", scripted, "--id", "j", "--each-file", "*.txt", "--worker", "files", "Read {file}")
	u.run("results", "j", "--csv").prints("file,answer,status,error\na.txt,Read a.txt,done,\nb.txt,Read b.txt,done,\n")
}

func TestForkKeepsStepsOrAddsAMessage(t *testing.T) {
	u := newUser(t, multiply)
	u.run("run", scripted, "--id", "j", "Go")
	u.run("fork", "j", "--step", "1").shows("83810205")
	u.run("fork", "j", "And now?").prints("And now?\n")
	u.expectRequests(4 + 1 + 1)
}
