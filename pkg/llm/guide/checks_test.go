package guide_test

import (
	"strings"
	"testing"

	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/tool"
)

func TestInventedNumbersAreNotUsed(t *testing.T) {
	for _, c := range []struct {
		task, call string
		runs       bool
	}{
		{"Hello!", calc(10, 20, "add"), false},
		{"Multiply twelve by nine.", calc(12, 9, "multiply"), true},
		{"Multiply 12,345 by 6.789.", calc(12345, 6789, "multiply"), true},
		{"１２かける３４", product, true},
	} {
		s := calculating(small, form(c.call), "Done.")
		if s.play(t, c.task); (len(s.ran) > 0) != c.runs {
			t.Errorf("%s: ran %q", c.task, s.ran)
		}
	}
}

func TestAGuessAtAResultWaitsForTheResult(t *testing.T) {
	for _, guess := range []string{calc(400, 99, "subtract"), calc(12, 34, "subtract")} {
		s := calculating(small, form(product, guess), form(calc(408, 99, "subtract")), "408, then 309.")
		s.play(t, "Multiply 12 by 34, then take 99 off.")
		s.wantRan(t, product, calc(408, 99, "subtract"))
		if told := s.told(1); told != "Known: 12 * 34 = 408\nRequest: then take 99 off." {
			t.Errorf("the model was told %q", told)
		}
	}
}

func TestAChangeIsMadeOnceAndChecked(t *testing.T) {
	const add = `add{"task":"buy milk"}`
	for task, replies := range map[string][]any{
		"Add a task to buy milk": {form(add, add)},
		"Morning! Add: buy milk": {form(add), form(add, `add{"task":"Buy milk."}`, `add{"task":"walk dog"}`)},
	} {
		s := &scene{info: small, replies: append(replies, "Added it. To do: buy milk."), Agent: agent.Agent{
			Instructions: "After a change, check with show.",
			Tools:        []tool.Tool{fixed("add", "task", tool.Write, "Added."), fixed("show", "", tool.Read, "To do:\n- buy milk")},
		}}
		s.play(t, task)
		s.wantRan(t, add, "show{}")
	}
}

func TestAnotherToolIsUsedOnlyForAReason(t *testing.T) {
	const price, stock = `price{"item":"hinge"}`, `stock{"item":"hinge"}`
	for task, want := range map[string][]string{"What does a hinge cost?": {price}, "Give a hinge's price with its stock.": {price, stock}} {
		s := &scene{info: small, replies: []any{form(price), form(stock, price)}[:len(want)], Agent: agent.Agent{
			Subtask: true, Tools: []tool.Tool{fixed("price", "item", tool.Read, "7"), fixed("stock", "item", tool.Read, "74")},
		}}
		s.play(t, task)
		s.wantRan(t, want...)
	}
}

func TestAListingLeadsOnToAChange(t *testing.T) {
	const tick = `tick{"task":"milk"}`
	s := &scene{info: small, replies: []any{form("show{}"), form(tick), "Ticked."}, Agent: agent.Agent{
		Instructions: "After a change, check with show.",
		Tools:        []tool.Tool{fixed("tick", "task", tool.Write, "Ticked."), fixed("show", "", tool.Read, "To do:\n- milk")},
	}}
	s.play(t, "Tick the milk that you show.")
	s.wantRan(t, "show{}", tick, "show{}")
}

func TestACommandMayRunAgainAfterAChange(t *testing.T) {
	const test, edit = `run{"command":"test"}`, `edit{"path":"a.go"}`
	s := &scene{info: small, replies: []any{form(test), form(edit), form(test), form(test), "Edited."}, Agent: agent.Agent{
		Tools: []tool.Tool{fixed("run", "command", tool.Write, strings.Repeat("a.go fails\n", 99)), fixed("edit", "path", tool.Write, "Edited.")},
	}}
	s.play(t, "Fix the test.")
	s.wantRan(t, test, edit, test)
}

func TestAnAnswerIsHeldToTheResults(t *testing.T) {
	for reply, want := range map[string]string{
		"It is 408.0.":              "It is 408.0.",
		"1. It is 408.":             "1. It is 408.",
		"408, or 420 with 12 more.": "408, or 420 with 12 more.",
		"408.\n408.\n\n408.":        "408.",
		"It is 413.":                "12 * 34 = 408",
		"I worked it out.":          "I worked it out.\n\n12 * 34 = 408",
	} {
		s := calculating(small, form(product), reply)
		if answer := s.play(t, sum); answer != want || s.shown != want {
			t.Errorf("%q became %q, streamed as %q", reply, answer, s.shown)
		}
	}
}

func TestAFailureIsNotHidden(t *testing.T) {
	s := calculating(small, form(calc(7, 0, "divide")), form(), "It is infinite.")
	if answer := s.play(t, "Divide 7 by 0."); !strings.Contains(answer, "division by zero") {
		t.Errorf("answered %q", answer)
	}
}

func TestAWorkerHandsBackBriefResultsAndDigestsLongOnes(t *testing.T) {
	const read = `read{"path":"notes"}`
	for result, replies := range map[string][]any{
		"none":                        {form(read)},
		strings.Repeat("line\n", 200): {form(read), form(), "It has 200 lines."},
	} {
		s := &scene{info: small, replies: replies, Agent: agent.Agent{Subtask: true, Tools: []tool.Tool{fixed("read", "path", tool.Read, result)}}}
		want := map[int]string{1: "read(notes): none", 3: "It has 200 lines."}[len(replies)]
		if answer := s.play(t, "Read the notes."); answer != want {
			t.Errorf("answered %q, want %q", answer, want)
		}
	}
}

func TestAFirstCallNeedsSomethingInTheTaskThatPointsToIt(t *testing.T) {
	for _, c := range []struct {
		task, animal string
		missed, runs bool
	}{
		{"Who is the keeper of the otter?", "otter", false, true},
		{"Who feeds the otter?", "otter", false, true},
		{"Who wrote the Iliad?", "lion", false, false},
		{"Who is the keeper of the otter?", "otter", true, true},
		{"Who wrote the Iliad?", "Iliad", true, false},
	} {
		args := `{"animal":"` + c.animal + `"}`
		replies := []any{llmtest.Use(llmtest.Call("get_keeper", args)), "Done."}
		if c.missed { // a server drops a call to a tool that does not exist, and leaves an empty reply
			replies = []any{"", form("get_keeper" + args), "Done."}
		}
		s := &scene{info: small, replies: replies, Agent: agent.Agent{Tools: []tool.Tool{fixed("get_keeper", "animal", tool.Read, "Ida")}}}
		if s.play(t, c.task); (len(s.ran) > 0) != c.runs {
			t.Errorf("%+v: ran %q", c, s.ran)
		}
	}
}

func TestAWorkerThatMadeUpItsCallMayNotMakeUpTheNumber(t *testing.T) {
	for reply, want := range map[string]string{"It is $120.": "No tool of mine can find that.", "I need a price.": "I need a price."} {
		s := calculating(small, form(calc(10, 12, "multiply")), reply)
		s.Subtask = true
		if answer := s.play(t, "Work out the total."); answer != want || s.shown != want {
			t.Errorf("%q became %q, streamed as %q", reply, answer, s.shown)
		}
	}
}

func TestAShortTextIsNotHandedBackInPlaceOfTheWorkOnIt(t *testing.T) {
	s := &scene{info: small, replies: []any{form(`read{"path":"notes"}`), "Bonjour."}, Agent: agent.Agent{
		Subtask: true, Tools: []tool.Tool{fixed("read", "path", tool.Read, "Hello.")},
	}}
	if answer := s.play(t, "Translate the notes into French."); answer != "Bonjour." {
		t.Errorf("answered %q", answer)
	}
}

func TestAnAnswerThatGoesRoundInACircleIsSaidOnce(t *testing.T) {
	circle := cut(strings.Repeat("I can't tell.\n\n", 40) + "I ca")
	s := desk(form(), circle, circle)
	if answer := s.play(t, "Is it raining?"); !strings.HasPrefix(answer, "I can't tell.\n\n[cut short") || s.shown != "I can't tell." {
		t.Errorf("answered %q, and showed %q", answer, s.shown)
	}
}

func TestAPartThatAnotherRoundLeftUntouchedIsGivenUp(t *testing.T) {
	idle := calc(408, 12, "add")
	s := calculating(small, form(product), form(idle))
	s.Subtask = true
	s.play(t, "Oh dear. "+sum)
	s.wantRan(t, product, idle)
}
