package agent

import (
	"context"
	"fmt"

	"github.com/usho/usho/internal/caller"
	"github.com/usho/usho/internal/text"
)

const (
	maxQuestions = 10 // of one call
	maxQuestion  = 8 << 10
	maxOptions   = 50
	maxOption    = 200 // characters
)

// ask records a call's question. The step then stops, and the next one finds the question pending.
func (s *step) ask(ctx context.Context, p progress, q *caller.Question) error {
	switch {
	case len(p.answers) >= maxQuestions:
		return s.fail(ctx, p.call, fmt.Errorf("the call has asked %d questions, which is the limit", maxQuestions))
	case len(q.Text) > maxQuestion:
		return s.fail(ctx, p.call, fmt.Errorf("a question has at most %d bytes", maxQuestion))
	}
	ask := Ask{ID: p.nextAskID(), Tool: p.call.Name, Arguments: p.call.Arguments, Question: validText(q.Text)}
	for _, option := range q.Options[:min(len(q.Options), maxOptions)] { // they only suggest, and a server can't offer fewer
		ask.Options = append(ask.Options, text.Shorten(option, maxOption))
	}
	s.asked.Store(true)
	return s.h.record(ctx, Entry{Kind: KindAsk, Call: p.call.ID, Ask: &ask})
}

// nextAskID is the call's id, with a number if it has asked before.
func (p *progress) nextAskID() string {
	if p.asks == 0 {
		return p.call.ID
	}
	return fmt.Sprintf("%s-%d", p.call.ID, p.asks+1)
}
