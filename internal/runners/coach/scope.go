package coach

import (
	"context"
	"regexp"
	"strings"
)

// fewFiles is how many can be read on a guess, since a wrong one costs little.
const fewFiles = 25

// scope is what a model makes of a task in a folder of documents.
type scope struct {
	survey
	yesOrNo bool
	// everyFile says that the task seems to be about each file, and sure that this is enough to read them all.
	everyFile, sure bool
}

// scopeOf asks in more than one way, since a small model often misreads a task. Among few files one sign is enough.
// Among many, all must agree, and the task has to speak of the documents themselves.
func (t *turn) scopeOf(ctx context.Context, task string, files int) (s scope, err error) {
	if files <= fewFiles {
		if s, err = t.askEach(ctx, task); err == nil && !s.everyFile && s.Question != "" {
			_, s.everyFile, err = t.askRange(ctx, task)
		}
		s.sure = s.everyFile
		return s, err
	}
	words, many, err := t.askRange(ctx, task)
	if err != nil || !many {
		return s, err
	}
	var form struct{ Category string }
	schema := object(`"noun":{"type":"string"},"category":{"type":"string","enum":["documents","people","organisations","places","things","ideas"]}`, "noun", "category")
	if err := t.ask(ctx, categoryPrompt, "Words: "+words, schema, 0, &form); err != nil {
		return s, err
	}
	s, err = t.askEach(ctx, task)
	s.sure = s.everyFile && form.Category == "documents"
	s.everyFile = s.everyFile || form.Category == "documents"
	s.Then = "list" // a judge could not be shown all that a conclusion rests on
	return s, err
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

// askRange returns a task's words for documents, and whether they range over many.
func (t *turn) askRange(ctx context.Context, task string) (words string, many bool, _ error) {
	var form struct{ Documents, Means string }
	err := t.ask(ctx, rangePrompt, "Request: "+task,
		object(`"documents":{"type":"string"},"means":{"type":"string","enum":["none","one","many"]}`, "documents", "means"), 0, &form)
	return form.Documents, form.Means == "many", err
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
Request: flats with a garden and a garage
{"first":"Does this flat have both a garden and a garage?","with":"yes or no","second":"","then":"filter"}
Request: late fee in the gym contract
{"first":"What is the late fee in the gym contract?","with":"a value","second":"","then":"none"}
Request: Welche Bestellungen wiegen über 5 kg?
{"first":"Does this order weigh more than 5 kg?","with":"yes or no","second":"","then":"filter"}
Request: How much tax is on the receipts altogether?
{"first":"How much tax is on this receipt?","with":"a value","second":"","then":"add"}`

// askEach has the model turn a task into a question for one file.
func (t *turn) askEach(ctx context.Context, task string) (scope, error) {
	var form struct{ First, With, Second, Then string }
	schema := object(`"first":{"type":"string"},"with":{"type":"string","enum":["yes or no","a value"]},"second":{"type":"string"},`+
		`"then":{"type":"string","enum":["filter","list","pick","add","none"]}`, "first", "with", "second", "then")
	if err := t.ask(ctx, questionPrompt, "Request: "+task, schema, 0, &form); err != nil || strings.TrimSpace(form.First) == "" {
		return scope{}, err
	}
	plan := survey{Question: strings.TrimSpace(line(form.First) + "\n" + line(form.Second)), Then: form.Then}
	return scope{survey: plan, yesOrNo: form.With == "yes or no", everyFile: form.Then != "none"}, nil
}

func line(s string) string { return strings.Join(strings.Fields(s), " ") }

const narrowPrompt = `Each document in a folder is read alone. Say what the request needs from one document. Then ask that document for it, with the word "this". Reply as JSON.
Request: Give the author of each paper.
{"needs":"its author","question":"Who is the author of this paper?"}
Request: Suppose that we pay every bill today. What would the tax come to in all?
{"needs":"its tax","question":"How much tax is on this bill?"}
Request: Which of the offers is the cheapest?
{"needs":"its price","question":"What is the price of this offer?"}`

var aboutOne = regexp.MustCompile(`(?i)\bthis\b`)

// narrow has a question for a value worded again if it is not about one file. Asked
// about "each" or "all", a reader finds nothing in its own file, or makes up a total.
func (t *turn) narrow(ctx context.Context, task string, s scope) (scope, error) {
	first, _, _ := strings.Cut(s.Question, "\n")
	if s.yesOrNo || aboutOne.MatchString(first) {
		return s, nil
	}
	var form struct{ Question string }
	err := t.ask(ctx, narrowPrompt, "Request: "+task, object(`"needs":{"type":"string"},"question":{"type":"string"}`, "needs", "question"), 0, &form)
	if aboutOne.MatchString(form.Question) {
		s.Question = line(form.Question) + s.Question[len(first):]
	}
	return s, err
}
