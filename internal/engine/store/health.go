package store

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// silentFor is how long the store may go without answering before that is worth a word.
	silentFor = 3 * time.Second
	// cutOffFor is how long a node may be of no use before a process tries another. A node that only
	// waits for an election may be left too, which does no harm.
	cutOffFor = 5 * time.Second
)

var errSilent = errors.New("the store does not answer")

// trouble is why operations are being repeated.
type trouble struct {
	mu    sync.Mutex
	stuck int // operations
	why   error
}

// noteStuck counts an operation as stuck until the function that it returns is called.
func (s *Store) noteStuck(why error) (over func()) {
	t := &s.trouble
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stuck++; t.why == nil || errors.Is(why, ErrFull) && !errors.Is(t.why, ErrFull) {
		t.why = why
		s.Log.Warn("waiting for the store", "error", why)
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.stuck--; t.stuck == 0 {
			t.why = nil
			s.Log.Info("no longer waiting for the store")
		}
	}
}

// Trouble says why the store holds this process up, or is nil. It does no I/O.
func (s *Store) Trouble() error {
	if err := s.diskFull(); err != nil {
		return err
	}
	s.trouble.mu.Lock()
	defer s.trouble.mu.Unlock()
	return s.trouble.why
}

// fullDisk is an [ErrFull] in the broker's words.
type fullDisk struct{ error }

func (fullDisk) Is(target error) bool { return target == ErrFull }

func (s *Store) diskFull() error {
	if s.DiskFull != nil {
		if err := s.DiskFull(); err != nil {
			return fullDisk{err}
		}
	}
	return nil
}

// Ping checks that the store answers, and is not refusing this process's writes for want of space.
func (s *Store) Ping(ctx context.Context) error {
	if err := s.Trouble(); errors.Is(err, ErrFull) {
		return err
	}
	if _, err := s.last(ctx, s.ledgers, todoSubject); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

// nodeWatch notices a node that is cut off from the rest of its cluster. Such a node keeps its
// clients connected, and has nothing for them.
type nodeWatch struct{ failing time.Time }

// works asks once, and moves to another node if this one has failed for too long.
func (n *nodeWatch) works(ctx context.Context, s *Store) bool {
	if s.nc.ConnectedClusterName() == "" {
		n.failing = time.Time{}
		return true
	}
	asked := time.Now()
	err := s.attempt(ctx, attemptTimeout, func(ctx context.Context) error {
		_, err := s.ledgers.GetLastMsgForSubject(ctx, todoSubject)
		return err
	})
	if _, transient := classify(err); err == nil || !transient || ctx.Err() != nil {
		n.failing = time.Time{}
		return true
	}
	if n.failing.IsZero() {
		n.failing = asked
	} else if time.Since(n.failing) > cutOffFor {
		n.failing = time.Time{}
		s.Log.Warn("leaving a NATS node that can't reach the store", "node", s.nc.ConnectedServerName(), "error", err)
		_ = s.nc.ForceReconnect() // fails only on a closed connection
	}
	return false
}
