package coach

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/pkg/llm"
)

const (
	// maxSurveyed is the most files that get a subtask each unasked.
	maxSurveyed = 1000
	// fewFiles is how many can be read on a guess, since a wrong one costs little.
	fewFiles = 25
	// maxContext is the bytes of a question beyond which it gets no more of those before it.
	maxContext = 2000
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
func (s survey) combines() bool { return s.Then == "compare" || s.Then == "add" }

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
	var begun *survey
	replies := 0
	for _, msg := range rest {
		if state, ok := surveyOf(msg); ok {
			begun = &state
		}
		if msg.Role == llm.RoleAssistant {
			replies++
		}
	}
	if begun != nil {
		// A conclusion that was refused gives way to the list, which is at least true.
		if last := rest[len(rest)-1]; !begun.Listed && (last.Refusal || replies == 2 && last.Role == llm.RoleTool && !begun.combines()) {
			return s.list(ctx, t, *begun)
		}
		return t.generate(ctx, req)
	}
	ws, err := s.Workspace(ctx)
	if err != nil {
		return t.reply, err
	}
	files, _, err := ws.Stats(ctx, ".")
	if err != nil {
		return t.reply, err
	} else if len(files) > maxSurveyed {
		return t.admitSearch(ctx, task, len(files))
	} else if len(files) < 2 || replies != 1 || !req.CanCall() { // the one reply is the search that was made for the model
		return t.generate(ctx, req)
	}
	for _, earlier := range slices.Backward(req.Messages[:len(req.Messages)-len(rest)-1]) { // "which of those" needs its context
		if earlier.Role == llm.RoleUser && !earlier.Aside && !earlier.Refusal && len(task) < maxContext {
			task = earlier.Text + "\nAnd then: " + task
		}
	}
	return s.begin(ctx, t, task, len(files))
}

// A small model can't sort requests by their kind, but it can find the words that tell.
const rangePrompt = `A request may speak of documents, such as files, letters, invoices or papers. Copy the words that do, if any. Then say whether it means one given document, or ranges over many. Reply as JSON.
Request: When does the office lease end?
{"documents":"the office lease","means":"one"}
Request: Which of these invoices are overdue?
{"documents":"these invoices","means":"many"}
Request: Which rivers run through the town?
{"documents":"","means":"none"}
Request: Who is the author of each paper?
{"documents":"each paper","means":"many"}
Request: How many ships sailed in the fleet?
{"documents":"","means":"none"}
Request: Which letters came late, and why?
{"documents":"letters","means":"many"}
Request: Which king ruled the longest?
{"documents":"","means":"none"}
Request: Which offer is the cheapest?
{"documents":"which offer","means":"many"}`

const categoryPrompt = `Give the main noun of the words, and its category. Reply as JSON.
Words: these invoices
{"noun":"invoices","category":"documents"}
Words: which rivers run dry
{"noun":"rivers","category":"places"}
Words: each paper
{"noun":"paper","category":"documents"}
Words: the ships of the fleet
{"noun":"ships","category":"things"}`

// rangesOverFiles reports whether the model says that a task is about every one of so many files.
func (t *turn) rangesOverFiles(ctx context.Context, task string, files int) (bool, error) {
	var form struct{ Documents, Means, Category string }
	err := t.ask(ctx, rangePrompt, "Request: "+task,
		object(`"documents":{"type":"string"},"means":{"type":"string","enum":["none","one","many"]}`, "documents", "means"), 0, &form)
	if err != nil || form.Means != "many" || files <= fewFiles {
		return form.Means == "many", err
	}
	err = t.ask(ctx, categoryPrompt, "Words: "+form.Documents,
		object(`"noun":{"type":"string"},"category":{"type":"string","enum":["documents","people","organisations","places","things","ideas"]}`, "noun", "category"), 0, &form)
	return form.Category == "documents", err
}

// Asked the user's own question, a small model says of every file that it is one of those wanted.
const questionPrompt = `A folder holds documents. Turn the request into one simple question for one document. Put anything else that it asks in a second question. Then say what is to be done with the answers: filter the documents by yes or no, list the values, compare them or add them. Reply as JSON.
Request: Which of these invoices are not paid?
{"first":"Is this invoice paid?","second":"","then":"filter"}
Request: Give the author of each paper.
{"first":"Who is the author of this paper?","second":"","then":"list"}
Request: Which of the offers is the cheapest?
{"first":"What is the price of this offer?","second":"","then":"compare"}
Request: How much tax is on the receipts altogether?
{"first":"How much tax is on this receipt?","second":"","then":"add"}
Request: How many of the reports mention a delay, and why?
{"first":"Does this report mention a delay?","second":"What is the cause of the delay?","then":"filter"}`

// begin gives each file to a reader, or else leaves the task to the model.
func (s Survey) begin(ctx context.Context, t *turn, task string, files int) (llm.Reply, error) {
	var form struct{ First, Second, Then string }
	all, err := t.rangesOverFiles(ctx, task, files)
	if all && err == nil {
		err = t.ask(ctx, questionPrompt, "Request: "+task, object(`"first":{"type":"string"},"second":{"type":"string"},`+
			`"then":{"type":"string","enum":["filter","list","compare","add"]}`, "first", "second", "then"), 0, &form)
	}
	if err != nil {
		return t.reply, err
	} else if strings.TrimSpace(form.First) == "" {
		return t.generate(ctx, t.req)
	}
	line := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	plan := survey{Question: strings.TrimSpace(line(form.First) + "\n" + line(form.Second)), Then: form.Then}
	asks := asksValue
	if plan.Then == "filter" {
		asks = asksYesOrNo
	}
	t.note("gave each file to a reader, since the question is about all of them")
	t.reply.Message = llm.Message{Role: llm.RoleAssistant, State: plan.state(), Calls: []llm.Call{call(s.Reader, struct {
		Task     string `json:"task"`
		EachFile string `json:"each_file"`
	}{"{text}" + asks + strings.NewReplacer("{", "{{", "}", "}}").Replace(plan.Question), "**/[!.]*"})}}
	return t.reply, nil
}

func (s Survey) list(ctx context.Context, t *turn, begun survey) (llm.Reply, error) {
	readings, err := s.Readings(ctx)
	if err != nil {
		return t.reply, err
	}
	begun.Listed = true
	reply, err := t.cite(checks.Collate(begun.Question, readings))
	reply.Message.State = begun.state()
	return reply, err
}

// admitSearch lets the model reply, in a folder that is too large to survey. If that was called for, its answer says so.
func (t *turn) admitSearch(ctx context.Context, task string, files int) (llm.Reply, error) {
	reply, err := t.generate(ctx, t.req)
	answer, ok := citedIn(t.req, reply)
	if err != nil || !ok {
		return reply, err
	}
	all, err := t.rangesOverFiles(ctx, task, files)
	if reply.Usage, reply.Notes = t.reply.Usage, t.reply.Notes; err != nil || !all {
		return reply, err
	}
	answer.Answer += fmt.Sprintf("\n\nThis may leave files out. There are %d, and usho reads each only if there are at most %d. "+
		"Ask in a smaller folder, or use --each-file.", files, maxSurveyed)
	t.overrule("said that the answer rests on a search")
	return t.cite(answer)
}
