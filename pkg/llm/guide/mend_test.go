package guide_test

import (
	"strings"
	"testing"

	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm/llmtest"
)

func TestAStatedFigureGoesToTheStepThatNeedsIt(t *testing.T) {
	const premise, count, total = "A bolt weighs 17 grams.", "store: Count the bolts.", "math: Give the sum for the bolts."
	for _, reply := range []string{plan(count, total), plan("general: "+premise, count, total), plan(count)} {
		s := leading(reply, "408 bolts, so 6936.")
		s.play(t, premise+" Count the bolts, and say what the bolts come to.")
		if s.wantAsked(t, "store", "math"); !strings.Contains(s.ran[len(s.ran)-1], premise) {
			t.Errorf("%s: ran %q", reply, s.ran)
		}
	}
}

func TestTwoQuestionsAreTwoSteps(t *testing.T) {
	const first, second = "Who is the keeper of the otter", "which shift has Bo?"
	s := zoo(t, answers{"pens": {"get_keeper(otter): Ida"}, "rota": {"get_shift(Bo): nights"}},
		plan("pens: "+first+", and "+second), plan("rota: Shift"), "Ida, and nights.")
	s.play(t, first+", and "+second)
	if s.wantAsked(t, "pens", "rota"); s.ran[0] != `pens{"task":"`+first+`?"}` || !strings.Contains(s.ran[1], second) {
		t.Errorf("ran %q", s.ran)
	}
}

func TestPastedTextReachesItsWorkerInALaterTask(t *testing.T) {
	s := leading(plan("store: Classify the review."), "408 bolts")
	s.play(t, "Classify this review: It broke.", agent.Entry{Kind: agent.KindTask, Text: "Hi"}, agent.Entry{Kind: agent.KindReply, Message: new(llmtest.Say("Hi"))})
	s.wantRan(t, `store{"task":"Classify the review: It broke."}`)
}

func TestOneTaskMayFanOutOverTwoFiles(t *testing.T) {
	s := leading(`{"steps":[{"task":"Count","worker":"store","each_row":"a.csv"},{"task":"Count","worker":"store","each_row":"b.csv"}]}`, "408")
	s.Tools[1].Parameters = []byte(`{"type":"object","properties":{"task":{},"each_file":{},"each_row":{}},"required":["task"]}`)
	s.play(t, "Count each of a.csv and b.csv")
	s.wantRan(t, `store{"task":"Count","each_row":"a.csv"}`, `store{"task":"Count","each_row":"b.csv"}`)
}

func TestAPartThatIsPlannedAgainKeepsItsNumbers(t *testing.T) {
	const part = "Share 84 fish between 7 otters."
	s := zoo(t, answers{"pens": {"get_keeper(otter): Ida"}, "sums": {"84 / 7 = 12"}},
		plan("pens: Who is the keeper of the otter?"), plan("sums: Divide the fish."), "Ida, and 12.")
	s.play(t, "Who is the keeper of the otter? "+part)
	if s.wantAsked(t, "pens", "sums"); !strings.Contains(s.ran[1], "84 fish between 7") {
		t.Errorf("ran %q", s.ran)
	}
}

func TestASumThatLostItsFiguresGetsThemBack(t *testing.T) {
	const keeper, part, divide = "pens: Who is the keeper of the otter?", "Share 84 fish between 7 otters.", "sums: Divide the fish."
	for _, plans := range [][]any{{plan(keeper, divide), plan(divide)}, {plan(keeper), plan(keeper, divide)}} {
		s := zoo(t, answers{"pens": {"get_keeper(otter): Ida"}, "sums": {"84 / 7 = 12"}}, append(plans, "Ida, and 12.")...)
		s.play(t, "Who is the keeper of the otter? "+part)
		if s.wantAsked(t, "pens", "sums"); !strings.Contains(s.ran[1], part+" Divide the fish.") {
			t.Errorf("ran %q", s.ran)
		}
	}
}

func TestAQuestionOfNoSubstanceIsNoPart(t *testing.T) {
	for _, tail := range []string{"Do you know?", "Can you find those for me?"} {
		s := leading(plan("store: Count the bolts."), "408 bolts")
		s.play(t, "Count the bolts. "+tail)
		s.wantAsked(t, "store")
	}
}
