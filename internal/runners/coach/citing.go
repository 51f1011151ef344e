package coach

import (
	"context"
	"encoding/json"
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
	reply, err := c.Model.Generate(ctx, req)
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
