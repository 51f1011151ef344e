package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// disorder is how many jobs may overtake one between the time that it gives itself and its storing.
const disorder = 64

// Newest returns the latest jobs that were created before a time, which may be zero, newest first.
// What it reads depends on how many it returns, and hardly on how many there are: an alias is
// written once, when its job is created, so the aliases are an index by time.
func (s *Store) Newest(ctx context.Context, before time.Time, n int) ([]Listed, error) {
	p := &page{store: s, before: before, size: n}
	last, err := s.last(ctx, s.ledgers, "usho.>")
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	} else if err == nil {
		err = p.backwards(ctx, 0, last.seq)
	}
	if err == nil && p.firstLate > 0 {
		err = p.addLate(ctx)
	}
	return p.jobs, err
}

// page gathers the newest jobs.
type page struct {
	store  *Store
	before time.Time
	size   int

	jobs      []Listed
	firstLate uint64 // the first alias that was stored after the time before
	spare     int    // aliases that were read once the page was full
	complete  bool
}

// backwards visits the aliases after one sequence and up to another, last first. The server reads
// only forwards, so it halves the range.
func (p *page) backwards(ctx context.Context, after, upTo uint64) error {
	if after >= upTo || p.complete {
		return nil
	}
	m, err := p.store.next(ctx, p.store.ledgers, aliasPrefix+"*", after)
	switch {
	case errors.Is(err, ErrNotFound) || err == nil && m.seq > upTo:
		return nil
	case err != nil:
		return err
	case !p.before.IsZero() && m.time.After(p.before):
		p.firstLate = m.seq
		return nil
	}
	middle := m.seq + (upTo-m.seq)/2
	if err := p.backwards(ctx, middle, upTo); err != nil {
		return err
	}
	if err := p.backwards(ctx, m.seq, middle); err != nil || p.complete {
		return err
	}
	if len(p.jobs) == p.size { // a job is created before it is stored, so no earlier one can be newer
		if p.spare++; p.spare > disorder || m.time.Before(p.jobs[p.size-1].Created) {
			p.complete = true
			return nil
		}
	}
	_, err = p.add(ctx, m)
	return err
}

// addLate adds the jobs that were created before the time, but stored after it.
func (p *page) addLate(ctx context.Context) error {
	for after, newer := p.firstLate-1, 0; newer < disorder; newer++ {
		m, err := p.store.next(ctx, p.store.ledgers, aliasPrefix+"*", after)
		if errors.Is(err, ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if older, err := p.add(ctx, m); err != nil {
			return err
		} else if older {
			newer = 0
		}
		after = m.seq
	}
	return nil
}

// add reports whether an alias's job was created before the time.
func (p *page) add(ctx context.Context, m message) (bool, error) {
	var alias Alias
	if _ = m.decode(&alias); alias.Key == "" { // a damaged one names no job
		return false, nil
	}
	job, err := p.store.List(ctx, alias.Key)
	if errors.Is(err, ErrNotFound) || err == nil && !p.before.IsZero() && !job.Created.Before(p.before) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	i, _ := slices.BinarySearchFunc(p.jobs, job, NewestFirst)
	p.jobs = slices.Insert(p.jobs, i, job)
	p.jobs = p.jobs[:min(len(p.jobs), p.size)]
	return true, nil
}

// NewestFirst is the order of a list of jobs.
func NewestFirst(a, b Listed) int { return b.Created.Compare(a.Created) }
