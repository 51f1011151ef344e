package store

import (
	"context"
	"errors"
	"time"
)

// Decided is what a person said to a call. It is kept for people to read: a run goes by the ledger.
type Decided struct {
	Call     string    `json:"call"`
	Run      string    `json:"run"`
	Tool     string    `json:"tool"`
	Asked    string    `json:"asked"`
	Time     time.Time `json:"time"`
	By       string    `json:"by"`
	Approved bool      `json:"approved"`
	Always   bool      `json:"always,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Answer   string    `json:"answer,omitempty"`
}

// AddDecided adds to the job's record of decisions.
func (j *Job) AddDecided(ctx context.Context, d Decided) error {
	return j.store.put(ctx, j.subject("decided"), d)
}

// Decided returns that record, oldest first, with each call once.
func (j *Job) Decided(ctx context.Context) (all []Decided, _ error) {
	seen := map[string]bool{}
	for after := uint64(0); ; {
		m, err := j.store.next(ctx, j.store.journal, j.subject("decided"), after)
		if errors.Is(err, ErrNotFound) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		var d Decided
		if after = m.seq; m.decode(&d) == nil && !seen[d.Call] {
			all, seen[d.Call] = append(all, d), true
		}
	}
}
