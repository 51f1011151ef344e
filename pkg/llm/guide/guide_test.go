package guide_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/usho/usho/internal/schema"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/guide"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/llm/repair"
	"github.com/usho/usho/pkg/tool"
	"github.com/usho/usho/pkg/tool/basic"
)

var (
	strong = llm.Info{Context: 8192, Tools: true, Schema: true}
	small  = llm.Info{Context: 8192, Tools: true, Schema: true, Small: true}
	bare   = llm.Info{Context: 8192}
)

// scene is an agent on a model that gives its replies in order, each a text, a message or an error.
type scene struct {
	agent.Agent
	info    llm.Info
	replies []any

	asked []llm.Request
	ran   []string // the tools' names and arguments
	shown string   // what a person saw streamed
}

func (s *scene) Info(context.Context) (llm.Info, error) { return s.info, nil }

func (s *scene) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	s.asked = append(s.asked, req)
	reply, err := llmtest.Func(func(context.Context, llm.Request) (llm.Message, error) {
		if len(s.asked) > len(s.replies) {
			return llm.Message{}, fmt.Errorf("one request too many: %+v", req.Messages)
		}
		switch reply := s.replies[len(s.asked)-1].(type) {
		case error:
			return llm.Message{}, reply
		case llm.Message:
			return reply, nil
		default:
			return llmtest.Say(fmt.Sprint(reply)), nil
		}
	}).Generate(ctx, req)
	if err == nil {
		_, reply.Truncated = s.replies[len(s.asked)-1].(cut)
	}
	return reply, err
}

// cut is a reply that reached the output limit.
type cut string

type journal struct{ entries []agent.Entry }

func (j *journal) Append(_ context.Context, entries ...agent.Entry) error {
	j.entries = append(j.entries, entries...)
	return nil
}

// play runs a task, which must use up the replies and count each once.
func (s *scene) play(t *testing.T, task string, earlier ...agent.Entry) string {
	t.Helper()
	s.Model = guide.Wrap(repair.Wrap(s))
	s.OnEvent = func(e llm.Event) {
		if s.shown += e.Text; e.Kind == llm.EventDiscard {
			s.shown = ""
		}
	}
	for i, tl := range s.Tools {
		s.Tools[i].Run = func(ctx context.Context, args json.RawMessage) (string, error) {
			s.ran = append(s.ran, tl.Name+string(args))
			return tl.Run(ctx, args)
		}
	}
	var j journal
	outcome, err := s.Run(t.Context(), agent.NewHistory("", "r", &j, append(earlier, agent.Entry{Kind: agent.KindTask, Text: task})...))
	if err != nil {
		t.Fatal(err)
	}
	counted := 0
	for _, e := range j.entries {
		counted += len(e.Usage)
	}
	if paid := slices.DeleteFunc(slices.Clone(s.replies), func(r any) bool { _, failed := r.(error); return failed }); counted != len(paid) {
		t.Errorf("%d model calls were counted, want %d", counted, len(paid))
	}
	return outcome.Answer
}

func (s *scene) wantRan(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(s.ran, want) {
		t.Errorf("ran %q, want %q", s.ran, want)
	}
}

// told is the last message of the nth request.
func (s *scene) told(n int) string { return s.asked[n].Messages[len(s.asked[n].Messages)-1].Text }

// fixed is a tool of at most one string, which always has the same result.
func fixed(name, parameter string, effect tool.Effect, result string) tool.Tool {
	parameters := `{"type":"object"}`
	if parameter != "" {
		parameters = fmt.Sprintf(`{"type":"object","properties":{%q:{"type":"string"}},"required":[%[1]q]}`, parameter)
	}
	return tool.Tool{
		Name: name, Effect: effect, Parameters: []byte(parameters),
		Run: func(context.Context, json.RawMessage) (string, error) { return result, nil },
	}
}

// form writes calls, each given as NAME{ARGUMENTS}, as a guided model does.
func form(calls ...string) string {
	for i, call := range calls {
		name, args, _ := strings.Cut(call, "{")
		calls[i] = fmt.Sprintf(`{"name":%q,"arguments":{%s}`, name, args)
	}
	return `{"calls":[` + strings.Join(calls, ",") + `]}`
}

func calc(a, b int, operation string) string {
	return fmt.Sprintf(`calculator{"a":%d,"b":%d,"operation":%q}`, a, b, operation)
}

func calculating(info llm.Info, replies ...any) *scene {
	return &scene{Agent: agent.Agent{Instructions: "Use the calculator.", Tools: []tool.Tool{basic.Calculator()}}, info: info, replies: replies}
}

const sum = "What is 12 times 34?"

var (
	product = calc(12, 34, "multiply")
	native  = llmtest.Use(llmtest.Call("calculator", strings.TrimPrefix(product, "calculator")))
)

func TestTheModeFollowsTheSettingAndTheModel(t *testing.T) {
	for _, c := range []struct {
		info   llm.Info
		calls  llm.CallMode
		guided bool
	}{
		{strong, "", false}, {strong, llm.CallsAuto, false}, {small, llm.CallsNative, false},
		{small, "", true}, {strong, llm.CallsGuided, true},
	} {
		s := calculating(c.info, native, "408") // a native call is accepted in any mode
		s.Settings.Calls = c.calls
		s.play(t, sum)
		s.wantRan(t, product)
		if guided := len(s.asked[0].Tools) == 0; guided != c.guided {
			t.Errorf("%+v: guided is %v", c, guided)
		}
	}
}

func TestASmallModelOpensNativelyWhenNoToolIsNamed(t *testing.T) {
	s := calculating(small, "Paris.")
	s.Instructions = ""
	if answer := s.play(t, "What is the capital of France?"); answer != "Paris." || len(s.asked[0].Tools) == 0 {
		t.Errorf("%q from %+v", answer, s.asked[0])
	}
	s = calculating(small, native, "408")
	s.Instructions = ""
	if s.play(t, sum); len(s.asked[1].Tools) > 0 {
		t.Error("the answer was not guided")
	}
	s = calculating(small, native, "Hello.")
	s.Instructions = ""
	s.play(t, "Hello!")
	s.wantRan(t)
	s = calculating(small, llmtest.Use(llmtest.Call("calculator", `{"a":{}}`)), form(product), "408")
	s.Instructions = ""
	s.play(t, sum)
	s.wantRan(t, product)
}

func TestALoneWorkerGetsTheTaskInItsOwnWords(t *testing.T) {
	s := calculating(small, form(`clerk{"task":"do_it"}`), form(), "Filed.")
	clerk := fixed("clerk", "task", tool.Write, "Filed.")
	clerk.ShownIn = llm.CallsGuided
	s.Tools = append(s.Tools, clerk)
	s.play(t, "File the report.")
	s.wantRan(t, `clerk{"task":"File the report."}`)
}

func TestTheFormHoldsAReplyToTheTools(t *testing.T) {
	s := calculating(small, form(product), "It is 408.")
	if answer := s.play(t, sum); answer != "It is 408." || s.shown != answer {
		t.Errorf("answered %q, and streamed %q", answer, s.shown)
	}
	for reply, valid := range map[string]bool{form(product): true, form(): true, form(calc(1, 2, "power")): false, form("other{}"): false} {
		if err := schema.Validate(s.asked[0].Output, []byte(reply)); (err == nil) != valid {
			t.Errorf("%s: %v", reply, err)
		}
	}
	if !strings.Contains(s.asked[0].System, "calculator(a: number, b: number, operation: add|subtract|multiply|divide)") {
		t.Errorf("the prompt is %q", s.asked[0].System)
	}
	if s.asked[1].Output != nil || !strings.Contains(s.told(1), "12 * 34 = 408") {
		t.Errorf("the answer was asked for with %+v", s.asked[1])
	}
}

func TestReferencesStayOutOfTheForm(t *testing.T) {
	s := calculating(small, form(), "Hi.")
	s.Tools[0].Parameters = []byte(`{"type":"object","properties":{"p":{"$ref":"#/$defs/p"}},"$defs":{"p":{"type":"string"}}}`)
	s.play(t, "Hello")
	if err := schema.Check(s.asked[0].Output); err != nil || !strings.Contains(s.asked[0].System, "$defs") {
		t.Errorf("%v, with the prompt %q", err, s.asked[0].System)
	}
}

func TestByPromptAlone(t *testing.T) {
	for _, replies := range [][]any{
		{"```json\n" + form(product) + "\n```", "It is 408."},
		{"<tool_call>" + product + "</tool_call>", "[]", "It is 408."},
		{strings.TrimSuffix(form(product), "}]}"), form(product), form(product), "It is 408."},
	} {
		s := calculating(bare, replies...)
		if answer := s.play(t, sum); answer != "It is 408." || s.shown != answer || s.asked[0].Output != nil {
			t.Errorf("%q: answered %q, and streamed %q", replies, answer, s.shown)
		}
		s.wantRan(t, product)
	}
}

func TestGuidanceTakesOverFromFailingNativeCalls(t *testing.T) {
	wrong := llmtest.Use(llmtest.Call("multiply", "{}"))
	for name, failures := range map[string][]any{
		"empty":   {"", "", ""},
		"invalid": {wrong, llmtest.Use(llmtest.Call("calculator", "{}")), wrong},
		"refused": {errors.New("400: this model does not support tools")},
	} {
		s := calculating(strong, append(failures, form(product), form(), "408")...)
		s.play(t, sum)
		s.wantRan(t, product)
		for i, req := range s.asked {
			if guided := len(req.Tools) == 0; guided != (i >= len(failures)) {
				t.Errorf("%s: request %d has the tools %v", name, i, req.Tools)
			}
		}
	}
}

func TestAnOutagePassesThrough(t *testing.T) {
	for _, info := range []llm.Info{strong, small} {
		s := calculating(info, &llm.Error{Fault: llm.FaultOutage})
		s.Model = guide.Wrap(s)
		if _, err := s.Ask(t.Context(), sum); llm.FaultOf(err) != llm.FaultOutage || len(s.asked) != 1 {
			t.Errorf("got %v after %d requests", err, len(s.asked))
		}
	}
}

func TestAStructuredAnswerIsConstrained(t *testing.T) {
	s := calculating(small, form(product), `{"n":408}`)
	s.Output, s.Subtask = []byte(`{"type":"object"}`), true
	if answer := s.play(t, sum); answer != `{"n":408}` || string(s.asked[1].Output) != string(s.Output) {
		t.Errorf("answered %q, held to %s", answer, s.asked[1].Output)
	}
}

func TestALaterTaskSeesEarlierAnswers(t *testing.T) {
	s := calculating(small, form(calc(408, 5, "add")), "413")
	s.play(t, "Add 5.", agent.Entry{Kind: agent.KindTask, Text: sum}, agent.Entry{Kind: agent.KindReply, Message: new(llmtest.Say("408"))})
	s.wantRan(t, calc(408, 5, "add"))
	if turns := s.asked[0].Messages; len(turns) != 3 || turns[1].Text != "408" {
		t.Errorf("the model saw %+v", turns)
	}
}

func TestTheLastStepAnswersTheTask(t *testing.T) {
	s := calculating(bare, form(product), "408")
	s.Steps = 2
	s.play(t, sum)
	if told := s.told(1); !strings.Contains(told, "Request: "+sum) || !strings.Contains(told, "408") {
		t.Errorf("the model was told %q", told)
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(sum, form(product), "12 * 34 = 408")
	f.Add("1,2 and ３?", `{"steps":[{"task":"s","worker":"calculator"}]}`, "")
	f.Fuzz(func(t *testing.T, task, reply, result string) {
		for _, tl := range []tool.Tool{fixed("calculator", "a", tool.Write, result), worker("calculator", result)} {
			s := &scene{info: small, replies: slices.Repeat([]any{reply}, 100)}
			a := agent.Agent{Model: guide.Wrap(repair.Wrap(s)), Tools: []tool.Tool{tl}}
			if _, _ = a.Ask(t.Context(), task); len(s.asked) > 60 {
				t.Fatalf("the same reply was asked for %d times", len(s.asked))
			}
		}
	})
}

// FuzzFindings has workers answer anything: a plan must still come to an end.
func FuzzFindings(f *testing.F) {
	f.Add("Which shift has the keeper?", "get_keeper(otter): error: none", `get_shift(Ida): {"a": 007, "b": "c"}`)
	f.Add("Page 2 times 3.", "The a of b is C.\nkey: value\nother: 1.50", "2 * 3 = 6")
	f.Fuzz(func(t *testing.T, task, first, second string) {
		says := slices.Repeat([]string{first, second}, 10)
		s := zoo(t, answers{"pens": says, "rota": says[1:], "radio": says, "sums": says}, slices.Repeat([]any{plan("rota: Look.", "radio: Page.")}, 100)...)
		s.Model, s.Steps = guide.Wrap(repair.Wrap(s)), 100
		if _, _ = s.Ask(t.Context(), task); len(s.asked) > 60 {
			t.Fatalf("the model was asked %d times", len(s.asked))
		}
	})
}
