package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/tool"
)

// bfclCase is a case of the Berkeley Function Calling Leaderboard, with its answer.
type bfclCase struct {
	ID       string
	Question [][]struct{ Content string }
	Function []struct {
		Name, Description string
		Parameters        json.RawMessage
	}
	// Truth has, for each call, its function and the values that each argument may have.
	Truth []map[string]map[string]any `json:"ground_truth"`
}

func bfclTrials(path string) ([]trial, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var trials []trial
	for line := range bytes.Lines(data) {
		var c bfclCase
		if err := json.Unmarshal(line, &c); err != nil || len(c.Question) == 0 {
			return nil, fmt.Errorf("%s:%d is not a BFCL case", path, len(trials)+1)
		}
		trials = append(trials, trial{id: c.ID, suite: "BFCL", kind: strings.TrimRight(c.ID, "_0123456789"), run: c.run})
	}
	return trials, nil
}

// jsonTypes renames Python's types in place, which keeps the order of properties.
var jsonTypes = strings.NewReplacer(
	`"type": "dict"`, `"type": "object"`, `"type": "float"`, `"type": "number"`, `"type": "tuple"`, `"type": "array"`,
	`"type": "any"`, `"type": ["string", "number", "boolean", "array", "object"]`)

func toolName(function string) string { return strings.ReplaceAll(function, ".", "_") }

func (c bfclCase) run(ctx context.Context, l loop) error {
	var tools []tool.Tool
	for _, f := range c.Function {
		tools = append(tools, tool.Tool{
			Name: toolName(f.Name), Description: f.Description, Parameters: json.RawMessage(jsonTypes.Replace(string(f.Parameters))),
		})
	}
	var question []string
	for _, m := range c.Question[0] {
		question = append(question, m.Content)
	}
	calls, err := l.calls(ctx, strings.Join(question, "\n"), tools)
	if err != nil {
		return err
	}
	if !pair(calls, c.Truth) {
		return fmt.Errorf("got %s, want %v", calls, c.Truth)
	}
	return nil
}

// pair reports whether the calls are the expected ones, in any order.
func pair(calls []llm.Call, truth []map[string]map[string]any) bool {
	if len(calls) == 0 || len(calls) != len(truth) {
		return len(calls) == len(truth)
	}
	var args any
	if json.Unmarshal(calls[0].Arguments, &args) != nil {
		return false
	}
	for i, expected := range truth {
		for name, want := range expected {
			if toolName(name) == calls[0].Name && matches(args, want) && pair(calls[1:], slices.Delete(slices.Clone(truth), i, i+1)) {
				return true
			}
		}
	}
	return false
}

var ignored = regexp.MustCompile(`[ ,./\-_*^]`)

// matches compares a value with an expected one, in which each member of an object lists its choices.
func matches(got, want any) bool {
	switch want := want.(type) {
	case string:
		got, ok := got.(string)
		return ok && strings.EqualFold(ignored.ReplaceAllString(got, ""), ignored.ReplaceAllString(want, ""))
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(got, want, matches)
	case map[string]any:
		got, ok := got.(map[string]any)
		for key := range got {
			ok = ok && want[key] != nil
		}
		for key, choices := range want {
			value, given := got[key]
			if !given {
				value = ""
			}
			list, _ := choices.([]any)
			ok = ok && slices.ContainsFunc(list, func(choice any) bool { return matches(value, choice) })
		}
		return ok
	}
	return got == want
}
