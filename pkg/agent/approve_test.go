package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/tool"
)

func guarded(log *[]string) tool.Tool {
	t := logged("guarded", log)
	t.Approve = true
	return t
}

func TestApprovalsKeepTheOrderOfCalls(t *testing.T) {
	var log []string
	m := script(t, use(with("write", "1"), with("guarded", "2"), with("write", "3"), with("guarded", "4"), with("guarded", "5")), say("done"))
	a, j := &agent.Agent{Model: m, Tools: []tool.Tool{logged("write", &log), guarded(&log)}}, newJournal("task")
	asks := j.run(t, a).Asks
	equal(t, "asks", len(asks), 3)
	equal(t, "asks after a restart", j.run(t, a).Asks, asks)

	j.decide(t, asks[2], true, "")
	j.decide(t, asks[1], false, "not that one")
	j.decide(t, asks[1], true, "") // a decision is final
	equal(t, "asks left", j.run(t, a).Asks, asks[:1])
	equal(t, "writes so far", log, []string{"1"})

	j.decide(t, asks[0], true, "")
	equal(t, "answer", j.run(t, a).Answer, "done")
	equal(t, "writes", log, []string{"1", "2", "3", "5"})
	contains(t, m.results()[3], "denied", "not that one")
}

func TestApprovalSurvivesTheJournalsEncoding(t *testing.T) {
	var log []string
	m := script(t, use(call("guarded", `{ "text": "a<b && \\u003c" }`)), say("done"))
	a, j := &agent.Agent{Model: m, Tools: []tool.Tool{guarded(&log)}}, newJournal("task")
	ask := j.run(t, a).Asks[0]
	equal(t, "preview", ask.Preview.Text, `guarded {"text":"a<b && \\u003c"}`)
	j.decide(t, ask, true, "")
	equal(t, "answer", j.run(t, a).Answer, "done")
	equal(t, "writes", log, []string{`a<b && \u003c`})
}

func TestChangedPreviewAsksAgain(t *testing.T) {
	for name, changed := range map[string]tool.Preview{"text": {Text: "other"}, "basis": {Text: "diff", Basis: "other"}} {
		t.Run(name, func(t *testing.T) {
			var log []string
			edit, preview := guarded(&log), tool.Preview{Text: "diff"}
			edit.Preview = func(context.Context, json.RawMessage) (tool.Preview, error) { return preview, nil }
			a, j := &agent.Agent{Model: script(t, use(with("guarded", "a")), say("done")), Tools: []tool.Tool{edit}}, newJournal("task")
			first := j.run(t, a).Asks[0]
			j.decide(t, first, true, "")
			preview = changed
			second := j.run(t, a).Asks[0]
			equal(t, "preview", second.Preview, changed)

			j.decide(t, first, true, "")
			equal(t, "asks after the old one was approved again", j.run(t, a).Asks, []agent.Ask{second})
			equal(t, "writes so far", log, nil)
			j.decide(t, second, true, "")
			j.run(t, a)
			equal(t, "writes", log, []string{"a"})
		})
	}
}

func TestPreviewThatFails(t *testing.T) {
	var log []string
	edit := logged("edit", &log)
	edit.Approve = true
	edit.Preview = func(context.Context, json.RawMessage) (tool.Preview, error) {
		if len(log) == 0 {
			return tool.Preview{}, errors.New("no such file")
		}
		return tool.Preview{Text: "diff"}, nil
	}
	m := script(t, use(with("edit", "early"), with("guarded", "create"), with("edit", "late")), say("done"))
	a, j := &agent.Agent{Model: m, Tools: []tool.Tool{edit, guarded(&log)}}, newJournal("task")
	for _, want := range []string{"guarded", "edit"} { // the late edit waits for the call that it rests on
		asks := j.run(t, a).Asks
		equal(t, "asks", len(asks), 1)
		equal(t, "tool", asks[0].Tool, want)
		j.decide(t, asks[0], true, "")
	}
	j.run(t, a)
	equal(t, "results", m.results(), []string{"error: no such file", "wrote create", "wrote late"})
}

func TestAllowSkipsTheQuestionButNotADenial(t *testing.T) {
	var log []string
	m := script(t, use(with("guarded", "a"), with("guarded", "b")), use(with("guarded", "c")), say("done"))
	a, j := &agent.Agent{Model: m, Tools: []tool.Tool{guarded(&log)}}, newJournal("task")
	j.decide(t, j.run(t, a).Asks[0], false, "")
	a.Allow = func(tool.Tool, llm.Call, bool) bool { return true }
	equal(t, "answer", j.run(t, a).Answer, "done")
	equal(t, "writes", log, []string{"b", "c"})
}

func TestInterruptedWrite(t *testing.T) {
	var log []string
	m := script(t, use(with("write", "pay")), use(with("write", "other"), call("write", `{ "text" : "pay" }`)), use(with("write", "pay")), say("done"))
	a, j := &agent.Agent{Model: m, Tools: []tool.Tool{logged("write", &log)}}, newJournal("task")
	a.Allow = func(_ tool.Tool, _ llm.Call, again bool) bool { return !again }
	for _, kind := range []agent.Kind{agent.KindStart, agent.KindResult} {
		j.refuse = func(e agent.Entry) bool { return e.Kind == kind }
		_, err := a.Run(t.Context(), j.history())
		equal(t, "error", err, errCrash)
	}
	j.refuse = nil
	ask := j.run(t, a).Asks[0]
	contains(t, m.results()[0], "outcome is unknown")
	equal(t, "marked as a repeat", ask.Again, true)
	equal(t, "writes before the approval", log, []string{"pay", "other"})

	j.decide(t, ask, true, "")
	equal(t, "answer", j.run(t, a).Answer, "done")
	equal(t, "writes", log, []string{"pay", "other", "pay", "pay"})
}

func TestNewTaskAbandonsOpenCalls(t *testing.T) {
	var log []string
	m := script(t, use(with("write", "a"), with("write", "b")), say("done"))
	a, j := &agent.Agent{Model: m, Tools: []tool.Tool{logged("write", &log)}}, newJournal("task")
	j.refuse = func(e agent.Entry) bool { return e.Kind == agent.KindResult }
	_, err := a.Run(t.Context(), j.history())
	equal(t, "error", err, errCrash)

	j.refuse = nil
	j.add(agent.Entry{Kind: agent.KindTask, Text: "never mind"})
	j.run(t, a)
	equal(t, "writes", log, []string{"a"})
	contains(t, m.results()[0], "outcome is unknown")
	contains(t, m.results()[1], "stopped")
}
