package guide

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
)

// turn is a conversation, seen from its latest task.
type turn struct {
	earlier []llm.Message // the tasks and answers before it
	task    string
	given   string   // results that came with the task
	guessed bool     // the task came to this agent on a guess
	done    []result // the calls made for it
	asides  []string // what the harness has said since
	memo    *memo    // of its latest guided reply
}

// result is a call and what came of it.
type result struct {
	llm.Call
	round  int // calls of one reply share it
	text   string
	failed bool
	stray  bool // its arguments are from nowhere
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
		switch {
		case i == start:
			t.task, t.given, _ = strings.Cut(msg.Text, givenHeading)
			t.task, t.guessed = strings.CutSuffix(t.task, lookOnly)
		case i < start:
			if msg.Role != llm.RoleTool && len(msg.Calls) == 0 {
				t.earlier = append(t.earlier, llm.Message{Role: msg.Role, Text: msg.Text})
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

// markStrays is apart from read, which a capable model's every request goes through.
func (t turn) markStrays() {
	for i, r := range t.done {
		t.done[i].stray = !grounded(lines(values(r.Arguments)...), lines(t.task, t.given, facts(t.done[:i])))
	}
}

// maxBrief is the size of a result that reads as one plain fact, in bytes.
const maxBrief = 200

func isShort(text string) bool { return len(text) <= maxBrief && !strings.Contains(text, "\n") }

func (r result) brief() bool { return isShort(r.text) || isRecord(r.text) }

// done is the heading of a worker's result when all went well.
var done = regexp.MustCompile(`^\[[^\s:]+: done\] `)

// fact is a result that can be understood without its call.
func (r result) fact() string {
	if strings.HasPrefix(r.text, "["+r.Name+": ") || done.MatchString(r.text) {
		return done.ReplaceAllString(r.text, "")
	}
	args := values(r.Arguments)
	listing := len(args) == 0 && strings.Contains(r.text, ":\n")
	echo := len(args) > 0 && !r.stray && r.brief() && len(tokens(args[0])) > 0 && tokens(r.text).holdsAll(tokens(args[0])) && !strings.HasPrefix(r.text, "{") && !isRecord(r.text)
	if !r.failed && (listing || echo) {
		return r.text // it says what it is about
	}
	return r.Name + "(" + shorten(strings.Join(args, ", ")) + "): " + r.text
}

// facts lists what was given and found, a line or paragraph for each.
func (t turn) facts() string { return lines(t.given, facts(t.done)) }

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
	return lines(g.req.System, g.task, g.facts(), lines(g.asides...), g.past())
}

// past is the text of the earlier tasks and answers.
func (t turn) past() (text string) {
	for _, msg := range t.earlier {
		text = lines(text, msg.Text)
	}
	return text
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
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), "\n")
}

// distinct drops the lines that a text has twice.
func distinct(text string) string {
	var kept []string
	for line := range strings.SplitSeq(text, "\n") {
		if !slices.Contains(kept, line) {
			kept = append(kept, line)
		}
	}
	return lines(kept...)
}

func shorten(s string) string { return text.Shorten(s, maxBrief) }
