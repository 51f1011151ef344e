package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// maxAsks is how many calls may wait for a person before no more runs are started.
const maxAsks = 256

// SharedAsk stands between the run and the key in the id of an ask that has one.
const SharedAsk = "-0c"

// Ask is a call that waits for a person, or whose run has yet to journal the decision.
type Ask struct {
	ID    string `json:"id"`
	Tool  string `json:"tool"`
	Again bool   `json:"again,omitempty"` // "always" does not cover it
	// NeedsResult says that the decision must bring the call's result, so "always" does not cover it either.
	NeedsResult bool `json:"needs_result,omitempty"`
	Question    bool `json:"question,omitempty"` // that result is a person's answer
	// Key, if set, is the same for asks that one decision answers, for the rest of the job.
	Key      string    `json:"key,omitempty"`
	Seat     Seat      `json:"seat"`
	Decision *Decision `json:"decision,omitempty"`
}

// Decision answers an [Ask].
type Decision struct {
	Ask     string `json:"ask"`
	Approve bool   `json:"approve,omitempty"`
	Always  bool   `json:"always,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Result  string `json:"result,omitempty"` // the name of a stored result
}

// MayWake reports whether a decision can be why a run has a seat.
func (d *Decision) MayWake(run string) bool {
	return d.Always || strings.Contains(d.Ask, SharedAsk) || strings.HasPrefix(d.Ask, run+"-")
}

// Ask finds an ask by its id.
func (l *Ledger) Ask(id string) *Ask {
	if i := slices.IndexFunc(l.Asks, func(a Ask) bool { return a.ID == id }); i >= 0 {
		return &l.Asks[i]
	}
	return nil
}

// Decision returns what has been decided about an ask, or nil.
func (l *Ledger) Decision(id string) *Decision {
	if a := l.Ask(id); a != nil {
		return a.Decision
	}
	return nil
}

// Denied reports whether a call has been denied. An ask's id is its call's, with a suffix if it is not the first.
func (l *Ledger) Denied(call string) bool {
	return slices.ContainsFunc(l.Asks, func(a Ask) bool {
		return a.Decision != nil && !a.Decision.Approve && (a.ID == call || strings.HasPrefix(a.ID, call+"-"))
	})
}

// Undecided lists the asks that wait for a person, and of those that share a key only the first.
func (l *Ledger) Undecided() (asks []Ask) {
	for _, a := range l.Asks {
		if a.Decision == nil && (a.Key == "" || !slices.ContainsFunc(asks, func(b Ask) bool { return b.Key == a.Key })) {
			asks = append(asks, a)
		}
	}
	return asks
}

// SharedDecision returns what has been decided for the asks with a key, or nil.
func (l *Ledger) SharedDecision(key string) *Decision {
	if i := slices.IndexFunc(l.Shared, func(d Decision) bool { return d.Ask == key }); i >= 0 {
		return &l.Shared[i]
	}
	return nil
}

// Decide records a decision, unless there is one.
func (l *Ledger) Decide(d Decision) bool {
	a := l.Ask(d.Ask)
	if a == nil || a.Decision != nil {
		return false
	}
	a.Decision = &d
	if d.Approve && d.Always && !slices.Contains(l.Always, a.Tool) {
		l.Always = append(l.Always, a.Tool)
	}
	if a.Key != "" {
		l.Shared = append(l.Shared, Decision{Ask: a.Key, Approve: d.Approve, Reason: d.Reason})
	}
	return true
}

// setAsks replaces a run's asks, keeping the decisions that came during its turn.
func (l *Ledger) setAsks(seat Seat, asks []Ask) {
	asks = slices.Clone(asks)
	for i := range asks {
		asks[i].Seat, asks[i].Decision = seat, l.Decision(asks[i].ID)
	}
	l.Asks = append(slices.DeleteFunc(l.Asks, func(a Ask) bool { return a.Seat.Run == seat.Run }), asks...)
}

// wakeAsks readies each parked run that has a decision to read.
func (l *Ledger) wakeAsks(now time.Time) {
	asking := time.Time{}
	for i := range l.Asks {
		a := &l.Asks[i]
		a.Decision = cmp.Or(a.Decision, l.SharedDecision(a.Key))
		if a.Decision == nil && !a.Again && !a.NeedsResult && slices.Contains(l.Always, a.Tool) {
			a.Decision = &Decision{Ask: a.ID, Approve: true}
		}
		if a.Decision != nil || l.Lost(a.Seat) {
			l.ready(a.Seat)
		} else {
			asking = cmp.Or(l.Asking, now)
		}
	}
	l.Asking = asking
}
