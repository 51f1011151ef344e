package guide_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/usho/usho/internal/schema"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/guide"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/llm/repair"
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
		if c.guided {
			s.replies = []any{native, form(), "408"}
		}
		s.Settings.Calls = c.calls
		s.play(t, sum)
		s.wantRan(t, product)
		if guided := len(s.asked[0].Tools) == 0; guided != c.guided {
			t.Errorf("%+v: guided is %v", c, guided)
		}
	}
}

var described = []string{
	"Here is how to do it:\n```json\n" + `{"name":"calculator","arguments":{"a":12,"b":34,"operation":"multiply"}}` + "\n```",
	"Voici l'appel :\n```json\n" + `{"name":"calculator","arguments":{"a":12,"b":34,"operation":"multiply"}}` + "\n```\nIl donnera le produit.",
	"You can use calculator(a=12, b=34) for that.",
	"Das erledigt `calculator`.",
}

func TestAModelThatOnlyDescribesACallIsGuided(t *testing.T) {
	for _, text := range described {
		s := calculating(strong, text, `{"asks":"job"}`, form(product), form(), "It is 408.")
		if answer := s.play(t, sum); answer != "It is 408." || s.shown != answer {
			t.Errorf("%q: answered %q, and streamed %q", text, answer, s.shown)
		}
		s.wantRan(t, product)
	}
}

func TestAnExplanationOfACallIsAnAnswer(t *testing.T) {
	for _, text := range described {
		s := calculating(strong, text, `{"asks":"syntax"}`)
		if answer := s.play(t, "How is the calculator called?"); answer != text {
			t.Errorf("answered %q, want %q", answer, text)
		}
		s.wantRan(t)
	}
}

func TestACapableModelIsAskedNothingMore(t *testing.T) {
	for _, replies := range [][]any{
		{"I have a calculator."}, {"Which numbers should `calculator` get?"}, {native, "I ran calculator(12, 34), and got 408."},
	} {
		if answer := calculating(strong, replies...).play(t, sum); answer != replies[len(replies)-1] {
			t.Errorf("answered %q", answer)
		}
	}
}

func TestTheFormHoldsAReplyToTheTools(t *testing.T) {
	s := calculating(small, form(product), form(), "It is 408.")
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
	if s.asked[2].Output != nil || !strings.Contains(s.told(2), "12 * 34 = 408") {
		t.Errorf("the answer was asked for with %+v", s.asked[2])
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
		{"```json\n" + form(product) + "\n```", form(), "It is 408."},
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
	s := calculating(small, form(product), form(), `{"n":408}`)
	s.Output, s.Subtask = []byte(`{"type":"object"}`), true
	if answer := s.play(t, sum); answer != `{"n":408}` || string(s.asked[2].Output) != string(s.Output) {
		t.Errorf("answered %q, held to %s", answer, s.asked[2].Output)
	}
}

func TestALaterTaskSeesEarlierAnswers(t *testing.T) {
	s := calculating(small, form(calc(408, 5, "add")), form(), "413")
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
	f.Add("1,2 and ３?", plan("find: Look.", "calculator: Add."), "find(x): error: none")
	f.Fuzz(func(t *testing.T, task, reply, result string) {
		says := slices.Repeat([]string{result}, 100)
		replies := slices.Repeat([]any{reply}, 100)
		for _, s := range []*scene{calculating(small, replies...), office(says, replies...)} {
			s.Model = guide.Wrap(repair.Wrap(s))
			if _, _ = s.Ask(t.Context(), task); len(s.asked) > 60 {
				t.Fatalf("the same reply was asked for %d times", len(s.asked))
			}
		}
	})
}
