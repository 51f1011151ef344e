package worker

import (
	"context"
	"sync"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
)

// turn is one process's hold on one run, from its claim to its close. It is the loop's journal.
type turn struct {
	*worker
	job     *store.Job
	seat    ledger.Seat
	message uint64
	item    store.Item

	// writing outlasts the loop's context, so that a step that has finished is never lost to an interrupt.
	writing context.Context

	mu      sync.Mutex
	journal *store.Journal
	answer  []agent.Entry // a reply without calls, which waits to share a write with the close
	usage   ledger.Usage  // since the last close
	broken  error         // why the journal takes no more from this process
	offset  int           // bytes broadcast of the reply that is being written
}

// Append implements [agent.Journal].
func (t *turn) Append(_ context.Context, entries ...agent.Entry) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, e := range entries {
		if e.Kind == agent.KindFault {
			entries[i].Text = t.Kit.Redact(e.Text)
		} else if e.Kind == agent.KindReply && len(e.Usage) > 0 {
			t.outage.answered.LoadOrStore(e.Usage[0].Model, true)
		}
	}
	t.usage.Add(t.job.Spec.Usage(entries))
	t.offset = 0
	if e := entries[0]; len(entries) == 1 && e.Kind == agent.KindReply && len(e.Message.Calls) == 0 {
		t.answer = append(t.answer, e)
		return nil
	}
	t.broken = t.write(t.writing, store.Record{Entries: entries})
	return t.broken
}

func (t *turn) write(ctx context.Context, r store.Record) error {
	if t.broken != nil {
		return t.broken
	}
	r.Agent, r.Entries, t.answer = t.item.Worker, append(t.answer, r.Entries...), nil
	r, err := t.journal.Append(ctx, r)
	if err == nil && t.OnRecord != nil {
		t.OnRecord(t.job, r)
	}
	return err
}

func (t *turn) broadcast(e llm.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.job.Broadcast(store.Piece{Run: t.seat.Run, Agent: t.item.Worker, After: t.journal.Seq(), Offset: t.offset, Event: e})
	switch e.Kind {
	case llm.EventText:
		t.offset += len(e.Text)
	case llm.EventDiscard:
		t.offset = 0
	}
}

// replay returns the run's history and the plan that it last waited for, and counts what earlier
// holders of this turn used.
func (t *turn) replay() (h *agent.History, plan *store.Plan) {
	var entries []agent.Entry
	settled := 0
	for i, r := range t.journal.Records {
		entries = append(entries, r.Entries...)
		if r.Close != nil && r.Close.Plan != nil {
			plan = r.Close.Plan
		}
		if r.Close != nil || i == 0 { // the first record's entries may be another job's
			settled = len(entries)
		}
	}
	t.usage = t.job.Spec.Usage(entries[settled:])
	return agent.NewHistory(t.job.Key, t.seat.Run, t, entries...), plan
}
