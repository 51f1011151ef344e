package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/usho/usho/internal/engine/ledger"
)

// Ledgers returns every job's ledger, in no order.
func (s *Store) Ledgers(ctx context.Context) ([]*ledger.Ledger, error) {
	latest := map[string]message{}
	// Each attempt goes on after the last message that the one before it got.
	var after uint64
	err := s.do(ctx, func(ctx context.Context) error {
		c, err := s.ledgers.CreateConsumer(ctx, jetstream.ConsumerConfig{
			FilterSubject: ledgerPrefix + "*", DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
			AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, InactiveThreshold: 10 * time.Second,
		})
		if err != nil {
			return err
		}
		defer s.ledgers.DeleteConsumer(ctx, c.CachedInfo().Name) //nolint:errcheck // or it expires
		for pending := c.CachedInfo().NumPending; pending > 0; {
			batch, err := c.FetchNoWait(int(min(pending, 4096)))
			if err != nil {
				return err
			}
			from := after
			for msg := range batch.Messages() {
				meta, err := msg.Metadata()
				if err != nil {
					return err
				}
				after, pending = meta.Sequence.Stream, meta.NumPending
				latest[msg.Subject()] = message{subject: msg.Subject(), header: msg.Headers(), data: msg.Data()}
			}
			if err := errors.Join(batch.Error(), ctx.Err()); err != nil || after == from {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	ledgers := make([]*ledger.Ledger, 0, len(latest))
	var g errgroup.Group
	for chunk := range slices.Chunk(slices.Collect(maps.Values(latest)), 512) {
		decoded := make([]ledger.Ledger, len(chunk))
		for i := range decoded {
			ledgers = append(ledgers, &decoded[i])
		}
		g.Go(func() (err error) {
			for i := 0; i < len(chunk) && err == nil; i++ {
				err = chunk[i].decode(&decoded[i])
			}
			return err
		})
	}
	return ledgers, g.Wait()
}

// IDs returns the ids that start with a prefix.
func (s *Store) IDs(ctx context.Context, prefix string) (ids []string, err error) {
	subjects, err := s.subjects(ctx, s.ledgers, aliasPrefix+"*")
	for subject := range subjects {
		if id := idOf(subject); strings.HasPrefix(id, prefix) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, err
}

// subjects counts the messages on each subject that matches.
func (s *Store) subjects(ctx context.Context, stream jetstream.Stream, filter string) (counts map[string]uint64, err error) {
	err = s.do(ctx, func(ctx context.Context) error {
		// Info changes its handle, which others are using.
		own, err := s.js.Stream(ctx, stream.CachedInfo().Config.Name)
		if err != nil {
			return err
		}
		info, err := own.Info(ctx, jetstream.WithSubjectFilter(filter))
		if err == nil {
			counts = info.State.Subjects
		}
		return err
	})
	return counts, err
}

// Pool is a shared work queue.
type Pool struct {
	Name            string
	Queued, Running int
	Oldest          time.Time // of the queued
}

// Pools lists the shared pools that have work, or have ever been served.
func (s *Store) Pools(ctx context.Context) ([]Pool, error) {
	subjects, err := s.subjects(ctx, s.work, workPrefix+">")
	if err != nil {
		return nil, err
	}
	messages, consumers := map[string]int{}, map[string]jetstream.ConsumerInfo{}
	for subject, n := range subjects {
		pool, _, _ := strings.Cut(strings.TrimPrefix(subject, workPrefix), ".")
		messages[pool] += int(n)
	}
	err = s.do(ctx, func(ctx context.Context) error {
		list := s.work.ListConsumers(ctx)
		for info := range list.Info() {
			consumers[info.Name] = *info
			messages[info.Name] += 0
		}
		return list.Err()
	})
	if err != nil {
		return nil, err
	}
	var pools []Pool
	for _, name := range slices.Sorted(maps.Keys(messages)) {
		if strings.HasPrefix(name, privatePrefix) {
			continue
		}
		c := consumers[name]
		m, err := s.next(ctx, s.work, workPrefix+name+".*", c.Delivered.Stream)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		pools = append(pools, Pool{Name: name, Queued: max(messages[name]-c.NumAckPending, 0), Running: c.NumAckPending, Oldest: m.time})
	}
	return pools, nil
}
