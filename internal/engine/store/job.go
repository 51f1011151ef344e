package store

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/usho/usho/internal/engine/ledger"
)

// Job is a process's one handle on a job: its spec, and a copy of its ledger that is kept fresh.
type Job struct {
	Key  string
	Spec Spec

	store *Store
	feed  *nats.Subscription
	users int  // under store.mu
	idle  bool // nobody has used it since the last poll

	opening, paging sync.Mutex

	mu        sync.Mutex
	ledger    *ledger.Ledger
	seq       uint64
	gone      error // why the ledger can't be read any more
	changed   chan struct{}
	live      context.Context
	interrupt context.CancelFunc
	swaps     []*swap
	swapping  bool

	// Copies of what can't change, which save reading it again.
	pages map[string][]Item
	root  []Record          // the first run's journal, so far
	ended map[string]Record // by run: its last record
}

// Job returns the handle on a job, which the caller must release.
func (s *Store) Job(ctx context.Context, key string) (*Job, error) {
	j := s.acquire(key)
	if err := j.open(ctx); err != nil {
		j.Release()
		return nil, err
	}
	return j, nil
}

func (s *Store) acquire(key string) *Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.jobs[key]
	if j == nil {
		j = &Job{Key: key, store: s, changed: make(chan struct{}), ended: map[string]Record{}}
		j.live, j.interrupt = context.WithCancel(context.Background())
		s.jobs[key] = j
	}
	j.users++
	j.idle = false
	return j
}

// Release lets the handle go. The store keeps it for a second or two more.
func (j *Job) Release() {
	j.store.mu.Lock()
	defer j.store.mu.Unlock()
	j.users--
}

func (j *Job) open(ctx context.Context) error {
	j.opening.Lock()
	defer j.opening.Unlock()
	if l, err := j.Ledger(); l != nil {
		return err
	}
	if _, err := j.store.load(ctx, j.store.journal, j.subject("spec"), &j.Spec); err != nil {
		return err
	}
	if err := j.listen(); err != nil {
		return err
	}
	if _, err := j.Refresh(ctx); !errors.Is(err, ErrNotFound) {
		return err
	}
	return j.finishCreating(ctx)
}

func (j *Job) subject(rest string) string { return jobPrefix + j.Key + "." + rest }

// listen follows the ledger as other processes change it.
func (j *Job) listen() (err error) {
	if j.feed != nil {
		return nil
	}
	j.feed, err = j.store.nc.Subscribe(feedPrefix+j.Key, func(msg *nats.Msg) {
		if strings.HasPrefix(msg.Header.Get(writerHeader), j.store.writer) {
			return
		}
		var l ledger.Ledger
		seq, err := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
		if err == nil && (message{header: msg.Header, data: msg.Data}).decode(&l) == nil {
			j.set(&l, seq)
		}
	})
	return err
}

// Ledger returns the ledger as last seen, which nobody may change. The error is ErrNotFound once the job is removed.
func (j *Job) Ledger() (*ledger.Ledger, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.ledger, j.gone
}

// Changed returns a channel that is closed when Ledger next has news.
func (j *Job) Changed() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.changed
}

// Live returns a context that ends when the job is cancelled or removed.
func (j *Job) Live() context.Context {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.live
}

// Refresh reads the ledger from the store.
func (j *Job) Refresh(ctx context.Context) (*ledger.Ledger, error) {
	known, _ := j.Ledger()
	var l ledger.Ledger
	m, err := j.store.load(ctx, j.store.ledgers, ledgerPrefix+j.Key, &l)
	if known != nil && (errors.Is(err, ErrNotFound) || errors.Is(err, ErrNewer)) {
		j.lose(err)
	}
	if err != nil {
		return nil, err
	}
	j.set(&l, m.seq)
	return j.Ledger()
}

func (j *Job) set(l *ledger.Ledger, seq uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if seq < j.seq || seq == j.seq && j.gone == nil {
		return
	}
	j.ledger, j.seq, j.gone = l, seq, nil
	if l.Cancelled() {
		j.interrupt()
	} else if j.live.Err() != nil {
		j.live, j.interrupt = context.WithCancel(context.Background())
	}
	close(j.changed)
	j.changed = make(chan struct{})
}

func (j *Job) lose(why error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.gone = why
	j.interrupt()
	close(j.changed)
	j.changed = make(chan struct{})
}

// poll refreshes the handles in use, and drops those that have been idle since the last poll.
func (s *Store) poll(ctx context.Context) {
	var used []*Job
	s.mu.Lock()
	for key, j := range s.jobs {
		switch {
		case j.users > 0:
			used = append(used, j)
		case j.idle:
			delete(s.jobs, key)
			if j.feed != nil {
				_ = j.feed.Unsubscribe() // fails only on a closed connection
			}
		default:
			j.idle = true
		}
	}
	s.mu.Unlock()
	for _, j := range used {
		if l, _ := j.Ledger(); l != nil {
			_, _ = j.Refresh(ctx) // the next poll tries again
		}
	}
}
