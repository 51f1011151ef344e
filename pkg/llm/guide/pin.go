package guide

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
	"github.com/usho/usho/pkg/llm/internal/salvage"
)

// miscopies reports whether a call has a number from nowhere in place of one that it was given,
// or a minus sign from nowhere.
func (g *guide) miscopies(call llm.Call, tool llm.Tool, request string) bool {
	numbers, source := operands(call, tool), g.source()
	if slices.ContainsFunc(strings.Fields(numbers), func(n string) bool { return n[0] == '-' && !hasNegative.MatchString(source) }) {
		return len(invented(numbers, source)) == 0
	}
	known := g.facts()
	if len(invented(known, request)) == 0 || len(invented(numbers, source)) == 0 || spelledNumber.MatchString(request) {
		return false
	}
	return len(invented(request, numbers)) > 0 || !tokens(known).holdsAny(tokens(numbers))
}

// callText is a value that is written as a call or a name, perhaps in a placeholder's brackets.
var callText = regexp.MustCompile(`^[\s$<{\[]*([\w.-]+)(\(.*\)[\w.]*)?[\s>}\]]*$`)

// nested finds a tool whose call stands where its result should: book(slot: "next_slot(Ida)").
func (g *guide) nested(call llm.Call) (llm.Tool, bool) {
	for _, value := range values(call.Arguments) {
		m := callText.FindStringSubmatch(value)
		if m == nil || m[2] == "" && !nameBreak.MatchString(m[1]) { // a tool's name may be an ordinary word
			continue
		}
		// It may be code, copied from the task or from a file.
		copied := strings.Contains(g.task, m[1]) || slices.ContainsFunc(g.done, func(r result) bool { return strings.Contains(r.text, value) })
		if tool, ok := salvage.Tool(g.req.Tools, m[1]); ok && !copied {
			return tool, true
		}
	}
	return llm.Tool{}, false
}

// lookupsForName is the lookups that a worker's task speaks of, if it would open with a change to a name from nowhere.
func (g *guide) lookupsForName(call llm.Call, tool llm.Tool) []llm.Tool {
	known := tokens(lines(g.source(), string(tool.Parameters)))
	madeUp := func(value string) bool {
		return len(tokens(value)) > 0 && properName.FindString(value) == value && !known.holdsAny(tokens(value))
	}
	if !g.req.Subtask || len(g.done) > 0 || looksUp(tool) || !slices.ContainsFunc(values(call.Arguments), madeUp) {
		return nil
	}
	return slices.DeleteFunc(fitting(g.shown(), tokens(g.task)), func(t llm.Tool) bool { return !looksUp(t) })
}

// pinNumbers is the forms of a tool whose required numbers can only be those of the task and its
// results. Where it takes two and the request has one, that one must be used.
func (g *guide) pinNumbers(tool llm.Tool, request string) (forms []llm.Tool) {
	var numeric []string
	pin(tool, func(name, kind string) []json.RawMessage {
		if kind == "number" || kind == "integer" {
			numeric = append(numeric, name)
		}
		return nil
	})
	if len(numeric) != 2 || len(quantities(request)) != 1 {
		numeric = []string{""}
	}
	for _, fromRequest := range numeric {
		forms = append(forms, pin(tool, func(name, kind string) []json.RawMessage {
			if name == fromRequest {
				return numbersOf(request, kind)
			}
			return numbersOf(lines(g.task, g.facts()), kind)
		}))
	}
	return forms
}

// numbersOf are the numbers in a text that a parameter of some type can take.
func numbersOf(text, kind string) (numbers []json.RawMessage) {
	for _, n := range slices.Sorted(maps.Keys(quantities(text))) {
		if !json.Valid([]byte(n)) || kind != "number" && (kind != "integer" || strings.Contains(n, ".")) { // 007 is not valid
			continue
		}
		if numbers = append(numbers, []byte(n)); strings.Contains(text, " -"+n) {
			numbers = append(numbers, []byte("-"+n))
		}
	}
	return numbers
}

// misreferred finds a lone call that failed where the task points back at an earlier result, as
// "its flight" does. It returns the tool, held to the values of those results.
func (g *guide) misreferred() (llm.Tool, bool) {
	r := g.done[0]
	tool, _ := salvage.Tool(g.req.Tools, r.Name)
	tried := lines(values(r.Arguments)...)
	own := !r.stray && !tokens(g.given).holdsAll(tokens(tried)) && !backReference.MatchString(g.task)
	if len(g.done) > 1 || !r.failed || own || unrepeatable.MatchString(r.text) || len(parametersOf(tool).required) != 1 {
		return tool, false
	}
	return pinValues(tool, g.given, tried)
}

// pinValues is a tool whose required strings can only be values of some results, and not one that was tried.
func pinValues(tool llm.Tool, results, tried string) (_ llm.Tool, pinned bool) {
	tool = pin(tool, func(name, kind string) (choices []json.RawMessage) {
		for _, value := range candidates(results, name) {
			if kind == "string" && !strings.EqualFold(value, tried) {
				choices, pinned = append(choices, loose.Quote(value)), true
			}
		}
		return choices
	})
	return tool, pinned
}

// pin gives a tool's required parameters their choices, where there are any and they have none.
func pin(tool llm.Tool, choices func(name, kind string) []json.RawMessage) llm.Tool {
	p := parametersOf(tool)
	for i, m := range p.properties {
		property, _ := loose.AsObject(m.Value)
		if kind, _ := loose.AsString(property.Get("type")); property.Get("enum") == nil && slices.Contains(p.required, m.Key) {
			if list := choices(m.Key, kind); len(list) > 0 {
				p.properties[i].Value = append(property, loose.Member{Key: "enum", Value: loose.Array(list)}).JSON()
			}
		}
	}
	tool.Parameters = replaced(tool.Parameters, "properties", p.properties.JSON())
	return tool
}

// replaced is an object with another value for one key, if it has that key.
func replaced(object json.RawMessage, key string, value json.RawMessage) json.RawMessage {
	members, _ := loose.AsObject(object)
	i := slices.IndexFunc(members, func(m loose.Member) bool { return m.Key == key })
	if i < 0 {
		return object
	}
	members[i].Value = value
	return members.JSON()
}
