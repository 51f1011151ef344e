// Package coordinator is delegation: the tools that a model delegates with, the plan that its calls
// become, and the results that it reads. Programs use it through package usho.
package coordinator

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

const delegate = "delegate"

const (
	delegateDescription = "Give subtasks to workers and get their results. The subtasks run in parallel. " +
		"A worker sees only its own task, so put in it all that it needs. " +
		"If one needs another's result, delegate it later, once you have that result. The workers:"
	taskProperty   = `"task":{"type":"string","description":"What to do, complete in itself."}`
	eachProperties = `"each_file":{"type":"string","description":"Optional. A glob, to run the task once for each matching file. {file} in the task is its path."},` +
		`"each_row":{"type":"string","description":"Optional. A CSV, TSV, JSON Lines or text file, to run the task once for each row. {column} in the task is that row's value."}`
)

// manyItems finds a hint of a glob or a file of rows. Without one, each_file and each_row only mislead a small model.
var manyItems = regexp.MustCompile(`(?i)\*[./*]|\.(csv|tsv|jsonl|ndjson|txt)\b|\b(each|every|all)[ _](the )?(file|row)`)

// Tools returns the tools with which an agent delegates a task. Their calls stay pending.
// A capable model is shown delegate, and a guided one a tool for each worker. Both are always accepted.
func Tools(t *team.Team, a team.Agent, task string, skills func(names []string) []llm.Tool) []tool.Tool {
	if len(a.Workers) == 0 {
		return nil
	}
	properties := taskProperty
	if manyItems.MatchString(task + "\n" + a.Instructions) {
		properties += "," + eachProperties
	}
	var roster strings.Builder
	tools := make([]tool.Tool, 1, 1+len(a.Workers))
	for _, name := range a.Workers {
		description := describe(name, t.Workers[name])
		fmt.Fprintf(&roster, "\n- %s: %s", name, description)
		tools = append(tools, tool.Tool{
			Name: name, Description: description, ShownIn: llm.CallsGuided, Skills: skills(t.Workers[name].Tools),
			Parameters: json.RawMessage(`{"type":"object","properties":{` + properties + `},"required":["task"]}`),
		})
	}
	names, _ := json.Marshal(a.Workers) // strings always marshal
	// tasks is not required, because one task's fields may stand in its place.
	tools[0] = tool.Tool{
		Name: delegate, Description: delegateDescription + roster.String(), ShownIn: llm.CallsNative,
		Parameters: json.RawMessage(`{"type":"object","properties":{"tasks":{"type":"array","items":{"type":"object","properties":{` +
			`"worker":{"type":"string","enum":` + string(names) + `},` + taskProperty + "," + eachProperties + `},"required":["worker","task"]}}}}`),
	}
	return tools
}

func describe(name string, a team.Agent) string {
	switch {
	case a.Description != "":
		return strings.TrimSpace(a.Description)
	case len(a.Tools) > 0:
		return "A worker with the tools " + strings.Join(a.Tools, ", ") + "."
	}
	return "The " + name + " worker."
}
