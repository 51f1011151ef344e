package coach

import (
	"context"
	"encoding/json"

	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
)

// Citing coaches any agent whose answers have citations.
type Citing struct{ llm.Model }

// Generate gives an empty list to an answer that has none, as a small model's does when it finds nothing.
// To ask again for the right form would have it read all its passages anew.
func (c Citing) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	reply, err := c.Model.Generate(ctx, req)
	var fields map[string]string
	if err == nil && isAnswer(reply) && json.Unmarshal([]byte(reply.Message.Text), &fields) == nil && len(fields) == 1 && fields["answer"] != "" {
		whole, _ := json.Marshal(checks.Cited{Answer: fields["answer"], Citations: []checks.Citation{}}) // strings always marshal
		reply.Message.Text, reply.Message.State = string(whole), nil
	}
	return reply, err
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
	data, _ := json.Marshal(c) // its numbers came from JSON
	return t.say(string(data))
}
