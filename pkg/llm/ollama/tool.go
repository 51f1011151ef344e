package ollama

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ollama/ollama/api"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/wire"
)

// maxRefs bounds the references inlined in one tool, which could otherwise grow exponentially.
const maxRefs = 256

// inWords are the keywords that Ollama would drop, and that a model should know of.
var inWords = []string{
	"default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
	"minLength", "maxLength", "minItems", "maxItems",
}

// tool fits a tool's schema into the few keywords that Ollama keeps: references are inlined,
// and limits move into descriptions.
func tool(t llm.Tool) api.Tool {
	t = wire.PlainTool(t)
	s := simplifier{root: t.Parameters}
	p := s.property(t.Parameters)
	return api.Tool{Type: "function", Function: api.ToolFunction{
		Name:        t.Name,
		Description: t.Description,
		Parameters: api.ToolFunctionParameters{
			Type: "object", Required: p.Required, Properties: cmp.Or(p.Properties, api.NewToolPropertiesMap()),
		},
	}}
}

type simplifier struct {
	root json.RawMessage
	open []string // the references being inlined, so that a recursive one ends
	refs int
}

func (s *simplifier) property(schema json.RawMessage) api.ToolProperty {
	var p api.ToolProperty
	if limits := s.merge(&p, schema); len(limits) > 0 {
		p.Description = strings.TrimSpace(p.Description + " (" + strings.Join(limits, ", ") + ")")
	}
	return p
}

// merge adds a schema to p, and returns its limits in words. A keyword of the wrong type is
// skipped: the schema only informs the model, and arguments are checked against the original.
func (s *simplifier) merge(p *api.ToolProperty, schema json.RawMessage) (limits []string) {
	var description string
	for key, value := range wire.Members(schema) {
		switch key {
		case "$ref":
			limits = append(limits, s.inline(p, wire.Decode[string](value))...)
		case "allOf":
			for _, part := range wire.Decode[[]json.RawMessage](value) {
				limits = append(limits, s.merge(p, part)...)
			}
		case "anyOf", "oneOf":
			for _, choice := range wire.Decode[[]json.RawMessage](value) {
				p.AnyOf = append(p.AnyOf, s.property(choice))
			}
		case "type":
			p.Type = wire.Decode[api.PropertyType](value)
		case "description":
			description = wire.Decode[string](value)
		case "enum":
			p.Enum = wire.Decode[[]any](value)
		case "const":
			p.Enum = []any{value}
		case "items":
			p.Items = s.property(value)
		case "required":
			p.Required = append(p.Required, wire.Decode[[]string](value)...)
		case "properties":
			p.Properties = cmp.Or(p.Properties, api.NewToolPropertiesMap())
			for name, property := range wire.Members(value) {
				p.Properties.Set(name, s.property(property))
			}
		default:
			if slices.Contains(inWords, key) {
				limits = append(limits, fmt.Sprintf("%s %s", key, value))
			}
		}
	}
	p.Description = cmp.Or(description, p.Description)
	return limits
}

func (s *simplifier) inline(p *api.ToolProperty, ref string) (limits []string) {
	if s.refs++; s.refs > maxRefs || slices.Contains(s.open, ref) {
		return nil
	}
	s.open = append(s.open, ref)
	limits = s.merge(p, wire.Resolve(s.root, ref))
	s.open = s.open[:len(s.open)-1]
	return limits
}
