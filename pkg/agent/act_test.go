package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/tool"
)

func TestReadsRunSideBySideAndWritesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		sleep := func(text string) string {
			from := time.Since(start)
			d, _ := time.ParseDuration(text)
			time.Sleep(d)
			return fmt.Sprint(from, "-", time.Since(start))
		}
		m := script(t, use(
			with("read", "3s"), with("read", "1s"), with("write", "1s"), with("again", "1s"), with("read", "2s"), with("read", "1s"),
		), say("done"))
		newJournal("task").run(t, &agent.Agent{Model: m, Tools: []tool.Tool{
			textTool("read", tool.Read, sleep), textTool("write", "", sleep), textTool("again", tool.Idempotent, sleep),
		}})
		equal(t, "times, in the order of the calls", m.results(), []string{"0s-3s", "0s-1s", "3s-4s", "4s-5s", "5s-7s", "5s-6s"})
	})
}

func TestCallIDsAreTheLoopsOwn(t *testing.T) {
	id := tool.New("id", "", tool.Read, func(ctx context.Context, _ struct{}) (string, error) { return tool.CallID(ctx), nil })
	same := llm.Call{ID: "call_0", Name: "id"}
	m := script(t, use(same, same), use(same), say("done"))
	newJournal("task").run(t, &agent.Agent{Model: m, Tools: []tool.Tool{id}})
	equal(t, "ids", m.results(), []string{"job-r-1c1", "job-r-1c2", "job-r-2c1"})
}

func TestFailuresAreResults(t *testing.T) {
	tools := []tool.Tool{
		echo,
		tool.New("fail", "", tool.Write, func(context.Context, struct{}) (string, error) { return "", errors.New("no luck") }),
		tool.New("panic", "", tool.Read, func(context.Context, struct{}) (string, error) { panic("oh no") }),
		{Name: "anything", Run: func(context.Context, json.RawMessage) (string, error) { return "ran", nil }},
	}
	for name, c := range map[string]struct {
		call llm.Call
		want []string
	}{
		"unknown tool":     {call("eho", `{}`), []string{`no tool named "eho"`, "echo, fail, panic"}},
		"missing argument": {call("echo", `{}`), []string{"bad arguments for echo", `"required":["text"]`}},
		"wrong type":       {call("echo", `{"text":1}`), []string{"text", "string"}},
		"extra argument":   {call("echo", `{"text":"a","Text":"b"}`), []string{"Text"}},
		"cut short":        {call("anything", `{"text":"a`), []string{"not a JSON object"}},
		"not an object":    {call("anything", `[1]`), []string{"not a JSON object"}},
		"error":            {call("fail", `null`), []string{"error: no luck"}},
		"panic":            {call("panic", ``), []string{"panicked: oh no"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := script(t, use(c.call, with("echo", "next")), say("done"))
			equal(t, "answer", newJournal("task").run(t, &agent.Agent{Model: m, Tools: tools}).Answer, "done")
			messages := last(m.requests).Messages
			contains(t, messages[2].Text, c.want...)
			equal(t, "marked as errors", []bool{messages[2].IsError, messages[3].IsError}, []bool{true, false})
			if sent := messages[1].Calls[0].Arguments; !json.Valid(sent) || sent[0] != '{' {
				t.Errorf("the history holds the arguments %s", sent)
			}
		})
	}
}

func TestResultsAreAlwaysText(t *testing.T) {
	m := script(t, use(with("echo", " "), with("bytes", "")), say("done"))
	bytes := textTool("bytes", tool.Read, func(string) string { return "a\xffb" })
	newJournal("task").run(t, &agent.Agent{Model: m, Tools: []tool.Tool{echo, bytes}})
	equal(t, "results", m.results(), []string{"(no output)", "a\uFFFDb"})
}

func TestPendingCallsWaitForTheirResults(t *testing.T) {
	m := script(t, use(with("later", "a"), with("echo", "now"), with("later", "b")), say("done"))
	a := &agent.Agent{Model: m, Tools: []tool.Tool{echo, {Name: "later"}}}
	j := newJournal("task")
	outcome := j.run(t, a)
	equal(t, "pending calls", len(outcome.Calls), 2)
	equal(t, "outcome of a second run", j.run(t, a), outcome)

	for i, text := range []string{"B", "A"} {
		if err := j.history().Resolve(t.Context(), outcome.Room, agent.Result{Call: outcome.Calls[1-i].ID, Text: text}); err != nil {
			t.Fatal(err)
		}
		equal(t, "pending", j.run(t, a).Pending(), i == 0)
	}
	equal(t, "results", m.results(), []string{"A", "now", "B"})
}

func TestCancelIsNoResult(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	stop := tool.New("stop", "", tool.Read, func(ctx context.Context, _ struct{}) (string, error) {
		cancel(errCrash)
		return "resumed", ctx.Err()
	})
	m := script(t, use(call("stop", "")), say("done"))
	a, j := &agent.Agent{Model: m, Tools: []tool.Tool{stop}}, newJournal("task")
	_, err := a.Run(ctx, j.history())
	equal(t, "error", err, errCrash)
	j.run(t, a)
	equal(t, "results", m.results(), []string{"resumed"})
}

func TestProceedStopsBetweenWrites(t *testing.T) {
	var log []string
	m := script(t, use(with("write", "a"), with("write", "b")), say("done"))
	a, j := &agent.Agent{Model: m, Tools: []tool.Tool{logged("write", &log)}}, newJournal("task")
	a.Proceed = func() error {
		if len(log) > 0 {
			return errCrash
		}
		return nil
	}
	_, err := a.Run(t.Context(), j.history())
	equal(t, "error", err, errCrash)
	equal(t, "writes", log, []string{"a"})
	a.Proceed = nil
	j.run(t, a)
	equal(t, "results", m.results(), []string{"wrote a", "wrote b"})
}

type journalFunc func(entries ...agent.Entry)

func (f journalFunc) Append(_ context.Context, entries ...agent.Entry) error {
	f(entries...)
	return nil
}

func TestEntriesOfACallNameItsTool(t *testing.T) {
	send := tool.New("send", "", tool.Write, func(context.Context, struct{}) (string, error) { return "sent", nil })
	a := agent.Agent{Model: llmtest.Script(llmtest.Use(llmtest.Call("send", "{}")), llmtest.Say("Done.")), Tools: []tool.Tool{send}}
	var got string
	journal := journalFunc(func(entries ...agent.Entry) { got += string(entries[0].Kind) + ":" + entries[0].Tool + " " })
	_, err := a.Run(t.Context(), agent.NewHistory("j", "r", journal, agent.Entry{Kind: agent.KindTask, Text: "Send it."}))
	if want := "reply: start:send result:send reply: "; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
