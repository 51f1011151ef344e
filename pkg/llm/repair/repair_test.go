package repair_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/llm/repair"
	"github.com/usho/usho/pkg/tool"
	"github.com/usho/usho/pkg/tool/basic"
)

// turn is a model's reply, or its failure.
type turn struct {
	llm.Message
	cut bool
	err error
}

// queue gives its turns in order, and the last for ever.
type queue struct {
	llmtest.Func
	turns []turn
	asked []llm.Request
}

func (q *queue) Generate(_ context.Context, req llm.Request) (llm.Reply, error) {
	t := q.turns[min(len(q.asked), len(q.turns)-1)]
	q.asked = append(q.asked, req)
	return llm.Reply{Message: t.Message, Truncated: t.cut, Usage: []llm.Usage{{Input: 1}}}, t.err
}

var (
	good    = turn{Message: llmtest.Use(llmtest.Call("add", `{"a": 1}`))}
	request = llm.Request{
		Messages: []llm.Message{{Role: llm.RoleUser, Text: "Go."}},
		Tools:    []llm.Tool{{Name: "add"}, {Name: "math", ShownIn: llm.CallsGuided}},
	}
)

func say(text string) turn { return turn{Message: llmtest.Say(text)} }

func TestAGoodReplyCostsOneCall(t *testing.T) {
	for _, first := range []turn{good, say("Done."), {Message: llmtest.Use(llmtest.Call("math", "{}"))}} {
		q := &queue{turns: []turn{first}}
		reply, err := repair.Wrap(q).Generate(t.Context(), request)
		if err != nil || len(q.asked) != 1 || len(reply.Notes) > 0 || len(reply.Message.Calls) != len(first.Calls) {
			t.Errorf("got %+v, %v after %d calls", reply, err, len(q.asked))
		}
		if tools := q.asked[0].Tools; len(tools) != 1 || tools[0].Name != "add" {
			t.Errorf("the model was shown %v", tools)
		}
	}
}

func TestAFlawIsNamedAndTheModelAskedAgain(t *testing.T) {
	for flaw, first := range map[string]turn{
		"empty":               {},
		"cut off":             {Message: good.Message, cut: true},
		"ends too early":      say(`<tool_call>{"name": "add", "arguments": {"a": 1`),
		"not clear":           say("Here:\n" + `{"name": "add", "arguments": {}}`),
		"two different sets":  {Message: llmtest.Use(llmtest.Call("add", `{"a": 1}{"a": 2}`))},
		"could not be parsed": {err: &llm.Error{Fault: llm.FaultMalformed, Message: "bad XML"}},
	} {
		q := &queue{turns: []turn{first, good}}
		reply, err := repair.Wrap(q).Generate(t.Context(), request)
		if err != nil || len(reply.Message.Calls) != 1 || len(reply.Usage) != 2 || len(reply.Notes) != 1 {
			t.Fatalf("%s: got %+v, %v", flaw, reply, err)
		}
		told := q.asked[1].Messages
		if !strings.Contains(told[len(told)-1].Text, flaw) || !strings.Contains(reply.Notes[0].Text, flaw) {
			t.Errorf("%s: the model was told %+v, and the note is %v", flaw, told, reply.Notes)
		}
	}
}

func TestThreeUnusableRepliesFail(t *testing.T) {
	reply, err := repair.Wrap(&queue{turns: []turn{{Message: good.Message, cut: true}}}).Generate(t.Context(), request)
	if llm.FaultOf(err) != llm.FaultMalformed || !strings.Contains(err.Error(), "max_output") || len(reply.Usage) != 3 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestAModelThatInsistsHasAnswered(t *testing.T) {
	text := "Here:\n" + `{"name": "add", "arguments": {}}`
	reply, err := repair.Wrap(&queue{turns: []turn{say(text)}}).Generate(t.Context(), request)
	if err != nil || reply.Message.Text != text || len(reply.Message.Calls) > 0 || len(reply.Usage) != 2 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestAnOutageIsNotTheModelsFault(t *testing.T) {
	q := &queue{turns: []turn{{err: &llm.Error{Fault: llm.FaultOutage}}}}
	if _, err := repair.Wrap(q).Generate(t.Context(), request); llm.FaultOf(err) != llm.FaultOutage || len(q.asked) != 1 {
		t.Errorf("got %v after %d calls", err, len(q.asked))
	}
}

// sample is a bad reply to a request for 12345 × 6789, and what should come of it.
type sample struct {
	ID, Wire, Expect string
	Reply            struct {
		Content, Thinking, Finish string
		Calls                     []llm.Call
	}
}

func (s sample) turn() turn {
	for i, call := range s.Reply.Calls {
		var text string
		if s.Wire == "openai" && json.Unmarshal(call.Arguments, &text) == nil {
			s.Reply.Calls[i].Arguments = []byte(text)
		}
	}
	return turn{Message: llm.Message{Text: s.Reply.Content, Thinking: s.Reply.Thinking, Calls: s.Reply.Calls}, cut: s.Reply.Finish == "length"}
}

func TestSamplesOfBadReplies(t *testing.T) {
	path := os.Getenv("USHO_TEST_FAULTS")
	if path == "" {
		t.Skip("set USHO_TEST_FAULTS to a JSON file of malformed replies")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var samples []sample
	if err := json.Unmarshal(data, &samples); err != nil || len(samples) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, s := range samples {
		t.Run(s.ID, func(t *testing.T) {
			var ran string
			calculator := basic.Calculator()
			calculator.Run = func(ctx context.Context, args json.RawMessage) (string, error) {
				result, err := basic.Calculator().Run(ctx, args)
				ran += result
				return result, err
			}
			q := &queue{turns: []turn{s.turn(), say("Done.")}}
			a := agent.Agent{Model: repair.Wrap(q), Tools: []tool.Tool{calculator}}
			outcome, err := a.Ask(t.Context(), "Multiply 12345 by 6789.")
			if err != nil {
				t.Fatal(err)
			}
			told := q.asked[len(q.asked)-1].Messages
			last := told[len(told)-1]
			right := map[string]bool{
				"call":    ran == "12345 * 6789 = 83810205" && last.Text == ran && len(q.asked) == 2,
				"correct": ran == "" && (last.IsError || strings.Contains(last.Text, "could not be used")) && outcome.Answer == "Done.",
				"answer":  ran == "" && outcome.Answer == s.Reply.Content && len(q.asked) == 1,
			}
			if !right[s.Expect] {
				t.Errorf("want %s: ran %q, told the model %q, answered %q", s.Expect, ran, last.Text, outcome.Answer)
			}
		})
	}
}
