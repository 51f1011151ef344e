package main

import (
	"encoding/json"
	"testing"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
)

func TestAnAnswerNeedsTheWholeNumberAndNoOtherChange(t *testing.T) {
	bank := []string{"add_reminder Call the bank"}
	for _, c := range []struct {
		answer  string
		effects []string
		right   bool
	}{
		{"It is 1,260.", bank, true},
		{"1260.0", bank, true},
		{"It weighs 1260kg.", bank, true},
		{"It is A1260.", bank, false},
		{"It is 12600.", bank, false},
		{"It is 1260.5", bank, false},
		{"It is -1260", bank, false},
		{"1260", nil, false},
		{"1260", []string{bank[0], bank[0]}, false},
	} {
		err := task{Want: []string{"1260"}, Effects: []string{"bank"}}.check(c.answer, c.effects)
		if (err == nil) != c.right {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestCallsPairWithTheExpectedOnesInAnyOrder(t *testing.T) {
	var truth []map[string]map[string]any
	if err := json.Unmarshal([]byte(`[{"a.f": {"x": [1], "unit": ["", "New York"]}}, {"a.f": {"x": [2]}}]`), &truth); err != nil {
		t.Fatal(err)
	}
	for args, right := range map[string]bool{
		`{"x":1}`: true, `{"x":1.0,"unit":"new-york"}`: true, `{"x":2}`: false, `{"x":"1"}`: false, `{"x":1,"y":0}`: false, `{}`: false,
	} {
		if pair([]llm.Call{llmtest.Call("a_f", `{"x":2}`), llmtest.Call("a_f", args)}, truth) != right {
			t.Errorf("%s: want %v", args, right)
		}
	}
}
