// Package coach does for a model the parts of a job that it fumbles. In a change to code, those are to share
// out the failing tests, to find and read the code, and to write an edit that fits: a weak model only says
// which line is wrong, and what it should be. Like guidance, a coach returns ordinary calls and answers, and
// keeps what it must remember in their state.
package coach

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/usho/usho/internal/checks/report"
	"github.com/usho/usho/internal/files/workspace"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/guide"
)

// Run is what a coach knows of a run.
type Run struct {
	Model     llm.Model
	Workspace func(context.Context) (*workspace.Workspace, error)
	// Tests returns what the checks say of each test, on the job's files as they are now.
	Tests func(context.Context) (report.Report, error)
}

// Info implements [llm.Model].
func (r Run) Info(ctx context.Context) (llm.Info, error) { return r.Model.Info(ctx) }

// memo is the state of a coach's reply.
type memo struct {
	Edits bool     `json:"edits,omitempty"` // the coach makes them
	Fixes []string `json:"fixes,omitempty"` // the tests that it aims at, or has given to subtasks
	Edit  *edit    `json:"edit,omitempty"`  // that its call makes
	Undo  *edit    `json:"undo,omitempty"`  // that its first call takes back
}

const memoOwner = "coach"

func memoOf(msg llm.Message) (m memo, ok bool) {
	return m, msg.State != nil && msg.State.Provider == memoOwner && json.Unmarshal(msg.State.Data, &m) == nil
}

// Recall reports whether a run has been coached, and which tests its own edits have aimed at.
func Recall(entries []agent.Entry) (coached bool, fixes []string) {
	for _, e := range entries {
		if e.Kind == agent.KindTask {
			fixes = nil
		}
		if e.Kind != agent.KindReply {
			continue
		} else if m, ok := memoOf(*e.Message); ok {
			if coached = true; m.Edit != nil {
				fixes = m.Fixes
			}
		}
	}
	return coached, fixes
}

// turn works out one reply.
type turn struct {
	Run
	req   llm.Request
	reply llm.Reply // gathers the usage and the notes of every request on the way
	weak  bool
}

func (r Run) begin(ctx context.Context, req llm.Request) (*turn, error) {
	info, err := r.Info(ctx)
	t := &turn{Run: r, req: req}
	t.weak = info.Small || req.Settings.Calls == llm.CallsGuided || slices.ContainsFunc(req.Messages, func(msg llm.Message) bool {
		_, coached := memoOf(msg)
		return coached || guide.Weak(msg)
	})
	return t, err
}

func (t *turn) generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	reply, err := t.Model.Generate(ctx, req)
	t.reply.Usage, t.reply.Notes = append(t.reply.Usage, reply.Usage...), append(t.reply.Notes, reply.Notes...)
	reply.Usage, reply.Notes = t.reply.Usage, t.reply.Notes
	return reply, err
}

// leave lets the model reply for itself.
func (t *turn) leave(ctx context.Context) (llm.Reply, error) {
	req := t.req
	if t.weak {
		req.Settings.Calls = llm.CallsGuided
	}
	return t.generate(ctx, req)
}

// overrule drops what the model has replied.
func (t *turn) overrule(why string) {
	t.req.Emit(llm.EventDiscard, "")
	t.note(why)
}

func (t *turn) note(text string) {
	t.reply.Notes = append(t.reply.Notes, llm.Note{Kind: llm.NoteRepair, Text: text})
}

func (t *turn) calls(m memo, calls ...llm.Call) (llm.Reply, error) {
	data, err := json.Marshal(m)
	t.reply.Message = llm.Message{Role: llm.RoleAssistant, Calls: calls, State: &llm.State{Provider: memoOwner, Data: data}}
	return t.reply, err
}

func (t *turn) say(text string) (llm.Reply, error) {
	t.req.Emit(llm.EventText, text)
	t.reply.Message = llm.Message{Role: llm.RoleAssistant, Text: text}
	return t.reply, nil
}

func call(name string, arguments any) llm.Call {
	data, _ := json.Marshal(arguments) // strings and numbers always marshal
	return llm.Call{Name: name, Arguments: data}
}

// unheard passes on the events of a request whose text is not the reply.
func (t *turn) unheard(e llm.Event) {
	if e.Kind != llm.EventText {
		t.req.Emit(e.Kind, e.Text)
	}
}

// maxForm is the tokens that a model may write in a form.
const maxForm = 400

// ask has the model fill in a form. A reply that is not one leaves it as it is.
func (t *turn) ask(ctx context.Context, system, question, schema string, temperature float64, form any) error {
	s := t.req.Settings
	if s.Temperature == nil || *s.Temperature < temperature {
		s.Temperature = &temperature
	}
	if s.Thinking = cmp.Or(s.Thinking, new(false)); !*s.Thinking {
		s.MaxOutput = cmp.Or(s.MaxOutput, maxForm)
	}
	reply, err := t.generate(ctx, llm.Request{
		System: system, Messages: []llm.Message{{Role: llm.RoleUser, Text: question}}, Output: json.RawMessage(schema), Settings: s,
		OnEvent: t.unheard,
	})
	if _, rest, ok := strings.Cut(reply.Message.Text, "{"); ok {
		_ = json.NewDecoder(strings.NewReader("{" + rest)).Decode(form)
	}
	if llm.FaultOf(err) == llm.FaultMalformed {
		return nil
	}
	return err
}

// A weak model answers "no" to most questions, so this has it choose between names.
const fixPrompt = `Is the request a bug to fix, a feature or refactoring to make, or a question? Failing tests are bugs. Reply as JSON.
Request: Rename Cart to Basket.
{"asks":"refactoring"}
Request: Get the build green.
{"asks":"bug"}
Request: Why does test_login fail?
{"asks":"question"}
Request: Add tests for the parser.
{"asks":"feature"}`

// asksForFix reports whether the model says that a task is to mend what is broken.
func (t *turn) asksForFix(ctx context.Context, task string) (bool, error) {
	var form struct{ Asks string }
	err := t.ask(ctx, fixPrompt, "Request: "+task, object(`"asks":{"type":"string","enum":["bug","feature","refactoring","question"]}`, "asks"), 0, &form)
	return form.Asks == "bug", err
}

// object is written by hand, because a grammar follows the order of a schema's properties.
func object(properties string, required ...string) string {
	names, _ := json.Marshal(required) // strings always marshal
	return `{"type":"object","properties":{` + properties + `},"required":` + string(names) + `,"additionalProperties":false}`
}

// sinceTask returns the latest task, and the messages after it. A refusal is no task.
func sinceTask(messages []llm.Message) (task string, rest []llm.Message) {
	for i, msg := range messages {
		if msg.Role == llm.RoleUser && !msg.Aside && !msg.Refusal {
			task, rest = msg.Text, messages[i+1:]
		}
	}
	return task, rest
}

func isAnswer(reply llm.Reply) bool { return len(reply.Message.Calls) == 0 && !reply.Refused }
