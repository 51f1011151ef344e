//go:build unix

package main

import (
	"testing"

	"github.com/usho/usho"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
)

func writes(name string) llm.Call {
	return llmtest.Call("write_file", `{"path":"`+name+`","content":"new\n"}`)
}

func newEditor(t *testing.T, replies ...llm.Message) *user {
	u := newUser(t, steps(replies...))
	u.writeTeam("task: Edit\ncoordinator: {tools: [write_file]}")
	u.write("a", "old\n")
	return u
}

func (u *user) expectFiles(want map[string]string) {
	u.Helper()
	for name, content := range want {
		if got := u.read(name); got != content {
			u.Errorf("%s has %q, want %q", name, got, content)
		}
	}
}

func TestApprovalWithoutATerminal(t *testing.T) {
	u := newEditor(t, llmtest.Use(writes("a"), writes("b")))
	job := u.start("run", "--team", "team.yaml", "--id", "j", "--json").exits(3).says("│ -old\n│ +new\n", "usho approve j ", "usho resume j").job()
	if job.Status != usho.Waiting || len(job.Approvals) != 2 {
		t.Fatalf("job = %+v", job)
	}
	a, b := job.Approvals[0].ID, job.Approvals[1].ID
	u.start("approve", "j").exits(2).says(a, b)
	u.run("approve", "j", a)
	u.start("deny", "j", a).exits(1)
	u.run("deny", "j", b, "--reason", "one is enough").says("usho resume j")
	u.expectFiles(map[string]string{"a": "old\n"})

	u.run("resume", "j").shows("one is enough")
	u.expectFiles(map[string]string{"a": "new\n", "b": ""})
}

func TestApprovalsOnATerminal(t *testing.T) {
	u := newEditor(t, llmtest.Use(writes("a")), llmtest.Use(writes("b")), llmtest.Use(writes("c")), llmtest.Use(writes("d")))
	p := u.onTerminal("run", "--team", "team.yaml")
	p.await("\x1b[31m-old").await("\x1b[32m+new").await("Allow it?").types("y\r")
	p.await("Allow it?").types("n\r").await("why").types("not that one\r").await("not that one")
	p.await("Allow it?").types("a\r").exits(0)
	u.expectFiles(map[string]string{"a": "new\n", "b": "", "c": "new\n", "d": "new\n"})
}

func TestLeavingAQuestionOpen(t *testing.T) {
	u := newEditor(t, llmtest.Use(writes("a")), llmtest.Use(writes("b")))
	u.onTerminal("run", "--team", "team.yaml", "--id", "j").await("Allow it?").types("\x04").exits(3).says("usho approve j")
	u.onTerminal("resume", "j").await("Allow it?").types("\x03").exits(130).says("usho resume j")

	p := u.onTerminal("resume", "j").await("Allow it?")
	u.run("approve", "j")
	p.await("Allow it?").types("y\r").exits(0)
	u.expectFiles(map[string]string{"a": "new\n", "b": "new\n"})
}
