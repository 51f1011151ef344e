package store

import (
	"context"
	"errors"
	"slices"

	"github.com/usho/usho/pkg/agent"
)

// Each turn of a conversation is a job that starts from all that came before, which is its past.
// To store that once, a turn stores only the part that the turn before it added, and names that turn.
// A part stays while its own job does, or a later part that leads back to it.

// pastPart is what one turn adds to its conversation's past.
type pastPart struct {
	Follows string        `json:"follows,omitempty"` // the key of the job whose part comes before
	Entries []agent.Entry `json:"entries"`
}

// pastPrefix starts the subjects of a job's part. They are not under its key, since they may outlast it.
func pastPrefix(key string) string { return jobPrefix + "past=" + key + "." }

// Earlier is the job that another continues, and the length of its own past.
type Earlier struct {
	Key  string
	Past int
}

// SharePast stores a draft's past, which begins with that of the job that it continues.
func (j *Job) SharePast(ctx context.Context, past []agent.Entry, continues Earlier) error {
	s, subject := j.store, pastPrefix(j.Key)+"part"
	if shared := continues.Past; shared > 0 {
		if err := s.put(ctx, subject, pastPart{Follows: continues.Key, Entries: past[shared:]}); err != nil {
			return err
		}
		mark := pastPrefix(continues.Key) + "next." + j.Key
		if err := s.put(ctx, mark, []byte(nil)); err != nil {
			return err
		}
		// Whoever removes that job from now on sees the mark. If it is gone already, so may be its part.
		if gone, err := s.missing(ctx, jobPrefix+continues.Key+".spec"); !gone || err != nil {
			return err
		}
		if err := errors.Join(s.purge(ctx, s.journal, mark), s.releasePast(ctx, continues.Key)); err != nil {
			return err
		}
	}
	return s.put(ctx, subject, pastPart{Entries: past})
}

// loadPast completes the history of a spec that has just been read.
func (j *Job) loadPast(ctx context.Context) error {
	if j.Spec.Past == 0 {
		return nil
	}
	parts, entries := [][]agent.Entry{j.Spec.History}, 0
	for key := j.Key; key != "" && entries < j.Spec.Past; {
		var part pastPart
		_, err := j.store.load(ctx, j.store.journal, pastPrefix(key)+"part", &part)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		parts, entries, key = append(parts, part.Entries), entries+len(part.Entries), part.Follows
	}
	if entries != j.Spec.Past {
		return message{subject: pastPrefix(j.Key) + "part"}.damaged(errors.New("a part of the conversation is missing"))
	}
	slices.Reverse(parts)
	j.Spec.History = slices.Concat(parts...)
	return nil
}

// releasePast deletes a removed job's part, unless a later one needs it, and then those that only it needed.
func (s *Store) releasePast(ctx context.Context, key string) error {
	for {
		var part pastPart
		if _, err := s.load(ctx, s.journal, pastPrefix(key)+"part", &part); errors.Is(err, ErrNotFound) {
			return nil
		} else if err != nil && !errors.Is(err, ErrDamaged) {
			return err
		}
		for _, user := range []string{jobPrefix + key + ".spec", pastPrefix(key) + "next.*"} {
			if gone, err := s.missing(ctx, user); !gone || err != nil {
				return err
			}
		}
		if part.Follows == "" {
			return s.purge(ctx, s.journal, pastPrefix(key)+">")
		}
		if err := s.purge(ctx, s.journal, pastPrefix(part.Follows)+"next."+key); err != nil {
			return err
		}
		if err := s.purge(ctx, s.journal, pastPrefix(key)+">"); err != nil {
			return err
		}
		key = part.Follows
	}
}

// missing reports whether the journal has nothing on the subjects that match.
func (s *Store) missing(ctx context.Context, subject string) (bool, error) {
	_, err := s.confirmMissing(ctx, s.journal, func() (message, error) { return s.last(ctx, s.journal, subject) })
	if errors.Is(err, ErrNotFound) {
		return true, nil
	}
	return false, err
}
