package store

import (
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/usho/usho/internal/engine/ledger"
)

// mirror is a process's copy of a job's ledger, which a subscription keeps fresh.
type mirror struct {
	feed *nats.Subscription

	mu        sync.Mutex
	ledger    *ledger.Ledger
	seq       uint64
	gone      error // why the ledger can't be read any more
	changed   chan struct{}
	live      context.Context
	interrupt context.CancelFunc
}

func (m *mirror) init() {
	m.changed = make(chan struct{})
	m.live, m.interrupt = context.WithCancel(context.Background())
}

// subscribe follows the ledger as other processes change it.
func (m *mirror) subscribe(s *Store, key string) (err error) {
	if m.feed != nil {
		return nil
	}
	m.feed, err = s.nc.Subscribe(feedPrefix+key, func(msg *nats.Msg) {
		if strings.HasPrefix(msg.Header.Get(writerHeader), s.writer) {
			return
		}
		seq, err := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
		if l, bad := (message{subject: ledgerPrefix + key, header: msg.Header, data: msg.Data}).ledger(); err == nil && bad == nil {
			m.set(l, seq)
		}
	})
	return err
}

func (m *mirror) unsubscribe() {
	if m.feed != nil {
		_ = m.feed.Unsubscribe() // fails only on a closed connection
	}
}

// Ledger returns the ledger as last seen, which nobody may change. The error is ErrNotFound once the job is removed.
func (m *mirror) Ledger() (*ledger.Ledger, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ledger, m.gone
}

// Changed returns a channel that is closed when the ledger next changes.
func (m *mirror) Changed() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changed
}

// Live returns a context that ends when the job is cancelled or removed.
func (m *mirror) Live() context.Context {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.live
}

// clone returns a ledger to change, and the sequence that its write must follow.
func (m *mirror) clone() (*ledger.Ledger, uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ledger.Clone(), m.seq
}

// set ignores a ledger that is older than the one it has.
func (m *mirror) set(l *ledger.Ledger, seq uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if seq < m.seq || seq == m.seq && m.gone == nil {
		return
	}
	m.ledger, m.seq, m.gone = l, seq, nil
	if l.Cancelled() {
		m.interrupt()
	} else if m.live.Err() != nil {
		m.live, m.interrupt = context.WithCancel(context.Background())
	}
	m.notify()
}

func (m *mirror) markGone(why error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.gone = why
	m.interrupt()
	m.notify()
}

func (m *mirror) notify() {
	close(m.changed)
	m.changed = make(chan struct{})
}
