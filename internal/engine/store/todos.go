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
