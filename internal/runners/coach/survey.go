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
	files, _, err := ws.Stats(ctx, ".")
	for _, earlier := range slices.Backward(req.Messages[:max(len(req.Messages)-len(rest)-1, 0)]) { // "which of those" needs its context
		if earlier.Role == llm.RoleUser && !earlier.Aside && !earlier.Refusal && len(task) < maxContext {
			task = earlier.Text + "\nAnd then: " + task
		}
	}
	switch {
	case err != nil:
		return t.reply, err
	case len(files) > maxSurveyed:
		return t.admitSearch(ctx, task, len(files))
	case len(files) < 2 || !req.CanCall():
	case replies == 1: // which is the search that was made for the model
		return s.open(ctx, t, task, len(files))
	case replies == 2 && last.Refusal && len(files) <= fewFiles:
		if begun, err := s.begin(ctx, t, task, len(files)); begun || err != nil {
			return t.reply, err
		}
	}
	return t.generate(ctx, req)
}

// open begins a survey if the task's words call for one. A small model often misreads those, so among few
// files there are two more signs: an answer that draws on several files, and a first answer that is refused.
func (s Survey) open(ctx context.Context, t *turn, task string, files int) (llm.Reply, error) {
	all, err := t.rangesOverFiles(ctx, task, files)
	if err != nil {
		return t.reply, err
	} else if all {
		if begun, err := s.begin(ctx, t, task, files); begun || err != nil {
			return t.reply, err
		}
	}
	reply, err := t.generate(ctx, t.req)
	answer, _ := citedIn(t.req, reply)
	if err != nil || all || files > fewFiles || !slices.ContainsFunc(answer.Citations, func(c checks.Citation) bool { return c.File != answer.Citations[0].File }) {
		return reply, err
	}
	if begun, err := s.begin(ctx, t, task, files); begun || err != nil {
		t.req.Emit(llm.EventDiscard, "")
		return t.reply, err
	}
	reply.Usage, reply.Notes = t.reply.Usage, t.reply.Notes
	return reply, nil
}

// A small model can't sort requests by their kind, but it can find the words that tell.
const rangePrompt = `A request is about a folder of documents, such as letters, invoices or papers. Copy the words that stand for documents, if any. Then say whether it means one given document, or ranges over many. Reply as JSON.
Request: When does the office lease end?
{"documents":"the office lease","means":"one"}
Request: Which of these invoices are overdue?
{"documents":"these invoices","means":"many"}
Request: Which rivers run through the town?
{"documents":"","means":"none"}
Request: who wrote each
{"documents":"each","means":"many"}
Request: How many ships sailed in the fleet?
{"documents":"","means":"none"}
Request: how many were signed in May
{"documents":"how many","means":"many"}
Request: Which letters came late, and why?
{"documents":"letters","means":"many"}
Request: Which king ruled the longest?
{"documents":"","means":"none"}
Request: What tax did we pay in total?
{"documents":"in total","means":"many"}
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
const questionPrompt = `A folder holds documents. Turn the request into one simple question for one document, and say what that is answered with. Put anything else that it asks in a second question. Then say what the request does with the documents: filter them, list a value of each, pick the best, or add up. Say none if it is no use to ask each document. Reply as JSON.
Request: Which of these invoices are not paid?
{"first":"Is this invoice paid?","with":"yes or no","second":"","then":"filter"}
Request: Explain how the merger came about.
{"first":"How did the merger come about?","with":"a value","second":"","then":"none"}
Request: Give the author of each paper.
{"first":"Who is the author of this paper?","with":"a value","second":"","then":"list"}
Request: How many of the reports mention a delay, and why?
{"first":"Does this report mention a delay?","with":"yes or no","second":"What is the cause of the delay?","then":"filter"}
Request: Which of the offers is the cheapest?
{"first":"What is the price of this offer?","with":"a value","second":"","then":"pick"}
Request: Are there any flats with a garden?
{"first":"Does this flat have a garden?","with":"yes or no","second":"","then":"filter"}
Request: How much tax is on the receipts altogether?
{"first":"How much tax is on this receipt?","with":"a value","second":"","then":"add"}`

// begin makes the reply one that gives each file to a reader, unless the model says that this is no use.
func (s Survey) begin(ctx context.Context, t *turn, task string, files int) (begun bool, _ error) {
	var form struct{ First, With, Second, Then string }
	schema := object(`"first":{"type":"string"},"with":{"type":"string","enum":["yes or no","a value"]},"second":{"type":"string"},`+
		`"then":{"type":"string","enum":["filter","list","pick","add","none"]}`, "first", "with", "second", "then")
	if err := t.ask(ctx, questionPrompt, "Request: "+task, schema, 0, &form); err != nil || form.Then == "none" || strings.TrimSpace(form.First) == "" {
		return false, err
	}
	line := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	plan, asks := survey{Question: strings.TrimSpace(line(form.First) + "\n" + line(form.Second)), Then: form.Then}, asksValue
	if form.With == "yes or no" {
		asks = asksYesOrNo
	}
	if files > fewFiles { // a judge could not be shown all that a conclusion rests on
		plan.Then = "list"
	}
	t.note("gave each file to a reader, since the question is about all of them")
	t.reply.Message = llm.Message{Role: llm.RoleAssistant, State: plan.state(), Calls: []llm.Call{call(s.Reader, struct {
		Task     string `json:"task"`
		EachFile string `json:"each_file"`
	}{"{text}" + asks + strings.NewReplacer("{", "{{", "}", "}}").Replace(plan.Question), "**/[!.]*"})}}
	return true, nil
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
	begun.Listed = true
	reply, err := t.cite(list)
	reply.Message.State = begun.state()
	return reply, err
}

// conclude puts the list below the model's own answer. Shown only the quotes that it chose, nobody could tell that it had missed a file.
func (s Survey) conclude(ctx context.Context, t *turn, begun survey) (llm.Reply, error) {
	reply, err := t.generate(ctx, t.req)
	own, ok := citedIn(t.req, reply)
	if err != nil || !ok {
		return reply, err
	}
	list, err := s.collate(ctx, begun)
	if err != nil {
		return t.reply, err
	}
	list.Answer = own.Answer + "\n\n" + list.Answer
	t.overrule("added what each file says to the answer")
	return t.cite(list)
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
