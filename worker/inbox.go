package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/pkg/agent"
)

// inbox returns the run's messages, and notes how many the loop has been given.
func (t *turn) inbox(ctx context.Context) ([]agent.Message, error) {
	messages, err := t.job.Inbox(ctx, t.seat.Run)
	if err == nil {
		t.read = len(messages)
	}
	return messages, err
}

// mayAnswer reports whether no message has come since the loop last looked. For the first run the
// ledger decides, so that whoever is too late to tell the job something gets to know.
func (t *turn) mayAnswer() (bool, error) {
	l, _ := t.job.Ledger()
	if t.seat.Run == ledger.Root {
		var err error
		if l, err = t.change(func(l *ledger.Ledger) bool { return l.Seal(t.seat.Turn, t.read) }); err != nil {
			return false, err
		}
	}
	return len(l.Messages(t.seat.Run)) == t.read, nil
}

// reopenInbox is for a first run whose answer was lost with its process, or refused by the merge queue.
func (t *turn) reopenInbox(l *ledger.Ledger) (err error) {
	if t.seat.Run == ledger.Root && l.Sealed {
		_, err = t.change(func(l *ledger.Ledger) bool { return l.Unseal(t.seat.Turn) })
	}
	return err
}

// told reports whether any message has been for the run, or for an attempt or a part below it.
func (t *turn) told() bool {
	l, _ := t.job.Ledger()
	below := func(m ledger.Message) bool { return strings.HasPrefix(m.Run, t.seat.Run+"-") }
	return len(l.Messages(t.seat.Run)) > 0 || slices.ContainsFunc(l.Inbox, below)
}
