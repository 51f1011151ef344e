package coach

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
)

// Citing coaches any agent whose answers have citations.
type Citing struct{ llm.Model }

// Generate takes an answer to say that there is no source if it has no list of citations, as a small model's does when it finds
// nothing, or an empty one right after the advice to give that. Asked again for quotes, such a model copies out one passage after another.
func (c Citing) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	reply, err := c.untilAnswered(ctx, req)
	if err != nil || !isAnswer(reply) {
		return reply, err
	}
	own, ok := citedIn(req, reply)
	unsourced := ok && len(own.Citations) == 0 && strings.Contains(req.Messages[len(req.Messages)-1].Text, checks.QuoteAdvice)
	if fields := map[string]string{}; json.Unmarshal([]byte(reply.Message.Text), &fields) == nil && len(fields) == 1 && fields["answer"] != "" {
		own.Answer, unsourced = fields["answer"], true
	}
	if unsourced {
		whole, _ := json.Marshal(checks.Unsourced(own.Answer)) // strings always marshal
		reply.Message.Text, reply.Message.State = string(whole), nil
	}
	return reply, nil
}

// maxAfterword is how many bytes a model may write after a whole answer, unless it has more to quote.
const maxAfterword = 150

// untilAnswered stops a reply that runs on after its answer, as a small model's may do for minutes.
func (c Citing) untilAnswered(ctx context.Context, req llm.Request) (llm.Reply, error) {
	listening, stop := context.WithCancel(ctx)
	defer stop()
	var heard strings.Builder
	var answer string
	watched := req
	watched.OnEvent = func(e llm.Event) {
		req.Emit(e.Kind, e.Text)
		if e.Kind == llm.EventDiscard {
			heard.Reset()
		} else if e.Kind == llm.EventText && answer == "" {
			if heard.WriteString(e.Text); strings.ContainsAny(e.Text, ".}") { // to parse at every token would be slow
				if answer = overrun(heard.String()); answer != "" {
					stop()
				}
			}
		}
	}
	reply, err := c.Model.Generate(listening, watched)
	if answer == "" || ctx.Err() != nil || err == nil && !isAnswer(reply) {
		return reply, err
	}
	t := turn{req: req, reply: llm.Reply{Usage: reply.Usage, Notes: reply.Notes}}
	t.overrule("stopped the reply, which ran on after its answer")
	return t.say(answer)
}

// overrun returns the answer that a text starts with, right or not, if it has gone on too long since. One whose
// JSON is broken is returned at once, since nothing that follows can mend it.
func overrun(text string) string {
	var first struct{ Citations, Answer json.RawMessage }
	values := json.NewDecoder(strings.NewReader(text))
	err := values.Decode(&first)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken && strings.HasPrefix(text, `{"citations"`) {
		return text
	} else if err != nil || first.Citations == nil && first.Answer == nil {
		return ""
	}
	answer, after := text[:values.InputOffset()], text[values.InputOffset():]
	if strings.HasPrefix(strings.TrimLeft(after, "]} \n"), answer) || len(after) > maxAfterword && !strings.Contains(after, `"quote"`) {
		return answer
	}
	return ""
}

// citedIn returns a reply's answer, if it is one that the loop would take.
func citedIn(req llm.Request, reply llm.Reply) (c checks.Cited, ok bool) {
	if !isAnswer(reply) || reply.Truncated {
		return c, false
	}
	found, err := agent.Structured(req.Output, reply.Message.Text)
	return c, err == nil && json.Unmarshal(found, &c) == nil
}

func (t *turn) cite(c checks.Cited) (llm.Reply, error) {
	for i := range c.Citations {
		c.Citations[i].OCR = false // the schema leaves that to the check
	}
	data, _ := json.Marshal(c) // its numbers came from JSON
	return t.say(string(data))
}
