package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/usho/usho/pkg/tool"
)

// madeUp is a tool that finds one of its records, or else confirms a change.
type madeUp struct {
	Name, Description string
	Parameters        []parameter
	// Records are keyed by the arguments, in lower case with spaces between them.
	Records  map[string]string
	Confirms string
}

// parameter is a required argument, by default a string.
type parameter struct {
	Name        string   `json:"-"`
	Type        string   `json:"type"`
	Description string   `json:"description,omitempty"`
	Enum        []string `json:"enum,omitempty"`
}

// world notes what a run changes.
type world struct {
	mu      sync.Mutex
	effects []string
}

func (w *world) tool(m madeUp, undeclared bool) tool.Tool {
	t := tool.Tool{Name: m.Name, Description: m.Description, Parameters: m.schema(), Effect: tool.Read}
	if m.Confirms != "" || undeclared {
		t.Effect = tool.Write
	}
	t.Run = func(_ context.Context, raw json.RawMessage) (string, error) {
		args, err := m.arguments(raw)
		if err != nil {
			return "", err
		}
		if m.Confirms == "" {
			return m.find(args)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.effects = append(w.effects, m.Name+" "+args)
		return m.Confirms, nil
	}
	return t
}

// schema is written by hand, to keep the order of the parameters.
func (m madeUp) schema() json.RawMessage {
	var properties, names []string
	for _, p := range m.Parameters {
		p.Type = cmp.Or(p.Type, "string")
		property, _ := json.Marshal(p) // strings always marshal
		properties, names = append(properties, fmt.Sprintf("%q:%s", p.Name, property)), append(names, fmt.Sprintf("%q", p.Name))
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(names, ","))
}

func (m madeUp) arguments(raw json.RawMessage) (string, error) {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(raw, &given); err != nil {
		return "", err
	}
	var values []string
	for _, p := range m.Parameters {
		value := string(given[p.Name])
		if value == "" {
			return "", fmt.Errorf("%s is missing", p.Name)
		}
		_ = json.Unmarshal(given[p.Name], &value) // a number stays as it is written
		values = append(values, strings.TrimSpace(value))
	}
	return strings.Join(values, " "), nil
}

// find takes a key in any case, singular or plural.
func (m madeUp) find(key string) (string, error) {
	lower := strings.ToLower(key)
	for _, k := range []string{lower, strings.TrimSuffix(lower, "s")} {
		if record, ok := m.Records[k]; ok {
			return record, nil
		}
	}
	return "", fmt.Errorf("no record of %q", key)
}
