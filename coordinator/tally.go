package coordinator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/team"
)

// tally counts results in code, since a model can't be trusted to.
type tally struct {
	done, failed int
	each         bool
	fields       map[string][]string       // by worker: those that have few values
	values       map[string]map[string]int // by field
}

func (t *tally) add(team *team.Team, r store.Result) {
	t.each = t.each || len(r.Group.Columns) > 0
	if r.Last.Close.State != ledger.Done {
		t.failed++
		return
	}
	t.done++
	if t.fields == nil {
		t.fields, t.values = map[string][]string{}, map[string]map[string]int{}
	}
	fields, ok := t.fields[r.Worker]
	if !ok {
		fields = countable(team.Workers[r.Worker].Output)
		t.fields[r.Worker] = fields
	}
	if len(fields) == 0 || len(r.Last.Close.Output) == 0 {
		return
	}
	var output map[string]json.RawMessage
	if json.Unmarshal(r.Last.Close.Output, &output) != nil {
		output = map[string]json.RawMessage{wholeAnswer: r.Last.Close.Output}
	}
	for _, field := range fields {
		value := string(output[field])
		_ = json.Unmarshal(output[field], &value) // a string loses its quotes, and anything else stays
		if t.values[field] == nil {
			t.values[field] = map[string]int{}
		}
		t.values[field][cmp.Or(value, "(none)")]++
	}
}

// wholeAnswer is the field of an answer that is not an object.
const wholeAnswer = "answer"

type shape struct {
	Type       json.RawMessage            `json:"type"`
	Enum       []json.RawMessage          `json:"enum"`
	Properties map[string]json.RawMessage `json:"properties"`
	AnyOf      []json.RawMessage          `json:"anyOf"`
	Ref        string                     `json:"$ref"`
	Defs       map[string]json.RawMessage `json:"$defs"`
}

// countable lists a schema's enum and boolean fields.
func countable(schema json.RawMessage) (fields []string) {
	var s shape
	if json.Unmarshal(schema, &s) != nil {
		return nil
	}
	if len(s.Enum) > 0 || string(s.Type) == `"boolean"` {
		return []string{wholeAnswer}
	}
	for name, property := range s.Properties {
		if hasFewValues(property, s.Defs) {
			fields = append(fields, name)
		}
	}
	return fields
}

// hasFewValues also knows how generators write an enum: under $defs, and in anyOf if it is optional.
func hasFewValues(schema json.RawMessage, defs map[string]json.RawMessage) bool {
	var s shape
	if json.Unmarshal(schema, &s) != nil {
		return false
	}
	if s.Ref != "" {
		return hasFewValues(defs[strings.TrimPrefix(s.Ref, "#/$defs/")], nil)
	}
	hasMany := func(choice json.RawMessage) bool { return !hasFewValues(choice, defs) }
	return len(s.Enum) > 0 || strings.Contains(string(s.Type), `"boolean"`) || string(s.Type) == `"null"` ||
		len(s.AnyOf) > 0 && !slices.ContainsFunc(s.AnyOf, hasMany)
}

func (t *tally) String() string {
	lines := []string{Counts(t.done, t.failed)}
	for _, field := range slices.Sorted(maps.Keys(t.values)) {
		counts := t.values[field]
		values := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
		for i, v := range values {
			values[i] = fmt.Sprintf("%s %d", v, counts[v])
		}
		lines = append(lines, field+": "+strings.Join(values, ", "))
	}
	return strings.Join(lines, "\n")
}

// Counts says how a fan-out went.
func Counts(done, failed int) string {
	noun := "subtasks"
	if done+failed == 1 {
		noun = "subtask"
	}
	return fmt.Sprintf("%d %s: %d done, %d failed.", done+failed, noun, done, failed)
}
