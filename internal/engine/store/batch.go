package store

import (
	"context"
	"slices"
	"sync"

	"github.com/usho/usho/internal/engine/ledger"
)

// batcher is a group commit: the changes that gather while one write is under way share the next.
// The caller at the head of the queue leads, and writes for all.
type batcher struct {
	mu      sync.Mutex
	queue   []*queued
	writing bool
}

type queued struct {
	change Change
	lead   chan bool // true: write the next batch; false: another caller has written this change
	ledger *ledger.Ledger
}

// submit returns the ledger once a change is in it.
func (b *batcher) submit(ctx context.Context, change Change, write func([]Change) (*ledger.Ledger, error)) (*ledger.Ledger, error) {
	mine := &queued{change: change, lead: make(chan bool, 1)}
	b.mu.Lock()
	b.queue = append(b.queue, mine)
	if !b.writing {
		b.passLead()
	}
	b.mu.Unlock()
	select {
	case lead := <-mine.lead:
		if !lead {
			return mine.ledger, nil
		}
	case <-ctx.Done():
		b.leave(mine)
		return nil, context.Cause(ctx)
	}

	b.mu.Lock()
	batch := slices.Clone(b.queue)
	b.mu.Unlock()
	changes := make([]Change, len(batch))
	for i, q := range batch {
		changes[i] = q.change
	}
	l, err := write(changes)

	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		batch = []*queued{mine} // the others try for themselves
	}
	for _, q := range batch {
		q.ledger = l
		q.lead <- false
	}
	b.queue = slices.DeleteFunc(b.queue, func(q *queued) bool { return slices.Contains(batch, q) })
	b.passLead()
	return l, err
}

func (b *batcher) leave(q *queued) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue = slices.DeleteFunc(b.queue, func(other *queued) bool { return other == q })
	if len(q.lead) > 0 && <-q.lead {
		b.passLead()
	}
}

func (b *batcher) passLead() {
	if b.writing = len(b.queue) > 0; b.writing {
		b.queue[0].lead <- true
	}
}
