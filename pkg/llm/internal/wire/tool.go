package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
)

const (
	anyObject = `{"type":"object","properties":{}}`
	// maxBranches bounds the schemas that are merged into one root, which references could make endless.
	maxBranches = 256
)

// notAtRoot are the keywords that some API refuses or ignores at the root of a tool's schema.
var notAtRoot = []string{"oneOf", "anyOf", "allOf", "$ref", "enum", "const", "not", "if", "then", "else"}

// toolPlaces are how refusals point at a tool, given its index.
var toolPlaces = []string{"tools.%d.", "tools[%d].parameters", "tools[%d].function.", "function_declarations[%d]"}

// Tools returns the tools as [PlainTool] makes them. One whose schema the server refuses all the
// same takes any object and has its schema in its description, so that it can't break every request.
func (o *Offer) Tools(tools []llm.Tool) []llm.Tool {
	out := make([]llm.Tool, len(tools))
	for i, t := range tools {
		named := []string{"schema for function '" + strings.ToLower(t.Name) + "'"}
		for _, place := range toolPlaces {
			named = append(named, fmt.Sprintf(place, i))
		}
		if o.Try("tool "+string(t.Parameters), named...) {
			out[i] = PlainTool(t)
			continue
		}
		t.Description += "\nIts arguments must match this JSON Schema: " + string(t.Parameters)
		t.Parameters = json.RawMessage(anyObject)
		out[i] = t
	}
	return out
}

// PlainTool gives a tool the only kind of schema that every API takes: an object with properties.
// Alternatives are merged, and named in the description. The agent checks arguments against the original.
func PlainTool(t llm.Tool) llm.Tool {
	var kept, others object
	plain, needed := true, 0
	for key, value := range Members(t.Parameters) {
		switch {
		case key == "type" && string(value) == `"object"`, key == "properties" && value[0] == '{':
			needed++
		case slices.Contains(notAtRoot, key):
			plain = false
		case key == "additionalProperties", key == "unevaluatedProperties":
			others.add(key, value)
		case key != "type" && key != "properties" && key != "required":
			kept.add(key, value)
		}
	}
	if plain && needed == 2 {
		return t
	}
	if plain { // beside alternatives, these would mean something else after the merge
		kept = append(kept, others...)
	}

	m := merger{root: t.Parameters, variants: map[string][]json.RawMessage{}}
	required := m.merge(t.Parameters)
	var properties, root object
	for _, name := range m.names {
		if variants := m.variants[name]; len(variants) == 1 {
			properties.add(name, variants[0])
		} else {
			properties.add(name, marshal(map[string]any{"anyOf": variants}))
		}
	}
	root.add("type", marshal("object"))
	root.add("properties", properties.json())
	if len(required) > 0 {
		root.add("required", marshal(required))
	}
	t.Parameters = append(root, kept...).json()
	if len(m.choices) > 1 {
		t.Description += "\nGive one of these sets of arguments: " + strings.Join(m.choices, "; ") + "."
	}
	return t
}

// merger gathers the properties of a schema and of all its branches.
type merger struct {
	root     json.RawMessage
	names    []string
	variants map[string][]json.RawMessage // the schemas that each property has
	choices  []string                     // what each alternative requires, in words
	branches int
}

// merge adds a schema's properties, and returns those that are required whichever branch holds.
func (m *merger) merge(schema json.RawMessage) (required []string) {
	if m.branches++; m.branches > maxBranches {
		return nil
	}
	for key, value := range Members(schema) {
		switch key {
		case "properties":
			for name, property := range Members(value) {
				m.add(name, property)
			}
		case "required":
			required = append(required, Decode[[]string](value)...)
		case "$ref":
			required = append(required, m.merge(Resolve(m.root, Decode[string](value)))...)
		case "allOf":
			for _, part := range Decode[[]json.RawMessage](value) {
				required = append(required, m.merge(part)...)
			}
		case "oneOf", "anyOf":
			required = append(required, m.mergeChoices(Decode[[]json.RawMessage](value))...)
		case "then", "else":
			m.merge(value)
		}
	}
	slices.Sort(required)
	return slices.Compact(required)
}

func (m *merger) mergeChoices(choices []json.RawMessage) (common []string) {
	for i, choice := range choices {
		required := m.merge(choice)
		if words := strings.Join(required, " and "); words != "" && !slices.Contains(m.choices, words) {
			m.choices = append(m.choices, words)
		}
		if i == 0 {
			common = required
		} else {
			common = slices.DeleteFunc(common, func(name string) bool { return !slices.Contains(required, name) })
		}
	}
	return common
}

func (m *merger) add(name string, property json.RawMessage) {
	have := m.variants[name]
	if have == nil {
		m.names = append(m.names, name)
	}
	if !slices.ContainsFunc(have, func(p json.RawMessage) bool { return bytes.Equal(p, property) }) {
		m.variants[name] = append(have, property)
	}
}
