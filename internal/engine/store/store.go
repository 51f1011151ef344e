// Package store keeps jobs in JetStream. No other package knows a stream or a subject.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// Errors to test with errors.Is.
var (
	ErrNotFound = errors.New("not found")
	// ErrFenced says that somebody else wrote to the subject first.
	ErrFenced = errors.New("another process wrote first")
	// ErrBehind says that a read missed what is known to be stored, as one from a deposed leader may.
	ErrBehind = errors.New("the store's answer was out of date")
	ErrFull   = errors.New("the store is full: free some space with usho rm")
	ErrNewer  = errors.New("it was written by a newer usho: upgrade this one")
)

// The subjects. What is stored under jobPrefix+KEY never changes.
const (
	jobPrefix    = "usho.job."
	ledgerPrefix = "usho.ledger."
	aliasPrefix  = "usho.alias."
	draftPrefix  = "usho.draft."
	todoSubject  = "usho.todos"
	workPrefix   = "usho.work."

	// These are not stored.
	feedPrefix     = "usho.feed."
	livePrefix     = "usho.live."
	workersSubject = "usho.workers"
)

// Store is safe for concurrent use.
type Store struct {
	*connection
	retry Retry
}

// connection is what the stores that differ only in their retry policy share.
type connection struct {
	nc                     *nats.Conn
	js                     jetstream.JetStream
	journal, ledgers, work jetstream.Stream
	jobs                   registry

	writer string // with writes, tells this process's messages from all others
	writes atomic.Uint64

	mu     sync.Mutex
	link   context.Context // ends when the client reconnects, and so has lost its requests in flight
	unlink context.CancelFunc

	stop    context.CancelFunc
	stopped chan struct{}
}

// With returns the same store with another retry policy.
func (s *Store) With(retry Retry) *Store { return &Store{s.connection, retry} }

// Open makes the streams if they are missing. The connection stays the caller's.
func Open(ctx context.Context, nc *nats.Conn, retry Retry) (*Store, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	s := &Store{retry: retry, connection: &connection{
		nc: nc, js: js, jobs: registry{open: map[string]*registered{}}, writer: uuid.NewString()[:13], stopped: make(chan struct{}),
	}}
	s.link, s.unlink = context.WithCancel(context.Background())
	life, stop := context.WithCancel(context.Background())
	s.stop = stop
	go s.With(RetryBriefly).monitor(life, nc.StatusChanged(nats.CONNECTED))

	// The store may refuse a write, but no limit ever drops one.
	var g errgroup.Group
	g.Go(s.ensure(ctx, &s.journal, jetstream.StreamConfig{
		Name: "USHO_JOURNAL", Subjects: []string{jobPrefix + ">"}, Discard: jetstream.DiscardNew,
	}))
	g.Go(s.ensure(ctx, &s.ledgers, jetstream.StreamConfig{
		Name: "USHO_LEDGER", Subjects: []string{ledgerPrefix + "*", aliasPrefix + "*", draftPrefix + "*", todoSubject},
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew,
		RePublish: &jetstream.RePublish{Source: ledgerPrefix + "*", Destination: feedPrefix + "{{wildcard(1)}}"},
	}))
	g.Go(s.ensure(ctx, &s.work, jetstream.StreamConfig{
		Name: "USHO_WORK", Subjects: []string{workPrefix + ">"}, Discard: jetstream.DiscardNew,
		Retention: jetstream.WorkQueuePolicy, MaxConsumers: 100_000,
	}))
	if err := g.Wait(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) ensure(ctx context.Context, stream *jetstream.Stream, cfg jetstream.StreamConfig) func() error {
	// usho sends no message ids, so it keeps this window short: a server that starts reads all within it.
	cfg.Duplicates = 100 * time.Millisecond
	return func() error {
		err := s.do(ctx, func(ctx context.Context) (err error) {
			if *stream, err = s.js.Stream(ctx, cfg.Name); !errors.Is(err, jetstream.ErrStreamNotFound) {
				return err
			}
			if s.nc.ConnectedClusterName() != "" {
				cfg.Replicas = 3
			}
			*stream, err = s.js.CreateStream(ctx, cfg)
			return err
		})
		if err != nil {
			return fmt.Errorf("open the stream %s (NATS needs JetStream, and one node or at least three): %w", cfg.Name, err)
		}
		return nil
	}
}

// Close stops the store's own goroutine.
func (s *Store) Close() {
	s.stop()
	<-s.stopped
}

// Ping checks that the store answers.
func (s *Store) Ping(ctx context.Context) error {
	if _, err := s.last(ctx, s.ledgers, todoSubject); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

// monitor makes up for what a connection can lose. After a reconnect it aborts the requests in
// flight, and every second it reads the ledgers in use, in case their feed has missed a change.
func (s *Store) monitor(ctx context.Context, connected chan nats.Status) {
	defer close(s.stopped)
	defer s.nc.RemoveStatusListener(connected)
	var polls errgroup.Group
	polls.SetLimit(1)
	defer polls.Wait() //nolint:errcheck // a poll has no error
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-connected:
			s.mu.Lock()
			s.unlink()
			s.link, s.unlink = context.WithCancel(context.Background())
			s.mu.Unlock()
		case <-tick.C:
		}
		polls.TryGo(func() error {
			s.poll(ctx)
			return nil
		})
	}
}

func (s *Store) poll(ctx context.Context) {
	for _, open := range s.jobs.sweep() {
		if l, _ := open.Ledger(); l != nil {
			_, _ = (&Job{open, s}).Refresh(ctx) // the next poll tries again
		}
	}
}
