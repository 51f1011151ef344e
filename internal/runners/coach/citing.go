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

// Generate takes an answer with no list of citations to say that there is no source, as a small model's does when
// it finds nothing. Asked again for quotes, such a model copies out one passage after another.
func (c Citing) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	reply, err := c.Model.Generate(ctx, req)
	var fields map[string]string
	if err == nil && isAnswer(reply) && json.Unmarshal([]byte(reply.Message.Text), &fields) == nil && len(fields) == 1 && fields["answer"] != "" {
		said := checks.NoSource + " " + strings.TrimPrefix(fields["answer"], checks.NoSource)
		whole, _ := json.Marshal(checks.Cited{Answer: strings.TrimSpace(said), Citations: []checks.Citation{}}) // strings always marshal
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
