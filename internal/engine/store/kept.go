package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/pkg/agent"
)

// Kept is an outcome from another job, which needs no model.
type Kept struct {
	Answer     string          `json:"answer"`
	Output     json.RawMessage `json:"output,omitempty"`
	Error      string          `json:"error,omitempty"`
	Model      string          `json:"model,omitempty"`
	Confidence *float64        `json:"confidence,omitempty"`
	// Agent is the digest of the agent that gave it.
	Agent  string `json:"agent,omitempty"`
	Reused bool   `json:"reused,omitempty"`
}

// Keep returns the outcome of a run that has ended.
func (c *Close) Keep(agent string) *Kept {
	return &Kept{Answer: c.Answer, Output: c.Output, Error: c.Error, Model: c.Model, Confidence: c.Confidence, Agent: agent}
}

// Close is the outcome as a run's.
func (k *Kept) Close() Close {
	end := Close{State: ledger.Done, Answer: k.Answer, Output: k.Output, Error: k.Error, Model: k.Model, Confidence: k.Confidence, Reused: k.Reused}
	if k.Error != "" {
		end.State = ledger.Failed
	}
	return end
}

// maxStretches keeps a ledger small. Kept items outside them get a short run each.
const maxStretches = 64

// Keeping is what a plan has from another job.
type Keeping struct {
	Keeps  bool `json:"keeps,omitempty"`
	Reuses bool `json:"reuses,omitempty"`
	// Stretches are the longest of items that are done already, in order.
	Stretches []Stretch `json:"stretches,omitempty"`
}

// Stretch is the items from one index up to another.
type Stretch struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// noteKept comes before an item is counted.
func (p *Planner) noteKept(k *Kept) {
	if k != nil {
		p.Keeps, p.Reuses = true, k.Reused
	}
	if p.Skip && k != nil && k.Error == "" {
		p.kept.To = p.Size + 1
		return
	}
	if p.kept.To > p.kept.From {
		p.Stretches = append(p.Stretches, p.kept)
	}
	if p.kept = (Stretch{p.Size + 1, p.Size + 1}); len(p.Stretches) > maxStretches {
		shortest := slices.MinFunc(p.Stretches, func(a, b Stretch) int { return cmp.Compare(a.To-a.From, b.To-b.From) })
		p.Stretches = slices.DeleteFunc(p.Stretches, func(s Stretch) bool { return s == shortest })
	}
}

func (k Keeping) spans(pool string, size int) (spans []ledger.Span) {
	for _, s := range k.Stretches {
		spans = append(spans, ledger.Span{Pool: pool, Until: s.From}, ledger.Span{Pool: pool, Until: s.To, Kept: true})
	}
	return append(spans, ledger.Span{Pool: pool, Until: size})
}

// Candidate is an old subtask whose answer holds if its histories still go as they did.
type Candidate struct {
	Kept
	// Given is the digest that the old run's record had.
	Given string `json:"given,omitempty"`
	// Histories are those of its runs that made calls or were checked, with a digest in place of each
	// result. Answered is the index of the one that gave the answer, or -1.
	Histories [][]agent.Entry `json:"histories,omitempty"`
	Answered  int             `json:"answered"`
}

// PutCandidate stores one in a draft, under a key that stands for its agent and task.
func (j *Job) PutCandidate(ctx context.Context, key string, c *Candidate) error {
	return j.store.put(ctx, j.subject("reuse."+key), c)
}

// Candidate returns nil if there is none.
func (j *Job) Candidate(ctx context.Context, key string) (*Candidate, error) {
	m, err := j.store.last(ctx, j.store.journal, j.subject("reuse."+key))
	if errors.Is(err, ErrNotFound) { // at worst, after a stale read, the work is done again
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	c := new(Candidate)
	return c, m.decode(c)
}
