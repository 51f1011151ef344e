package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/usho/usho/internal/caller"
	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/pkg/llm"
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

// followsAnswer reports whether a call comes after one whose question has been answered. The model
// wrote it without that answer, as in "ask whether to delete it, and delete it".
func (h *History) followsAnswer(call llm.Call) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	first := slices.IndexFunc(h.open, func(p *progress) bool { return p.call.ID == call.ID || len(p.answers) > 0 })
	return first >= 0 && h.open[first].call.ID != call.ID
}

// nextAskID is the call's id, with a number if it has asked before.
func (p *progress) nextAskID() string {
	if p.asks == 0 {
		return p.call.ID
	}
	return fmt.Sprintf("%s-%d", p.call.ID, p.asks+1)
}
