package guide_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/tool"
)

// Guidance makes no change twice, and none that was not asked for.

func TestAWorkerDoesNotRepeatAChangeAfterAnother(t *testing.T) {
	const order, mail = `order{"item":"hinges"}`, `mail{"to":"Ana"}`
	for _, failure := range []error{nil, errors.New("the user denied this call"), errors.New("order timed out")} {
		ordering := fixed("order", "item", tool.Write, "")
		ordering.Run = func(context.Context, json.RawMessage) (string, error) {
			return strings.Repeat("A long receipt.\n", 99), failure
		}
		s := &scene{info: small, replies: []any{form(order, mail), form(order, `order{"item":"Hinges"}`), "Done."}, Agent: agent.Agent{
			Instructions: "Use order.", Tools: []tool.Tool{ordering, fixed("mail", "to", tool.Write, "Sent.")},
		}}
		s.play(t, "Order hinges and mail Ana.")
		s.wantRan(t, order, mail)
	}
}

func TestOnlyAnOrderHandsAStepOnToAChange(t *testing.T) {
	for task, want := range map[string][]string{
		"Find the keeper of the otter, and page her.":        {"pens", "radio"},
		"Find the keeper of the otter, but do not page her.": {"pens"},
		"Which keeper of the otter can page us?":             {"pens"},
		"Classify this note on the otter: Page Bo about 12.": {"pens"},
	} {
		s := zoo(t, answers{"pens": {"get_keeper(otter): Ida"}, "radio": {"Paged Ida."}}, plan("pens: Which keeper?"), "Paged Ida.")
		s.play(t, task)
		s.wantAsked(t, want...)
	}
}

func TestADetailThatWasLeftOutJoinsItsChange(t *testing.T) {
	const task = "Page Ida to come. It is gate 12."
	s := zoo(t, answers{"radio": {"Paged Ida to gate 12."}}, plan("radio: Page Ida to come."), plan("radio: Gate 12"), "Paged Ida to gate 12.")
	s.Tools = s.Tools[:3]
	s.play(t, task)
	s.wantRan(t, `radio{"task":"`+task+`"}`)
}

func TestAQuantityOfOneNeedsNoDigit(t *testing.T) {
	const hinge, bolt = `order{"item":"hinge","n":1}`, `order{"item":"bolt","n":1}`
	ordering := fixed("order", "", tool.Write, "Ordered.")
	ordering.Parameters = []byte(`{"type":"object","properties":{"item":{"type":"string"},"n":{"type":"integer"}},"required":["item","n"]}`)
	s := &scene{info: small, replies: []any{form(hinge, bolt)}, Agent: agent.Agent{Subtask: true, Tools: []tool.Tool{ordering}}}
	s.play(t, "Order a hinge and a bolt.")
	s.wantRan(t, hinge, bolt)
}

func desk(replies ...any) *scene {
	return &scene{info: small, replies: replies, Agent: agent.Agent{Subtask: true, Tools: []tool.Tool{
		fixed("free_seat", "train", tool.Read, "14C"), fixed("reserve", "place", tool.Write, "Reserved."),
	}}}
}

func TestACallInPlaceOfAValueIsMadeFirst(t *testing.T) {
	const look, reserve = `free_seat{"train":"Aurora"}`, `reserve{"place":"14C"}`
	for _, value := range []string{"free_seat(train: 'Aurora')", "free_seat", "${free_seat(Aurora)}", "<free_seat(Aurora).number>"} {
		nesting := `reserve{"place":"` + value + `"}`
		for _, replies := range [][]any{{form(nesting), form(look), form(reserve)}, {form(look, nesting), form(reserve)}} {
			s := desk(replies...)
			s.play(t, "Reserve a free seat on the Aurora.")
			s.wantRan(t, look, reserve)
		}
	}
}

func TestACallThatTheTaskSpellsOutIsAValue(t *testing.T) {
	const reserve = `reserve{"place":"vacancy()"}`
	s := desk(form(reserve), form())
	s.Tools[0].Name = "vacancy"
	s.play(t, "Reserve the name vacancy().")
	s.wantRan(t, reserve)
}

func TestAQuestionBringsNoChangeAlong(t *testing.T) {
	const look, reserve = `free_seat{"train":"Aurora"}`, `reserve{"place":"window"}`
	for task, want := range map[string][]string{
		"Which window seat is free on the Aurora?":                      {look},
		"Which window seat is free on the Aurora? Hold it.":             {look, reserve},
		"Which window seat is free on the Aurora, and can you hold it?": {look, reserve},
	} {
		s := desk([]any{form(look, reserve), form()}[:len(want)]...)
		s.play(t, task)
		s.wantRan(t, want...)
	}
}

func TestAChangeOfAnEarlierStepIsNotMadeAgain(t *testing.T) {
	const again, other = `reserve{"place":"9A"}`, `reserve{"place":"9B"}`
	for outcome, want := range map[string][]string{
		"Reserved.":                {other},
		"error: reserve timed out": {other},
		"error: the line is busy":  {again, other},
	} {
		s := desk(form(again, other))
		s.play(t, "Reserve 9B."+earlier+"reserve(9A): "+outcome)
		s.wantRan(t, want...)
	}
}

func TestFindingOutCallsForNoToolWithOutInItsName(t *testing.T) {
	const look = `free_seat{"train":"Aurora"}`
	s := desk(form(look))
	s.Tools[1].Name = "sign_out"
	s.play(t, "Find out which seat is free on the Aurora.")
	s.wantRan(t, look)
}

func TestAChangeToANameFromNowhereWaitsForALookup(t *testing.T) {
	const look, reserve = `free_seat{"train":"Aurora"}`, `reserve{"place":"14C"}`
	s := desk(form(`reserve{"place":"Coach Royal"}`), form(look), form(reserve))
	s.play(t, "Reserve a free seat on the Aurora.")
	s.wantRan(t, look, reserve)
	s.wantPinned(t, 1, look, reserve)
}

func TestALongChangeThatOnlyStartsLikeAnEarlierOneIsMade(t *testing.T) {
	start := strings.Repeat("window seat ", 30)
	second := `reserve{"place":"` + start + `left"}`
	first := desk(form(`reserve{"place":"` + start + `right"}`))
	s := desk(form(second))
	s.play(t, "Reserve the left window seat."+earlier+first.play(t, "Reserve the right window seat."))
	s.wantRan(t, second)
}
