package team

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/usho/usho/internal/schema"
)

var (
	jsonTypes      = []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	commonKeywords = []string{
		"type", "properties", "required", "items", "enum", "description", "additionalProperties", "default", "format",
		"pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "anyOf", "oneOf", "const",
	}
	// otherKeywords are those of every draft, then those that OpenAPI, Pydantic and Zod add.
	otherKeywords = strings.Fields(`$schema $id id $ref $comment $defs definitions $anchor $dynamicAnchor $dynamicRef
		$recursiveAnchor $recursiveRef $vocabulary title deprecated readOnly writeOnly examples multipleOf exclusiveMinimum
		exclusiveMaximum prefixItems additionalItems uniqueItems contains minContains maxContains unevaluatedItems
		minProperties maxProperties dependencies dependentRequired dependentSchemas patternProperties propertyNames
		unevaluatedProperties allOf not if then else contentEncoding contentMediaType contentSchema
		nullable discriminator example externalDocs xml errorMessage markdownDescription`)
)

// schema checks a JSON Schema that a person wrote. It returns its keywords, or nil if it is absent or wrong.
func (c *checker) schema(at string, raw json.RawMessage) map[string]any {
	if len(raw) == 0 {
		return nil
	}
	before := len(c.found)
	var root any
	_ = json.Unmarshal(raw, &root) // Check reports what is not JSON
	c.keywords(at, root, 0)
	if len(c.found) > before {
		return nil
	}
	if err := schema.Check(raw); err != nil {
		c.add(at, "%v", err)
		return nil
	}
	if keywords, ok := root.(map[string]any); ok {
		return keywords
	}
	return map[string]any{} // true and false are schemas too
}

// keywords finds the usual slips, most of which JSON Schema allows, and would quietly check nothing.
func (c *checker) keywords(at string, node any, depth int) {
	if c.full() || depth > maxNesting {
		return
	}
	switch node := node.(type) {
	case nil, bool:
	case []any:
		for i, sub := range node {
			c.keywords(item(at, i), sub, depth+1)
		}
	case map[string]any:
		for key := range sorted(node) {
			c.keyword(child(at, key), node, key, depth+1)
		}
	default:
		c.add(at, "not a JSON Schema: each property is a schema, as {type: string}")
	}
}

func (c *checker) keyword(at string, s map[string]any, key string, depth int) {
	switch key {
	case "type":
		for _, name := range stringsIn(s[key]) {
			c.oneOf(at, "type", name, jsonTypes)
		}
	case "required":
		properties, _ := s["properties"].(map[string]any)
		for _, name := range stringsIn(s[key]) {
			if _, ok := properties[name]; !ok && len(properties) > 0 && !c.full() {
				c.unknown(at, "property", name, slices.Sorted(maps.Keys(properties)))
			}
		}
	case "properties", "$defs":
		named, _ := s[key].(map[string]any)
		for name, sub := range sorted(named) {
			c.keywords(child(at, name), sub, depth)
		}
	case "items", "additionalProperties", "allOf", "anyOf", "oneOf":
		c.keywords(at, s[key], depth)
	default:
		if !strings.HasPrefix(key, "x-") && !slices.Contains(commonKeywords, key) && !slices.Contains(otherKeywords, key) {
			c.unknown(at, "JSON Schema keyword", key, commonKeywords)
		}
	}
}

// stringsIn returns a string, or the strings of a list.
func stringsIn(value any) (found []string) {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	for _, v := range list {
		if s, ok := v.(string); ok {
			found = append(found, s)
		}
	}
	return found
}
