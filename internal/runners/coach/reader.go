package coach

import (
	"context"
	"fmt"
	"strings"

	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/pkg/llm"
)

// A reader's task has one of these before its question. Stored tasks are known by them, so their wording is fixed.
const (
	asksYesOrNo = "\n\nQuote every sentence of that file that bears on this, for or against: "
	asksValue   = "\n\nQuote every sentence of that file that bears on this: "
)

// Reader coaches the reader of one file in a [Survey]. The model picks quotes from the file, and then answers
// from those alone, in a request of its own. So its answer rests on nothing that the user is not shown.
type Reader struct {
	Run
	file, question string
	YesOrNo        bool
}

// ReaderOf returns the coach for a task about a file, if a survey gave it.
func ReaderOf(run Run, file, task string) (_ Reader, ok bool) {
	at := max(strings.LastIndex(task, asksYesOrNo), strings.LastIndex(task, asksValue))
	if at < 0 {
		return Reader{}, false
	}
	question, yesOrNo := strings.CutPrefix(task[at:], asksYesOrNo)
	question, _, _ = strings.Cut(strings.TrimPrefix(question, asksValue), "\n\n") // a fork may have added a message
	return Reader{run, file, question, yesOrNo}, true
}

const notMentioned = "Not mentioned"

const yesOrNoPrompt = `Say what the quotes tell about the question. Then answer it with Yes, No or Not mentioned. Reply as JSON.
Quotes from rent.pdf: "The deposit is 900 euros."
Question: Does this lease allow pets?
{"reason":"Pets are not mentioned.","answer":"Not mentioned"}
Quotes from bid.doc: "The work will take 14 weeks."
Question: Does this offer take more than 10 weeks?
{"reason":"It takes 14 weeks, which is more than 10.","answer":"Yes"}
Quotes from inv7.txt: "Still to be paid." "Due on 3 May."
Question: Is this invoice paid?
{"reason":"It is not paid, and is due on 3 May.","answer":"No"}`

const valuePrompt = `Say what the quotes tell about the question. Then say whether its answer is Given or Not mentioned. Reply as JSON.
Quotes from bid.doc: "The work will take 14 weeks."
Question: How long does this offer take?
{"reason":"It takes 14 weeks.","answer":"Given"}
Quotes from rent.pdf: "The deposit is 900 euros."
Question: Who is the landlord in this lease?
{"reason":"The landlord is not mentioned.","answer":"Not mentioned"}
Quotes from inv7.txt: "Please settle by 3 May."
Question: When is this invoice due?
{"reason":"It is due on 3 May.","answer":"Given"}`

// Generate implements [llm.Model].
func (r Reader) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	t := &turn{Run: r.Run, req: req}
	req.OnEvent = t.unheard
	reply, err := t.generate(ctx, req)
	found, ok := citedIn(req, reply)
	if err != nil || !ok {
		return reply, err
	}
	quotes := "Quotes from " + r.file + ":"
	for i, c := range found.Citations {
		found.Citations[i].File, quotes = r.file, fmt.Sprintf("%s %q", quotes, c.Quote)
	}
	if found.Answer = ""; len(found.Citations) > 0 {
		if found.Answer, err = r.answer(ctx, t, quotes); err != nil {
			return t.reply, err
		}
	}
	if found.Answer == "" {
		found = checks.Unsourced("")
	}
	return t.cite(found)
}

// answer is what some quotes say to the question, or "" if they are beside the point. A question
// for a yes or a no may be followed by another, about the files that meet it.
func (r Reader) answer(ctx context.Context, t *turn, quotes string) (string, error) {
	var form struct{ Reason, Answer string }
	ask := func(prompt, question, answers string) error {
		form.Answer = ""
		schema := object(`"reason":{"type":"string"},"answer":{"type":"string","enum":[`+answers+`,"`+notMentioned+`"]}`, "reason", "answer")
		if err := t.ask(ctx, prompt, quotes+"\nQuestion: "+question, schema, 0, &form); err != nil {
			return err
		} else if form.Answer != notMentioned && !strings.Contains(answers, `"`+form.Answer+`"`) {
			return &llm.Error{Fault: llm.FaultMalformed, Message: "the model did not say what its quotes come to"}
		}
		return nil
	}
	if !r.YesOrNo {
		if err := ask(valuePrompt, r.question, `"Given"`); err != nil || form.Answer == notMentioned {
			return "", err
		}
		return form.Reason, nil
	}
	test, rest, more := strings.Cut(r.question, "\n")
	switch err := ask(yesOrNoPrompt, test, `"Yes","No"`); {
	case err != nil || form.Answer == notMentioned:
		return "", err
	case form.Answer == "No":
		return checks.No, nil
	case !more:
		return checks.Yes, nil
	}
	err := ask(valuePrompt, rest, `"Given"`)
	if form.Answer == notMentioned {
		form.Reason = "Nothing was found on the rest."
	}
	return checks.Yes + " " + form.Reason, err
}
