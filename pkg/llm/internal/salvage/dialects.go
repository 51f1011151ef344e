package salvage

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
)

// The keys under which JSON dialects put the parts of a call.
var (
	nameKeys     = []string{"name", "tool", "tool_name", "function", "action", "recipient_name"}
	argumentKeys = []string{"arguments", "parameters", "args", "params", "input", "tool_input", "action_input", "kwargs", "properties"}
	listKeys     = []string{"tool_calls", "calls", "tool_call", "function_call", "function"}
	idleKeys     = []string{"id", "type", "index"}
)

var (
	// <function=NAME>, <invoke name="NAME">, or NAME before GLM's <arg_key>.
	elementStart = pattern(`^(?:<(?:｜DSML｜|\w+:)?(?:function|invoke)(?:=|\s+name=)["']?([^"'<>\s]+)["']?>|([\w.-]+)\s*(<arg_key>))`)
	elementEnd   = pattern(`^\s*</(?:｜DSML｜|\w+:)?(?:function|invoke|tool_call)>`)
	parameter    = pattern(`(?s)^\s*(?:<(?:｜DSML｜|\w+:)?parameter(?:=|\s+name=)["']?([^"'<>\s]+)["']?[^<>]*>(.*?)</(?:｜DSML｜|\w+:)?parameter>` +
		`|<arg_key>(.*?)</arg_key>\s*<arg_value>(.*?)</arg_value>)`)
	// NAME, and what stands between it and its arguments.
	head = pattern(`^(?:call:|function<｜tool▁sep｜>|(?i:action): *)?([\pL_][\pL\d_.:/-]*)` +
		`(?:\s|\[CALL_ID\]\w+|\[ARGS\]|<[|｜][^<>\s"]+>(?:json)?|(?i:action input):|` + "```(?:json)?" + `)*[({]`)
	// The start of a JSON call, for one that cannot be read to its end.
	jsonHead = pattern(`^[\[\s]*\{\s*(?:["']tool_calls["']|["']name["']\s*:\s*["']([^"']+)["']\s*,\s*["'](?:arguments|parameters)["'])`)
)

// reader reads calls in any dialect. It finds none, and no error, in what is not a call.
type reader struct {
	rest   string
	tools  []llm.Tool
	marked bool // markup has said that a call follows
}

func (r *reader) calls() ([]llm.Call, error) {
	if m := elementStart().FindStringSubmatch(r.rest); m != nil {
		r.rest, r.marked = r.rest[len(m[0])-len(m[3]):], true
		return r.element(m[1] + m[2])
	}
	if list, ok := strings.CutPrefix(r.rest, "["); ok && head().MatchString(strings.TrimSpace(list)) {
		r.rest = list
		return r.namedList()
	}
	if strings.HasPrefix(r.rest, "{") || strings.HasPrefix(r.rest, "[") {
		return r.json()
	}
	return r.named()
}

func (r *reader) json() ([]llm.Call, error) {
	value, rest, err := loose.Value(r.rest)
	if err != nil {
		m := jsonHead().FindStringSubmatch(r.rest)
		if r.marked || m != nil && (m[1] == "" || r.knows(m[1])) {
			return nil, err
		}
		return nil, nil
	}
	calls := r.fromJSON(value, r.marked)
	if len(calls) > 0 {
		r.rest = rest
	} else if r.marked && string(value) != "[]" {
		return nil, errors.New(`it has no "name"`)
	}
	return calls, nil
}

// fromJSON reads a call, a list of calls or an envelope around either. Unless it is sure
// to be one, an object with any other key is data.
func (r *reader) fromJSON(value json.RawMessage, sure bool) (calls []llm.Call) {
	if items, ok := loose.AsArray(value); ok {
		for _, item := range items {
			more := r.fromJSON(item, sure)
			if len(more) == 0 {
				return nil
			}
			calls = append(calls, more...)
		}
		return calls
	}
	members, _ := loose.AsObject(value)
	var call llm.Call
	var others loose.Object
	for _, m := range members {
		name, isText := loose.AsString(m.Value)
		switch {
		case isText && call.Name == "" && slices.Contains(nameKeys, m.Key):
			call.Name = name
		case call.Arguments == nil && slices.Contains(argumentKeys, m.Key):
			call.Arguments = m.Value
		case calls == nil && slices.Contains(listKeys, m.Key):
			calls = r.fromJSON(m.Value, sure || m.Key == "tool_calls")
		default:
			others = append(others, m)
		}
	}
	extra := slices.ContainsFunc(others, func(m loose.Member) bool { return !slices.Contains(idleKeys, m.Key) })
	switch {
	case extra && !sure:
		return nil
	case call.Name == "":
		return calls
	case call.Arguments == nil && sure:
		call.Arguments = others.JSON()
	case call.Arguments == nil, !sure && !r.knows(call.Name) && members.Get("arguments") == nil:
		return nil
	}
	return []llm.Call{call}
}

// named reads NAME{…}, NAME({…}) or NAME(key=value, …).
func (r *reader) named() ([]llm.Call, error) {
	var m []string
	// Each line of every answer comes this way, and this is far quicker than the pattern.
	if near := r.rest[:min(len(r.rest), maxHead)]; strings.Contains(near, "(") || strings.Contains(near, "{") {
		m = head().FindStringSubmatch(r.rest)
	}
	if m == nil {
		return r.bareName(), nil
	}
	if !r.marked && !r.knows(m[1]) {
		return nil, nil
	}
	text := r.rest[len(m[0])-1:]
	args, rest, err := loose.Value(text)
	if text[0] == '(' && (err != nil || !strings.HasPrefix(string(args), "[{")) {
		args, rest, err = loose.Keywords(text)
	}
	if err != nil {
		if !r.marked && !errors.Is(err, loose.ErrCut) {
			err = nil // prose, such as "calculator (a tool)"
		}
		return nil, err
	}
	r.rest = rest
	return []llm.Call{{Name: m[1], Arguments: args}}, nil
}

// bareName reads a call without arguments, as in <tool_call>NAME</tool_call>.
func (r *reader) bareName() []llm.Call {
	if !r.marked {
		return nil
	}
	name, _, closed := strings.Cut(r.rest, "</")
	if _, ok := Tool(r.tools, strings.TrimSpace(name)); !ok || !closed {
		return nil
	}
	r.rest = r.rest[len(name):]
	return []llm.Call{{Name: strings.TrimSpace(name), Arguments: json.RawMessage("{}")}}
}

func (r *reader) namedList() (calls []llm.Call, err error) {
	for {
		r.rest = strings.TrimLeft(r.rest, ", \t\r\n")
		if rest, ok := strings.CutPrefix(r.rest, "]"); ok {
			r.rest = rest
			return calls, nil
		}
		if r.rest == "" {
			return nil, loose.ErrCut
		}
		more, err := r.named()
		if len(more) == 0 {
			return nil, err
		}
		calls = append(calls, more...)
	}
}

// element reads the body of a call in XML. Its values are text until the schema says otherwise.
func (r *reader) element(name string) ([]llm.Call, error) {
	if strings.HasPrefix(strings.TrimSpace(r.rest), "{") {
		args, rest, err := loose.Value(r.rest)
		r.rest = rest
		return []llm.Call{{Name: name, Arguments: args}}, err
	}
	var args loose.Object
	for m := parameter().FindStringSubmatch(r.rest); m != nil; m = parameter().FindStringSubmatch(r.rest) {
		text := strings.TrimSuffix(strings.TrimPrefix(m[2]+m[4], "\n"), "\n")
		args = append(args, loose.Member{Key: m[1] + m[3], Value: loose.Quote(text)})
		r.rest = r.rest[len(m[0]):]
	}
	if !elementEnd().MatchString(r.rest) {
		return nil, loose.ErrCut // more parameters may have been on their way
	}
	return []llm.Call{{Name: name, Arguments: typed(args, name, r.tools)}}, nil
}

// typed converts the text of XML parameters to the types that the tool declares.
func typed(args loose.Object, name string, tools []llm.Tool) json.RawMessage {
	tool, _ := resolve(name, tools)
	return shapeOf(tool.Parameters).convert(args.JSON())
}

func (r *reader) knows(name string) bool {
	_, ok := resolve(name, r.tools)
	return ok
}

func isValue(text string) bool {
	_, ok := loose.Whole(text)
	return ok
}

// maxHead is how far from the start of a call, in bytes, its arguments may begin.
const maxHead = 512
