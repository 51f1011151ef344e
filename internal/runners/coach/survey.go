package coach

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/internal/files/workspace"
	"github.com/usho/usho/pkg/llm"
)

const (
	// maxSurveyed is the most files that get a subtask each unasked.
	maxSurveyed = 1000
	// maxContext is the bytes of a question beyond which it gets no more of those before it.
	maxContext = 2000
	// everyDocument leaves out hidden files.
	everyDocument = "**/[!.]*"
)

// Survey coaches a coordinator that answers from documents. A search can't say which files have something
// and which don't, yet a model that has the first search's results tends to answer from those. So a question
// about every file is put to each, and the answers are listed by code.
type Survey struct {
	Run
	// Reader is the worker that quotes a file, and Readings returns what its subtasks have found.
	Reader   string
	Readings func(context.Context) ([]checks.Reading, error)
}

// survey is the state of the reply that starts one, and of the reply that lists its answers.
type survey struct {
	Question string `json:"question"` // a second one may follow, on a line of its own
	Then     string `json:"then"`
	Listed   bool   `json:"listed,omitempty"`
}

const surveyOwner = "survey"

func surveyOf(msg llm.Message) (s survey, ok bool) {
	return s, msg.State != nil && msg.State.Provider == surveyOwner && json.Unmarshal(msg.State.Data, &s) == nil
}

func (s survey) state() *llm.State {
	data, _ := json.Marshal(s) // strings always marshal
	return &llm.State{Provider: surveyOwner, Data: data}
}

// combines reports whether the model has to work something out from the files' answers.
func (s survey) combines() bool { return s.Then == "pick" || s.Then == "add" }

// Lists reports whether a history's latest reply is a survey's list, or the call for one. No model has to read its results.
func Lists(messages []llm.Message) bool {
	for _, msg := range slices.Backward(messages) {
		if msg.Role == llm.RoleAssistant {
			s, ok := surveyOf(msg)
			return ok && (s.Listed || !s.combines())
		}
	}
	return false
}

// Generate implements [llm.Model].
func (s Survey) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	t := &turn{Run: s.Run, req: req}
	task, rest := sinceTask(req.Messages)
	last, replies := req.Messages[len(req.Messages)-1], 0
	for i, msg := range slices.Backward(rest) {
		switch begun, ok := surveyOf(msg); {
		case begun.Listed:
			return t.generate(ctx, req)
		case ok && (last.Refusal || i == len(rest)-2 && !begun.combines()): // a refused conclusion gives way to the list, which is at least true
			return s.list(ctx, t, begun)
		case ok:
			return s.conclude(ctx, t, begun)
		case msg.Role == llm.RoleAssistant:
			replies++
		}
	}
	ws, err := s.Workspace(ctx)
	if err != nil {
		return t.reply, err
	}
	files, err := ws.Glob(ctx, everyDocument)
	if err != nil {
		return t.reply, err
	}
	files = slices.DeleteFunc(files, workspace.IsLitter)
	for _, earlier := range slices.Backward(req.Messages[:max(len(req.Messages)-len(rest)-1, 0)]) { // "which of those" needs its context
		if earlier.Role == llm.RoleUser && !earlier.Aside && !earlier.Refusal && len(task) < maxContext {
			task = earlier.Text + "\nAnd then: " + task
		}
	}
	scope := sync.OnceValues(func() (scope, error) { return t.scopeOf(ctx, task, len(files)) })
	if replies == 1 && req.CanCall() && len(files) > 1 && len(files) <= maxSurveyed { // that reply is the search that was made for the model
		if found, err := scope(); err != nil {
			return t.reply, err
		} else if found.sure {
			return s.begin(ctx, t, task, found)
		}
	}
	if len(files) > fewFiles {
		return t.admitSearch(ctx, scope, len(files))
	}
	return t.generate(ctx, req)
}

// begin returns a reply that gives each file to a reader.
func (s Survey) begin(ctx context.Context, t *turn, task string, found scope) (llm.Reply, error) {
	found, err := t.narrow(ctx, task, found)
	if err != nil {
		return t.reply, err
	}
	asks := asksValue
	if found.yesOrNo {
		asks = asksYesOrNo
	}
	t.note("gave each file to a reader, since the question is about all of them")
	t.reply.Message = llm.Message{Role: llm.RoleAssistant, State: found.state(), Calls: []llm.Call{call(s.Reader, struct {
		Task     string `json:"task"`
		EachFile string `json:"each_file"`
	}{"{text}" + asks + strings.NewReplacer("{", "{{", "}", "}}").Replace(found.Question), everyDocument})}}
	return t.reply, nil
}

func (s Survey) collate(ctx context.Context, begun survey) (none checks.Cited, _ error) {
	readings, err := s.Readings(ctx)
	if err != nil {
		return none, err
	}
	ws, err := s.Workspace(ctx)
	if err != nil {
		return none, err
	}
	_, skipped, err := ws.Stats(ctx, ".")
	return checks.Collate(begun.Question, readings, skipped.Ignored), err
}

func (s Survey) list(ctx context.Context, t *turn, begun survey) (llm.Reply, error) {
	list, err := s.collate(ctx, begun)
	if err != nil {
		return t.reply, err
	}
	if begun.combines() && len(list.Citations) > 0 {
		list.Answer = "The model's conclusion was refused, so this is only what each file says.\n\n" + list.Answer
	}
	begun.Listed = true
	reply, err := t.cite(list)
	reply.Message.State = begun.state()
	return reply, err
}

// conclude puts the list below the model's own answer. Shown only the quotes that it chose, nobody could tell that it had missed a file.
func (s Survey) conclude(ctx context.Context, t *turn, begun survey) (llm.Reply, error) {
	list, err := s.collate(ctx, begun)
	if err != nil {
		return t.reply, err
	} else if len(list.Citations) == 0 { // there is nothing to conclude from
		return s.list(ctx, t, begun)
	}
	reply, err := t.generate(ctx, t.req)
	own, ok := citedIn(t.req, reply)
	if err != nil || !ok {
		return reply, err
	}
	list.Answer = own.Answer + "\n\n" + list.Answer
	t.overrule("added what each file says to the answer")
	return t.cite(list)
}

// admitSearch lets the model reply, in a folder that was not surveyed. If that may have been called for, its answer says so.
func (t *turn) admitSearch(ctx context.Context, scope func() (scope, error), files int) (llm.Reply, error) {
	reply, err := t.generate(ctx, t.req)
	answer, ok := citedIn(t.req, reply)
	if err != nil || !ok || len(answer.Citations) == 0 {
		return reply, err
	}
	found, err := scope()
	if reply.Usage, reply.Notes = t.reply.Usage, t.reply.Notes; err != nil || !found.everyFile {
		return reply, err
	}
	advice := `To have each one read, ask "Which of these files…", or use --each-file.`
	if files > maxSurveyed {
		advice = fmt.Sprintf("usho reads each only if there are at most %d. Ask in a smaller folder, or use --each-file.", maxSurveyed)
	}
	answer.Answer += fmt.Sprintf("\n\nThis rests on a search of %d files, and may leave some out. %s", files, advice)
	t.overrule("said that the answer rests on a search")
	return t.cite(answer)
}
