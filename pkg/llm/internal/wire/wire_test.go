package wire

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/usho/usho/pkg/llm"
)

// read streams text in pieces of random sizes.
func read(t *testing.T, text string, seed uint64, truncated bool) llm.Message {
	_, x := NewTarget(llm.Endpoint{}, "m", llm.Endpoint{}).Begin(t.Context(), llm.Request{})
	random := rand.New(rand.NewPCG(seed, 0))
	for rest := []rune(text); len(rest) > 0; {
		n := min(1+random.IntN(9), len(rest))
		x.Text(string(rest[:n]))
		rest = rest[n:]
	}
	x.Complete, x.Truncated = true, truncated
	reply, err := x.End(nil)
	if err != nil {
		t.Fatal(err)
	}
	return reply.Message
}

func TestThoughtsHoweverTheyAreSplit(t *testing.T) {
	for text, want := range map[string]string{
		"\n<think>a < b </th</think>\n\nYes.":     "a < b </th|Yes.",
		"<think>a</think> <think>b</think>c":      "ab|c",
		"<think>\n\n</think>\n\n{}":               "\n\n|{}",
		"[THINK]a[/THINK][1]":                     "a|[1]",
		"◁think▷あ◁/think▷い":                       "あ|い",
		"<thinking>a</thinking>b</thinking>":      "a|b</thinking>",
		`maybe {"a":1}</think>{"a":2}`:            `maybe {"a":1}|{"a":2}`,
		"<think> is a tag.":                       "|<think> is a tag.",
		"<thin":                                   "|<thin",
		"  <table>":                               "|  <table>",
		"It ends with </think> and then answers.": "|It ends with </think> and then answers.",
		"```\n</think>\nx\n```":                   "|```\n</think>\nx\n```",
		`{"a":"</think>{"}`:                       `|{"a":"</think>{"}`,
	} {
		for seed := range uint64(30) {
			if m := read(t, text, seed, false); m.Thinking+"|"+m.Text != want {
				t.Fatalf("%q, seed %d: got %q and %q, want %q", text, seed, m.Thinking, m.Text, want)
			}
		}
	}
	if m := read(t, "<think>cut short</th", 1, true); m.Text != "" {
		t.Errorf("thoughts that were cut short are the answer: %q", m.Text)
	}
}

func FuzzThoughts(f *testing.F) {
	f.Add(" <think>a</think> b", uint64(1))
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		if a, b := read(t, text, seed, false), read(t, text, seed+1, false); len(text) < maxIndent && (a.Text != b.Text || a.Thinking != b.Thinking) {
			t.Errorf("the pieces matter: %+v and %+v", a, b)
		}
	})
}

var plainSchemas = map[string]string{
	``:                  anyObject,
	`{"type":"object"}`: anyObject,
	`{"$ref":"#"}`:      anyObject,
	`{"type":"object","additionalProperties":{"type":"string"}}`:                                                                         `{"type":"object","properties":{},"additionalProperties":{"type":"string"}}`,
	`{"type": "object", "properties": {}, "additionalProperties": false}`:                                                                `{"type": "object", "properties": {}, "additionalProperties": false}`,
	`{"oneOf":[{"properties":{"op":{"const":"a"},"z":{}},"required":["op","z"]},{"properties":{"op":{"const":"b"}},"required":["op"]}]}`: `{"type":"object","properties":{"op":{"anyOf":[{"const":"a"},{"const":"b"}]},"z":{}},"required":["op"]}`,
	`{"$ref":"#/$defs/n","$defs":{"n":{"properties":{"next":{"$ref":"#/$defs/n"}}}}}`:                                                    `{"type":"object","properties":{"next":{"$ref":"#/$defs/n"}},"$defs":{"n":{"properties":{"next":{"$ref":"#/$defs/n"}}}}}`,
}

func TestPlainTool(t *testing.T) {
	for schema, want := range plainSchemas {
		if got := PlainTool(llm.Tool{Parameters: []byte(schema)}).Parameters; string(got) != want {
			t.Errorf("%s:\n got %s\nwant %s", schema, got, want)
		}
	}
	got := PlainTool(llm.Tool{Description: "Find.", Parameters: []byte(`{"anyOf":[{"required":["a","b"]},{"required":["c"]}]}`)})
	if want := "Find.\nGive one of these sets of arguments: a and b; c."; got.Description != want {
		t.Errorf("got %q, want %q", got.Description, want)
	}
}

func FuzzPlainTool(f *testing.F) {
	for schema := range plainSchemas {
		f.Add([]byte(schema))
	}
	f.Fuzz(func(t *testing.T, schema []byte) {
		if got := PlainTool(llm.Tool{Parameters: schema}).Parameters; json.Valid(schema) && !json.Valid(got) {
			t.Errorf("got %s", got)
		}
	})
}
