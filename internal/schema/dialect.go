package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// normalize rewrites a decoded schema for the library, and returns the draft to read it by.
// Generators mix the drafts with each other and with OpenAPI 3.0, whichever $schema they name.
// The library would refuse that, though each of the forms has only one meaning.
func normalize(doc any) *jsonschema.Draft {
	root, _ := doc.(map[string]any)
	named, _ := root["$schema"].(string)
	oldTuples, newTuples := false, false
	// Generators write draft 4's id as a label, and may repeat it. So it counts only if a $ref may name it.
	usesIDs := false
	if strings.Contains(named, "draft-04") {
		walk(doc, func(s map[string]any) {
			ref, ok := s["$ref"].(string)
			usesIDs = usesIDs || ok && ref != "#" && !strings.HasPrefix(ref, "#/")
		})
	}
	walk(doc, func(s map[string]any) {
		maps.DeleteFunc(s, func(key string, value any) bool { return key == "$schema" || value == nil && key != "const" })
		if id, ok := s["id"].(string); ok && usesIDs {
			s["$id"] = id
		}
		convertBound(s, "exclusiveMinimum", "minimum")
		convertBound(s, "exclusiveMaximum", "maximum")
		convertNullable(s)
		dropRepeats(s, "required")
		dropRepeats(s, "enum")
		s["format"] = stepFormat
		_, list := s["items"].([]any)
		oldTuples, newTuples = oldTuples || list, newTuples || s["prefixItems"] != nil
	})
	switch {
	case strings.Contains(named, "draft-0"):
		return jsonschema.Draft7 // drafts 4 and 6 differ from it only in what was converted
	case strings.Contains(named, "2019-09"), oldTuples && !newTuples:
		return jsonschema.Draft2019
	}
	return jsonschema.Draft2020
}

// walk visits every object that may be a schema, the inner ones first. That includes those under
// unknown keywords, where a $ref can find them.
func walk(node any, visit func(map[string]any)) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			walk(child, visit)
		}
	case map[string]any:
		for key, child := range node {
			switch key {
			case "const", "enum", "default", "examples", "$vocabulary":
			case "properties", "patternProperties", "$defs", "definitions", "dependencies", "dependentSchemas", "dependentRequired":
				named, _ := child.(map[string]any)
				walk(slices.Collect(maps.Values(named)), visit)
			default:
				walk(child, visit)
			}
		}
		visit(node)
	}
}

// convertBound turns draft 4's {minimum: 0, exclusiveMinimum: true} into {exclusiveMinimum: 0}.
func convertBound(s map[string]any, exclusive, inclusive string) {
	flag, isFlag := s[exclusive].(bool)
	if isFlag {
		delete(s, exclusive)
	}
	if bound, ok := s[inclusive]; ok && flag {
		s[exclusive] = bound
		delete(s, inclusive)
	}
}

// convertNullable makes a schema with OpenAPI's nullable: true allow null.
func convertNullable(s map[string]any) {
	if s["nullable"] != true {
		return
	}
	null := map[string]any{"type": "null"}
	if name, ok := s["type"].(string); ok && name != "null" {
		s["type"] = []any{name, "null"}
	}
	for key, choice := range map[string]any{"enum": nil, "anyOf": null, "oneOf": null} {
		if choices, ok := s[key].([]any); ok {
			s[key] = append(choices, choice)
		}
	}
	for _, key := range []string{"allOf", "$ref"} {
		if value, ok := s[key]; ok && s["anyOf"] == nil {
			s["anyOf"] = []any{map[string]any{key: value}, null}
			delete(s, key)
		}
	}
}

// dropRepeats leaves each plain value once in a keyword's list.
func dropRepeats(s map[string]any, key string) {
	list, ok := s[key].([]any)
	if !ok {
		return
	}
	seen := map[any]bool{}
	s[key] = slices.DeleteFunc(list, func(value any) bool {
		switch value.(type) {
		case map[string]any, []any:
			return false
		}
		repeat := seen[value]
		seen[value] = true
		return repeat
	})
}
