package guide_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/tool"
)

func worker(name, answer string) tool.Tool {
	w := fixed(name, "task", tool.Write, "["+name+": done] "+answer)
	w.ShownIn = llm.CallsGuided
	return w
}

func leading(replies ...any) *scene {
	delegate := fixed("delegate", "", tool.Write, "[math: done] 6936")
	delegate.ShownIn = llm.CallsNative
	return &scene{info: small, replies: replies, Agent: agent.Agent{Tools: []tool.Tool{delegate, worker("store", "408 bolts"), worker("math", "408 * 17 = 6936")}}}
}

// plan writes steps, each given as "WORKER: TASK", as a guided model does.
func plan(steps ...string) string {
	for i, s := range steps {
		name, task, _ := strings.Cut(s, ": ")
		steps[i] = fmt.Sprintf(`{"task":%q,"worker":%q}`, task, name)
	}
	return `{"steps":[` + strings.Join(steps, ",") + `]}`
}

func TestEachStepGetsTheResultsBeforeIt(t *testing.T) {
	const count, times = "store: Count the bolts.", "math: Multiply that by 17."
	for name, plans := range map[string][]any{
		"whole":           {plan(count, times)},
		"a part left out": {plan(count), plan(times)},
		"with junk":       {plan("store: To do:", count, count, times, "math: Add 250 to it.")},
		"unknown worker":  {plan("clerk: Count the bolts."), plan(count, times)},
	} {
		t.Run(name, func(t *testing.T) {
			s := leading(append(plans, "408 bolts, so 6936.")...)
			if answer := s.play(t, "Count the bolts. Multiply that by 17."); answer != "408 bolts, so 6936." {
				t.Errorf("answered %q", answer)
			}
			s.wantRan(t, `store{"task":"Count the bolts."}`, `math{"task":"Multiply that by 17.\n\nResults of the earlier steps:\n408 bolts"}`)
			if strings.Contains(s.asked[0].System, "delegate") {
				t.Errorf("the prompt is %q", s.asked[0].System)
			}
		})
	}
}

func TestAStepWhoseNumbersWentUnusedIsHandedOn(t *testing.T) {
	s := leading(plan("store: Count the bolts in 17 stores."), "408, so 6936.")
	s.play(t, "Count the bolts in 17 such stores.")
	s.wantRan(t, `store{"task":"Count the bolts in 17 such stores."}`,
		`math{"task":"Count the bolts in 17 such stores.\n\nResults of the earlier steps:\n408 bolts"}`)
}

func TestAWorkerReadsEarlierResultsAsKnown(t *testing.T) {
	s := calculating(small, form(calc(408, 17, "multiply")))
	s.Subtask = true
	answer := s.play(t, "Multiply that by 17.\n\nResults of the earlier steps:\n408 bolts")
	if answer != "408 * 17 = 6936" || s.told(0) != "Known: 408 bolts\nRequest: Multiply that by 17." {
		t.Errorf("answered %q to %q", answer, s.told(0))
	}
}

func TestAWorkersFailedCallIsNotHidden(t *testing.T) {
	s := leading(plan("store: Count the bolts."), "The stock is on record.")
	s.Tools[1] = worker("store", "stock(bolts): error: no record")
	if answer := s.play(t, "Count the bolts."); !strings.HasSuffix(answer, "error: no record") {
		t.Errorf("answered %q", answer)
	}
}

func TestASoleStepIsTheTaskItself(t *testing.T) {
	s := leading(plan("store: Bolts"), "408")
	s.play(t, "Count the small bolts.")
	s.wantRan(t, `store{"task":"Count the small bolts."}`)
}

func TestSomeTasksNeedNoWorker(t *testing.T) {
	for _, replies := range [][]any{{plan(), "Paris."}, {plan("general: Name the capital of France."), "Paris."}, {"Paris."}} {
		s := leading(replies...)
		if answer := s.play(t, "Name the capital of France."); answer != "Paris." || len(s.ran) > 0 {
			t.Errorf("%q: answered %q, having run %q", replies, answer, s.ran)
		}
	}
}

func TestANativeDelegationIsAccepted(t *testing.T) {
	s := leading(llmtest.Use(llmtest.Call("delegate", "{}")), "6936")
	s.play(t, "Multiply 408 by 17.")
	s.wantRan(t, "delegate{}")
}

func TestAStepMayFanOut(t *testing.T) {
	s := leading(`{"steps":[{"task":"Multiply 408 by 17.","worker":"math"},{"task":"Count {file}","worker":"store","each_file":"*.txt","each_row":"made-up.csv"}]}`, "408")
	s.Tools[1].Parameters = []byte(`{"type":"object","properties":{"task":{},"each_file":{},"each_row":{}},"required":["task"]}`)
	s.play(t, "Multiply 408 by 17. Count each of *.txt")
	s.wantRan(t, `math{"task":"Multiply 408 by 17."}`, `store{"task":"Count {file}","each_file":"*.txt"}`)
}
