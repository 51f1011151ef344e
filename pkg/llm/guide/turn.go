package guide

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
)

// turn is a conversation, seen from its latest task.
type turn struct {
	assignment
	earlier []llm.Message // the tasks and answers before it
	done    []result      // the calls made for it
	asides  []string      // what the loop has said since
	parts   []llm.Part    // the images of the task and its results
	memo    *memo         // of its latest guided reply
}

// assignment is a task, and what a plan sends along with it.
type assignment struct {
	task  string
	tool  string // to start with
	given string // the results of earlier steps
}

func (a assignment) String() string {
	if a.tool != "" {
		a.task += toolHeading + a.tool
	}
	if a.given != "" {
		a.task += givenHeading + a.given
	}
	return a.task
}

func parseAssignment(text string) (a assignment) {
	text, a.given, _ = strings.Cut(text, givenHeading)
	a.task, a.tool, _ = strings.Cut(text, toolHeading)
	return a
}

// result is a call and what came of it.
type result struct {
	llm.Call
	round  int // calls of one reply share it
	text   string
	failed bool
}

func read(messages []llm.Message) (t turn) {
	start := -1
	for i, msg := range messages {
		if msg.Role == llm.RoleUser && !msg.Aside {
			start = i
		}
	}
	answered := 0
	for i, msg := range messages {
		if i >= start {
			t.parts = append(t.parts, msg.Parts...)
		}
		switch {
		case i == start:
			t.assignment = parseAssignment(msg.Text)
		case i < start:
			if msg.Role != llm.RoleTool && len(msg.Calls) == 0 {
				t.earlier = append(t.earlier, llm.Message{Role: msg.Role, Text: msg.Text, Parts: msg.Parts})
			}
		case msg.Role == llm.RoleUser:
			t.asides = append(t.asides, msg.Text)
		case msg.Role == llm.RoleTool && answered < len(t.done):
			t.done[answered].text, t.done[answered].failed = strings.TrimSpace(msg.Text), msg.IsError
			answered++
		default:
			for _, call := range msg.Calls {
				t.done = append(t.done, result{Call: call, round: i})
			}
			if msg.State != nil && msg.State.Provider == memoOwner {
				t.memo = new(memo)
				_ = json.Unmarshal(msg.State.Data, t.memo) // an unreadable plan has no steps left
			}
		}
	}
	return t
}

// maxShort is the size in bytes of a result that is a plain fact, rather than material to work on.
const maxShort = 400

func allShort(results []result) bool {
	return !slices.ContainsFunc(results, func(r result) bool { return len(r.text) > maxShort })
}

// label is a call as a fact shows it, such as "get_price(bolt): ".
func label(call llm.Call) string {
	return call.Name + "(" + shorten(strings.Join(values(call.Arguments), ", ")) + "): "
}

// fact is a result that can be understood without its call. A worker's answer already can.
func (r result) fact() string {
	if strings.HasPrefix(r.text, "["+r.Name+": ") {
		return strings.TrimPrefix(r.text, "["+r.Name+": done] ")
	}
	return label(r.Call) + r.text
}

func facts(results []result) string {
	var list []string
	for _, r := range results {
		if fact := r.fact(); !slices.Contains(list, fact) {
			list = append(list, fact)
		}
	}
	return lines(list...)
}

// source is all the text that a value may come from.
func (g *guide) source() string {
	parts := []string{g.req.System, g.task, g.given, lines(g.asides...)}
	for _, r := range g.done {
		parts = append(parts, r.text)
	}
	for _, msg := range g.earlier {
		parts = append(parts, msg.Text)
	}
	return lines(parts...)
}

// values lists the strings, numbers and booleans in a JSON value.
func values(raw json.RawMessage) (list []string) {
	if s, ok := loose.AsString(raw); ok {
		return []string{s}
	}
	items, isArray := loose.AsArray(raw)
	members, isObject := loose.AsObject(raw)
	if !isArray && !isObject {
		return []string{string(raw)}
	}
	for _, m := range members {
		items = append(items, m.Value)
	}
	for _, item := range items {
		list = append(list, values(item)...)
	}
	return list
}

// lines joins the parts that are not empty.
func lines(parts ...string) string {
	return strings.Join(filter(parts, func(s string) bool { return s != "" }), "\n")
}

func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

func shorten(s string) string { return text.Shorten(s, 200) }
