package salvage

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/usho/usho/internal/schema"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
)

// object reads arguments that are sloppy, fenced, encoded twice or sent more than once.
func object(text string) (loose.Object, error) {
	var args loose.Object
	for text, _ = skipMarkup(text); text != ""; text, _ = skipMarkup(text) {
		value, rest, err := loose.Value(text)
		if err != nil {
			return nil, err
		}
		if items, _ := loose.AsArray(value); len(items) == 1 {
			value = items[0]
		}
		next, ok := loose.AsObject(value)
		if inner, quoted := loose.AsString(value); quoted && len(inner) < len(text) {
			if next, err = object(inner); err != nil {
				return nil, err
			}
		} else if !ok && string(value) != "null" && string(value) != "[]" {
			return nil, errNotObject
		}
		switch {
		case len(args) == 0:
			args = next
		case len(next) > 0 && !loose.Equal(args.JSON(), next.JSON()):
			return nil, errors.New("there are two different sets of them")
		}
		text = rest
	}
	return args, nil
}

var errNotObject = errors.New("they are not a JSON object")

// fit unwraps and converts arguments as the tool's schema asks. Those that it cannot make
// valid stay as they are, for the agent to report.
func fit(args loose.Object, tool llm.Tool) json.RawMessage {
	root := shapeOf(tool.Parameters)
	for _, candidate := range []loose.Object{unwrap(args, root, tool.Name), args} {
		raw := candidate.JSON()
		if schema.Validate(tool.Parameters, raw) == nil {
			return raw
		}
		if raw = root.convert(raw); schema.Validate(tool.Parameters, raw) == nil {
			return raw
		}
	}
	return args.JSON()
}

// unwrap takes arguments out of {"arguments": …}, {"TOOL": …} or a whole call.
func unwrap(args loose.Object, root shape, tool string) loose.Object {
	var inner json.RawMessage
	for _, m := range args {
		name, _ := loose.AsString(m.Value)
		switch {
		case root.Properties[m.Key] != nil:
			return args
		case slices.Contains(nameKeys, m.Key) && name == tool:
		case inner == nil && (slices.Contains(argumentKeys, m.Key) || m.Key == tool || len(root.Required) > 0):
			inner = m.Value
		default:
			return args
		}
	}
	if unwrapped, err := object(string(inner)); inner != nil && err == nil {
		return unwrap(unwrapped, root, tool)
	}
	return args
}

// shape is the part of a JSON Schema that says how to convert a value.
type shape struct {
	Type       json.RawMessage // a name, or a list of names
	Enum       []json.RawMessage
	Items      json.RawMessage
	Properties map[string]json.RawMessage
	Required   []string
	AnyOf      []json.RawMessage
}

func shapeOf(raw json.RawMessage) (s shape) {
	_ = json.Unmarshal(raw, &s) // what cannot be read converts nothing
	return s
}

func (s shape) allows(kind string) bool {
	return strings.Contains(string(s.Type), `"`+kind+`"`) ||
		kind == "number" && s.allows("integer") ||
		slices.ContainsFunc(s.AnyOf, func(alt json.RawMessage) bool { return shapeOf(alt).allows(kind) })
}

func (s shape) convert(value json.RawMessage) json.RawMessage {
	text, isText := loose.AsString(value)
	if isText && !s.allows("string") {
		if inner, ok := loose.Whole(text); ok && s.allows(kindOf(inner)) {
			value = inner
		}
	}
	switch kind := kindOf(value); {
	case kind == "null":
	case s.allows(kind) || s.Type == nil:
	case s.allows("array"):
		value = loose.Array([]json.RawMessage{value})
	case s.allows("string") && (kind == "number" || kind == "boolean"):
		return loose.Quote(string(value))
	}
	if items, ok := loose.AsArray(value); ok {
		each := shapeOf(s.Items)
		for i := range items {
			items[i] = each.convert(items[i])
		}
		return loose.Array(items)
	}
	if members, ok := loose.AsObject(value); ok {
		return s.convertMembers(members).JSON()
	}
	if isText && !slices.ContainsFunc(s.Enum, func(e json.RawMessage) bool { return loose.Equal(e, value) }) {
		for _, e := range s.Enum {
			if choice, ok := loose.AsString(e); ok && strings.EqualFold(choice, strings.TrimSpace(text)) {
				return e
			}
		}
	}
	return value
}

func (s shape) convertMembers(members loose.Object) (out loose.Object) {
	for _, m := range members {
		if s.Properties[m.Key] == nil {
			m.Key = s.respell(m.Key, members)
		}
		property := shapeOf(s.Properties[m.Key])
		if kindOf(m.Value) == "null" && property.Type != nil && !property.allows("null") {
			continue // null stands for an argument left out
		}
		out = append(out, loose.Member{Key: m.Key, Value: property.convert(m.Value)})
	}
	return out
}

// respell returns the one missing property that key names in another case or style, or else key.
func (s shape) respell(key string, members loose.Object) string {
	var found []string
	for name := range s.Properties {
		if fold(name) == fold(key) && members.Get(name) == nil {
			found = append(found, name)
		}
	}
	if len(found) != 1 {
		return key
	}
	return found[0]
}

func kindOf(value json.RawMessage) string {
	switch value[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}
