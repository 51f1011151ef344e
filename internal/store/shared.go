package store

import (
	"context"
	"errors"
)

// Todos is the to-do list, which all jobs share.
type Todos struct{ store *Store }

// Todos returns the to-do list.
func (s *Store) Todos() Todos { return Todos{s} }

// Update replaces the list by compare-and-swap, unless change returns nil.
func (t Todos) Update(ctx context.Context, change func(old []byte) ([]byte, error)) error {
	s := t.store
	for {
		var list []byte
		m, err := s.load(ctx, s.ledgers, todoSubject, &list)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		if list, err = change(list); list == nil || err != nil {
			return err
		}
		if _, err = s.append(ctx, s.ledgers, todoSubject, m.seq, list); !errors.Is(err, ErrFenced) {
			return err
		}
	}
}

// Edits is the log of a job's changes to its snapshot, which all its runs share.
type Edits struct {
	store   *Store
	subject string
}

// Edits returns the job's log of edits. It outlives the handle.
func (j *Job) Edits() Edits { return Edits{j.store, j.subject("edits")} }

// Next returns the first entry after a sequence. At the end, seq is 0.
func (e Edits) Next(ctx context.Context, after uint64) (data []byte, seq uint64, err error) {
	m, err := e.store.next(ctx, e.store.journal, e.subject, after)
	if errors.Is(err, ErrNotFound) {
		return nil, 0, nil
	} else if err == nil {
		err = m.decode(&data)
	}
	return data, m.seq, err
}

// Append adds an entry if the last one is still after.
func (e Edits) Append(ctx context.Context, after uint64, data []byte) (seq uint64, ok bool, err error) {
	seq, err = e.store.append(ctx, e.store.journal, e.subject, after, data)
	if errors.Is(err, ErrFenced) {
		return 0, false, nil
	}
	return seq, err == nil, err
}
