package loose

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

var sloppy = map[string]string{
	`{"b": 1, "a": 2}`:                       `{"b": 1, "a": 2}`,
	`{'a': 'it\'s'}`:                         `{"a": "it's"}`,
	`{a: multiply, b: -1.50e3,}`:             `{"a": "multiply", "b": -1.50e3}`,
	`{“a”: “x”}`:                             `{"a": "x"}`,
	`{"a": True, "b": None, "c": (1, 2)}`:    `{"a": true, "b": null, "c": [1, 2]}`,
	"{\"a\": 1, // one\n/* two */ \"b\": 2}": `{"a": 1, "b": 2}`,
	"{\"a\": \"two\nlines\"}":                `{"a": "two\nlines"}`,
	`{"a": "\d+ \u00e9 \ud83d\ude00 <b>"}`:   `{"a": "\\d+ é 😀 <b>"}`,
	`{a: """say "hi" now"""}`:                `{"a": "say \"hi\" now"}`,
	`{a:<|"|>c:\new<|"|>}`:                   `{"a": "c:\\new"}`,
	`[123456789012345678901234567890]`:       `[123456789012345678901234567890]`,
}

func TestSloppyJSONBecomesStrict(t *testing.T) {
	for text, want := range sloppy {
		got, rest, err := Value(text + " and more")
		if string(got) != want || rest != " and more" || err != nil {
			t.Errorf("Value(%q) = %s, %q, %v; want %s", text, got, rest, err, want)
		}
	}
}

func TestNoEndIsEverSupplied(t *testing.T) {
	for text := range sloppy {
		for n := range len(text) {
			if got, _, err := Value(text[:n]); err == nil {
				t.Errorf("Value(%q) = %s, want an error", text[:n], got)
			}
		}
	}
	if _, _, err := Value(`{"b": 67`); !errors.Is(err, ErrCut) {
		t.Errorf("got %v, want ErrCut", err)
	}
}

func TestWhatNeedsAGuessIsRefused(t *testing.T) {
	deep := strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1)
	for _, text := range []string{`{"a": 12,345}`, `{"a": 2 * 3}`, `{"a": 007}`, `{"a" 1}`, `{"a": }`, `{"a": "say "hi""}`, `[1] 2`, deep} {
		if got, ok := Whole(text); ok {
			t.Errorf("Whole(%q) = %s", text, got)
		}
	}
}

func TestKeywords(t *testing.T) {
	got, rest, err := Keywords(`(a=1, b='x, y', c=[True])]`)
	if string(got) != `{"a": 1, "b": "x, y", "c": [true]}` || rest != "]" || err != nil {
		t.Errorf("got %s, %q, %v", got, rest, err)
	}
}

func TestEqualKeepsEveryDigit(t *testing.T) {
	if !Equal([]byte(`{"a":1,"b":[2]}`), []byte(`{ "b": [2], "a": 1 }`)) {
		t.Error("order and space made a difference")
	}
	if Equal([]byte(`9007199254740993`), []byte(`9007199254740992`)) {
		t.Error("the last digit made no difference")
	}
}

func FuzzValue(f *testing.F) {
	for text := range sloppy {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, rest, err := Value(text)
		if err == nil && (!json.Valid(got) || !strings.HasSuffix(text, rest)) {
			t.Fatalf("got %q and the rest %q", got, rest)
		}
		shallow := strings.Count(text, "[")+strings.Count(text, "{") < maxDepth
		if json.Valid([]byte(text)) && utf8.ValidString(text) && shallow && (err != nil || !Equal(got, []byte(text))) {
			t.Fatalf("strict JSON became %q, %v", got, err)
		}
	})
}
