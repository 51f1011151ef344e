package store

import (
	"context"
	"errors"

	"github.com/usho/usho/internal/engine/ledger"
)

// Position is where the ledgers' changes have got to.
func (s *Store) Position(ctx context.Context) (uint64, error) {
	m, err := s.last(ctx, s.ledgers, "usho.>")
	if errors.Is(err, ErrNotFound) {
		return 0, nil
	}
	return m.seq, err
}

// Changes passes on the ledgers that were written after a position, until visit returns false, and
// returns the position that it has reached. Only a job's latest ledger is kept, so a busy job costs
// one read however often it has changed.
func (s *Store) Changes(ctx context.Context, after uint64, visit func(position uint64, l *ledger.Ledger) bool) (uint64, error) {
	end, err := s.Position(ctx)
	for err == nil && after < end {
		var m message
		if m, err = s.next(ctx, s.ledgers, ledgerPrefix+"*", after); errors.Is(err, ErrNotFound) {
			return after, nil
		} else if err != nil {
			break
		}
		if l, damage := m.ledger(); damage == nil && !visit(m.seq, l) {
			break
		}
		after = m.seq
	}
	return after, err
}
