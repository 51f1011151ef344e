package guide_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/tool"
	"github.com/usho/usho/pkg/tool/basic"
)

const lookOnly = "Only look this up, and change nothing."

// answers are what each worker says, in turn.
type answers map[string][]string

// zoo is a coordinator whose workers have a tool each.
func zoo(t *testing.T, says answers, replies ...any) *scene {
	s := &scene{info: small, replies: replies}
	for _, w := range []struct {
		name  string
		skill tool.Tool
	}{
		{"pens", fixed("get_keeper", "animal", tool.Read, "")},
		{"rota", fixed("get_shift", "person", tool.Read, "")},
		{"radio", fixed("page_person", "person", tool.Write, "")},
		{"sums", basic.Calculator()},
	} {
		hired, left := worker(w.name, ""), says[w.name]
		hired.Skills = []llm.Tool{w.skill.Describe()}
		hired.Run = func(context.Context, json.RawMessage) (answer string, _ error) {
			if len(left) == 0 {
				t.Errorf("%s was asked once too often", w.name)
				return "", nil
			}
			answer, left = left[0], left[1:]
			return "[" + w.name + ": done] " + answer, nil
		}
		s.Tools = append(s.Tools, hired)
	}
	return s
}

// wantAsked checks the workers in order. A question mark follows one that may only look.
func (s *scene) wantAsked(t *testing.T, want ...string) {
	t.Helper()
	var asked []string
	for _, call := range s.ran {
		name, _, _ := strings.Cut(call, "{")
		if strings.Contains(call, lookOnly) {
			name += "?"
		}
		asked = append(asked, name)
	}
	if !slices.Equal(asked, want) {
		t.Errorf("asked %q, want %q: %q", asked, want, s.ran)
	}
}

func TestAStepWithNoWordOfItsWorkerGetsASecondOpinion(t *testing.T) {
	const task = "Who is the keeper of the otter?"
	s := zoo(t, answers{"pens": {"get_keeper(otter): Ida"}}, plan("radio: "+task), `{"name":"get_keeper"}`, "Ida.")
	s.play(t, task)
	s.wantAsked(t, "pens")
	if form := string(s.asked[1].Output); !strings.Contains(form, `["get_keeper","page_person"]`) {
		t.Errorf("the choice was %s", form)
	}
}

func TestASumGoesToTheCalculator(t *testing.T) {
	s := zoo(t, answers{"sums": {"12 * 34 = 408"}}, plan("rota: "+sum), "408")
	s.play(t, sum)
	s.wantAsked(t, "sums")
}

func TestAChangeWaitsForTheLookupThatItSpeaksOf(t *testing.T) {
	const task = "Page the keeper of the otter."
	s := zoo(t, answers{"pens": {"get_keeper(otter): Ida"}, "radio": {"Paged Ida."}}, plan("radio: "+task), "Paged Ida.")
	s.play(t, task)
	s.wantAsked(t, "pens?", "radio")
	if !strings.Contains(s.ran[1], "The keeper of otter is Ida.") {
		t.Errorf("the change was asked for with %s", s.ran[1])
	}
}

func TestAWorkerIsAskedAgainWithWhatItLacked(t *testing.T) {
	const task = "Which shift has the keeper of the otter?"
	s := zoo(t, answers{
		"rota": {"get_shift(keeper): error: no record", "get_shift(Ida): nights"},
		"pens": {"get_keeper(otter): Ida"},
	}, plan("rota: "+task), "Ida has nights.")
	if answer := s.play(t, task); answer != "Ida has nights." {
		t.Errorf("answered %q", answer)
	}
	s.wantAsked(t, "rota", "pens?", "rota")
}

func TestAGuessThatFindsNothingLeavesTheFailureStanding(t *testing.T) {
	const task, failure = "Who is the keeper of the yeti?", "get_keeper(yeti): error: no record"
	s := zoo(t, answers{"pens": {failure}, "rota": {"get_shift(yeti): error: unknown"}}, plan("pens: "+task), "I asked.")
	if answer := s.play(t, task); answer != "I asked.\n\n"+failure {
		t.Errorf("answered %q", answer)
	}
	s.wantAsked(t, "pens", "rota?")
}

func TestAChangeThatMayHaveHappenedOrWasRefusedIsNotTriedAgain(t *testing.T) {
	for _, why := range []string{"the outcome is unknown", "it timed out", "a person denied this call"} {
		s := zoo(t, answers{"radio": {"page_person(Ida): error: " + why}}, plan("radio: Page Ida."), "Done.")
		if answer := s.play(t, "Page Ida."); !strings.Contains(answer, why) {
			t.Errorf("answered %q", answer)
		}
		s.wantAsked(t, "radio")
	}
}

func TestAGuessChangesNothing(t *testing.T) {
	for _, info := range []llm.Info{small, bare} {
		s := &scene{info: info, replies: []any{form(`page_person{"person":"Ida"}`)}, Agent: agent.Agent{Subtask: true, Tools: []tool.Tool{
			fixed("page_person", "person", tool.Write, "Paged."), fixed("get_shift", "person", tool.Read, "nights"),
		}}}
		if !info.Small {
			s.replies = append(s.replies, "Nothing.")
		}
		s.play(t, "Page Ida.\n"+lookOnly)
		if s.wantRan(t); strings.Contains(s.asked[0].System, "page_person") {
			t.Errorf("the prompt is %q", s.asked[0].System)
		}
	}
}

func TestAQuestionThatNeedsNoWorkerIsAnsweredBesideTheOthers(t *testing.T) {
	const keeper, legs = "Who is the keeper of the otter?", "What colour is snow?"
	s := zoo(t, answers{"pens": {"get_keeper(otter): Ida"}},
		plan("pens: "+keeper, "general: "+legs), `{"name":"general_knowledge"}`, "Snow is white.", "Ida keeps it.")
	if answer := s.play(t, keeper+" "+legs); answer != "Ida keeps it.\n\nSnow is white." {
		t.Errorf("answered %q", answer)
	}
	s.wantAsked(t, "pens")
}

func TestAnAnswerMustHaveTheFieldThatWasAskedFor(t *testing.T) {
	const task, record = "Which floor has the keeper of the otter?", `get_keeper(otter): {"name": "Ida", "floor": "attic"}`
	for reply, want := range map[string]string{"The attic.": "The attic.", "It is Ida.": "It is Ida.\n\n" + record} {
		s := zoo(t, answers{"pens": {record}}, plan("pens: "+task), reply)
		if answer := s.play(t, task); answer != want || !strings.Contains(s.told(1), "The floor of otter is attic.") {
			t.Errorf("%q became %q, after %q", reply, answer, s.told(1))
		}
	}
}

func TestAWorkerWithACalculatorKeepsItsOtherWork(t *testing.T) {
	for _, task := range []string{"Who is the keeper of the otter?", "How much water does the keeper give?"} {
		s := zoo(t, answers{"pens": {"get_keeper(otter): Ida"}}, plan("pens: "+task), "Ida.")
		s.Tools[0].Skills = append(s.Tools[0].Skills, basic.Calculator().Describe())
		s.play(t, task+" The otter, I mean.")
		s.wantAsked(t, "pens")
	}
}

func TestAnEarlierResultDoesNotAnswerAStepAboutAnotherName(t *testing.T) {
	const first, second, found = "Who is the keeper of the otter?", "When is Bo in?", "get_keeper(otter): Ida"
	s := zoo(t, answers{"pens": {found, found, found}, "rota": {"get_shift(Bo): nights"}}, plan("pens: "+first, "pens: "+second), "Ida, and nights.")
	if answer := s.play(t, first+" "+second); answer != "Ida, and nights." {
		t.Errorf("answered %q", answer)
	}
	s.wantAsked(t, "pens", "pens", "rota?", "pens?")
}

func TestTheSameFindingAnswersASecondStepAboutTheSamePerson(t *testing.T) {
	const shift = "get_shift(Ida): nights"
	s := zoo(t, answers{"rota": {shift, shift}}, plan("rota: Which shift has Dr Ida?", "rota: Is the shift of Dr Ida late?"), "Nights.")
	s.play(t, "Which shift has Dr Ida? Is the shift of Dr Ida late?")
	s.wantAsked(t, "rota", "rota")
}

func TestWorkingOutASumIsNoWordOfAWorkspace(t *testing.T) {
	const task = "Work out 12 times 34"
	s := zoo(t, answers{"sums": {"12 * 34 = 408"}}, plan("sums: "+task), "408")
	s.Tools[0].Description = "Reads the workspace."
	s.play(t, task)
	s.wantAsked(t, "sums")
}

func TestAFailureIsSeenWhateverTheStyleOfTheToolsName(t *testing.T) {
	const task = "Which shift has the keeper of the otter?"
	for _, name := range []string{"getShift", "get-shift", "rota.get_shift"} {
		s := zoo(t, answers{
			"rota": {name + "(otter): error: no record", name + "(Ida): nights"},
			"pens": {"get_keeper(otter): Ida"},
		}, plan("rota: "+task), "Ida has nights.")
		s.play(t, task)
		s.wantAsked(t, "rota", "pens?", "rota")
	}
}
