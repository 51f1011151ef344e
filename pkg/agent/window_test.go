package agent_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/tool"
)

var footer = regexp.MustCompile(`\n\[\d+ more bytes: .* id "(.+)" and offset (\d+)\]$`)

func isSummaryRequest(req llm.Request) bool { return strings.HasPrefix(req.System, "Summarise") }

// tokens counts a request as a tokenizer might, at four bytes each.
func tokens(req llm.Request) int {
	n := len(req.System)
	for _, t := range req.Tools {
		n += len(t.Description) + len(t.Parameters)
	}
	for _, m := range req.Messages {
		n += len(m.Text)
	}
	return n / 4
}

func TestLongResultIsReadPageByPage(t *testing.T) {
	long := strings.Repeat("鵜飼い ", 2000) + strings.Repeat("a line\n", 2000)
	for name, instructions := range map[string]string{"short instructions": "", "long instructions": strings.Repeat("x", 5000)} {
		t.Run(name, func(t *testing.T) {
			var read strings.Builder
			m := watch(t, func(_ context.Context, req llm.Request) (llm.Message, error) {
				if isSummaryRequest(req) {
					return say("reading"), nil
				}
				if len(req.Messages) == 1 {
					return use(with("long", "")), nil
				}
				page := last(req.Messages).Text
				if !utf8.ValidString(page) {
					t.Error("a page splits a character")
				}
				read.WriteString(footer.ReplaceAllString(page, ""))
				if next := footer.FindStringSubmatch(page); next != nil {
					return use(call("read_result", fmt.Sprintf(`{"id":%q,"offset":%s}`, next[1], next[2]))), nil
				}
				return say("done"), nil
			})
			m.window = 4096
			j := newJournal("task")
			j.run(t, &agent.Agent{Model: m, Instructions: instructions, Steps: 100, Tools: []tool.Tool{
				textTool("long", tool.Read, func(string) string { return long }),
			}})
			equal(t, "the pages make up the result", read.String() == long, true)
			equal(t, "the journal has it whole", j.entries(agent.KindResult)[0].Text == long, true)
			equal(t, "tools before and after", []int{len(m.requests[0].Tools), len(m.requests[1].Tools)}, []int{1, 2})
		})
	}
}

func TestReadResultElsewhere(t *testing.T) {
	m := script(t, use(call("delegate", "")), use(
		call("read_result", `{"id":"child"}`), call("read_result", `{"id":"child","offset":99}`), call("read_result", `{"id":"nobody"}`),
	), say("done"))
	a, j := &agent.Agent{Model: m, Tools: []tool.Tool{{Name: "delegate"}}}, newJournal("task")
	a.Lookup = func(_ context.Context, id string) (string, error) {
		if id != "child" {
			return "", fmt.Errorf("no %s", id)
		}
		return "in full", nil
	}
	outcome := j.run(t, a)
	if err := j.history().Resolve(t.Context(), outcome.Room, agent.Result{Call: outcome.Calls[0].ID, Text: "in brief", Partial: true}); err != nil {
		t.Fatal(err)
	}
	j.run(t, a)
	equal(t, "results", m.results(), []string{"in brief", "in full", "error: offset must be from 0 to 7", "error: no nobody"})
}

func TestHugeResultSaysWhatWasDropped(t *testing.T) {
	huge := textTool("huge", tool.Read, func(string) string { return strings.Repeat("x", 8<<20+5) })
	var kept string
	j := newJournal("task")
	j.refuse = func(e agent.Entry) bool { kept = e.Text; return e.Kind == agent.KindResult }
	_, err := (&agent.Agent{Model: script(t, use(with("huge", ""))), Tools: []tool.Tool{huge}}).Run(t.Context(), j.history())
	equal(t, "error", err, errCrash)
	contains(t, kept[8<<20:], "5 more bytes were dropped")
}

var fact = regexp.MustCompile(`fact\d+`)

// collector gathers facts, one a step, and answers with all that it can still see. It refuses a
// request of more than limit tokens.
func collector(t *testing.T, facts, limit int) (*spy, *agent.Agent) {
	m := watch(t, func(_ context.Context, req llm.Request) (llm.Message, error) {
		if tokens(req) > limit {
			return llm.Message{}, &llm.Error{Fault: llm.FaultOverflow, Message: "too long"}
		}
		var known []string
		for _, m := range req.Messages {
			known = append(known, fact.FindAllString(m.Text, -1)...)
		}
		slices.Sort(known)
		if known = slices.Compact(known); len(known) == facts || isSummaryRequest(req) {
			return say(strings.Join(known, " ")), nil
		}
		return use(with("look", fmt.Sprint(len(known)))), nil
	})
	look := textTool("look", tool.Read, func(n string) string { return "fact" + n + "\n" + strings.Repeat("filler\n", 150) })
	return m, &agent.Agent{Model: m, Instructions: "Collect.", Tools: []tool.Tool{look}, Steps: 100}
}

func TestAMessageOutlastsSummariesWordForWord(t *testing.T) {
	m, a := collector(t, 30, 2048)
	m.window = 2048
	a.Inbox = func(context.Context) ([]agent.Message, error) {
		return []agent.Message{{ID: "1", Text: "Mind the gap"}}, nil
	}
	newJournal("the task").run(t, a)
	for _, req := range m.requests {
		if !isSummaryRequest(req) {
			equal(t, "times that the message is there", strings.Count(fmt.Sprint(req.Messages), "Mind the gap"), 1)
		}
	}
}

func TestCompaction(t *testing.T) {
	for name, claimed := range map[string]int{"known window": 2048, "window smaller than claimed": 1_000_000} {
		t.Run(name, func(t *testing.T) {
			m, a := collector(t, 30, 2048)
			m.window = claimed
			var streamed []string
			a.OnEvent = func(e llm.Event) { streamed = append(streamed, e.Text) }
			j := newJournal("the task")
			answer := j.run(t, a).Answer
			equal(t, "facts in the answer", len(strings.Fields(answer)), 30)
			equal(t, "streamed", streamed, []string{answer})
			equal(t, "calls", len(j.entries(agent.KindResult)), 30)

			refused, counted := 0, 0
			for _, req := range m.requests {
				if tokens(req) > 2048 {
					refused++
				}
				if !isSummaryRequest(req) {
					equal(t, "first message", req.Messages[0].Text, "the task")
					contains(t, req.System, "Collect.")
				}
			}
			for _, e := range j.entries() {
				counted += len(e.Usage)
			}
			equal(t, "model calls counted", counted, len(m.requests)-refused)
			if refused > 2 || refused > 0 && claimed == 2048 {
				t.Errorf("%d requests were too large", refused)
			}
		})
	}
}

func TestCompactionKeepsTheLatestTaskOfAChat(t *testing.T) {
	m := watch(t, func(_ context.Context, req llm.Request) (llm.Message, error) {
		if isSummaryRequest(req) {
			return say("earlier talk"), nil
		}
		return say("to " + last(req.Messages).Text + strings.Repeat(".", 900)), nil
	})
	m.window = 1024
	j := &journal{}
	for turn := range 8 {
		j.add(agent.Entry{Kind: agent.KindTask, Text: fmt.Sprint("turn ", turn)})
		contains(t, j.run(t, &agent.Agent{Model: m}).Answer, fmt.Sprint("to turn ", turn))
	}
	contains(t, last(m.requests).Messages[0].Text, "earlier talk")
}

func TestEmptySummaryKeepsWhatFits(t *testing.T) {
	m, a := collector(t, 30, 2048)
	collect := m.generate
	m.window, a.Steps, m.generate = 2048, 8, func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if isSummaryRequest(req) {
			return llm.Reply{}, nil
		}
		return collect(ctx, req)
	}
	j := newJournal("task")
	_, _ = a.Run(t.Context(), j.history()) // it runs out of steps
	contains(t, j.entries(agent.KindSummary)[0].Text, "fact0", "did not fit")
}

func TestTaskThatCannotFit(t *testing.T) {
	for window, requests := range map[int]int{1024: 0, 1_000_000: 1} {
		m, a := collector(t, 1, 1024)
		m.window = window
		_, err := a.Ask(t.Context(), strings.Repeat("word ", 2000))
		contains(t, fmt.Sprint(err), "too large for the model", "context")
		equal(t, "fault", llm.FaultOf(err), llm.FaultRequest)
		equal(t, "requests", len(m.requests), requests)
	}
}
