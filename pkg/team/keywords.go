package team

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/usho/usho/internal/schema"
)

var (
	jsonTypes      = []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	commonKeywords = []string{
		"type", "properties", "required", "items", "enum", "description", "additionalProperties", "default", "format",
		"pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "anyOf", "oneOf", "const",
	}
)

// schema checks a JSON Schema that a person wrote. It returns nil if that is absent or wrong.
func (c *checker) schema(at string, raw json.RawMessage) *jsonschema.Schema {
	if len(raw) == 0 {
		return nil
	}
	before := len(c.found)
	var s jsonschema.Schema
	if json.Unmarshal(raw, &s) != nil {
		c.add(at, "not a JSON Schema: each property is a schema, as {type: string}, and required and enum are lists")
	} else if err := schema.Check(raw); err != nil {
		c.add(at, "%v", err)
	} else {
		c.keywords(at, &s)
	}
	if len(c.found) > before {
		return nil
	}
	return &s
}

// keywords finds the slips that JSON Schema allows, and that would quietly check nothing.
func (c *checker) keywords(at string, s *jsonschema.Schema) {
	if s == nil || c.full() {
		return
	}
	for key := range sorted(s.Extra) {
		if !strings.HasPrefix(key, "x-") {
			c.unknown(child(at, key), "JSON Schema keyword", key, commonKeywords)
		}
	}
	for _, name := range append([]string{s.Type}, s.Types...) {
		c.oneOf(child(at, "type"), "type", name, jsonTypes)
	}
	for _, name := range s.Required {
		if _, ok := s.Properties[name]; !ok && len(s.Properties) > 0 && !c.full() {
			c.unknown(child(at, "required"), "property", name, slices.Sorted(maps.Keys(s.Properties)))
		}
	}
	c.keywords(child(at, "items"), s.Items)
	c.keywords(child(at, "additionalProperties"), s.AdditionalProperties)
	for key, named := range sorted(map[string]map[string]*jsonschema.Schema{"properties": s.Properties, "$defs": s.Defs}) {
		for name, sub := range sorted(named) {
			c.keywords(child(child(at, key), name), sub)
		}
	}
	for key, list := range sorted(map[string][]*jsonschema.Schema{"allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf}) {
		for i, sub := range list {
			c.keywords(item(child(at, key), i), sub)
		}
	}
}
