package agent

import (
	"context"
	"fmt"

	"github.com/usho/usho/pkg/tool"
)

// permit reports whether a call may run now. If not, it has been answered or is pending.
// It leaves p.ask set only if the call runs on that approval.
func (s *step) permit(ctx context.Context, t tool.Tool, p *progress) (bool, error) {
	blocked := len(s.pending.Asks) > 0
	if p.decision != nil && p.decision.Failed {
		return false, s.fail(ctx, p.call, denied(p.decision.Text))
	}
	again := s.h.interrupted(*p)
	if !t.Approve && !again || s.Allow != nil && s.Allow(t, p.call, again) {
		p.ask = nil
		return !blocked, nil
	}
	if p.ask != nil && p.decision == nil {
		s.pending.Asks = append(s.pending.Asks, *p.ask)
		return false, nil
	}
	if p.ask != nil && blocked {
		return false, nil
	}

	preview := tool.Preview{Text: fmt.Sprintf("%s %s", t.Name, p.call.Arguments)}
	if t.Preview != nil {
		err := guard(func() (err error) {
			preview, err = t.Preview(ctx, p.call.Arguments)
			return err
		})
		if err != nil && blocked {
			return false, nil // it may rest on a call that has yet to run
		} else if err != nil {
			return false, s.fail(ctx, p.call, err)
		}
	}
	preview.Text = validText(preview.Text)
	if p.ask != nil && p.ask.Preview == preview {
		return true, nil
	}

	ask := Ask{ID: p.nextAskID(), Tool: t.Name, Arguments: p.call.Arguments, Preview: preview, Again: again}
	s.pending.Asks = append(s.pending.Asks, ask)
	return false, s.h.record(ctx, Entry{Kind: KindAsk, Call: p.call.ID, Ask: &ask})
}

// interrupted reports whether the same call was started before and its outcome is unknown.
func (h *History) interrupted(p progress) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.unsure) > 0 && h.unsure[signature(p.call)]
}
