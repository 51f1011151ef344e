package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/usho/usho/internal/text"
)

const maxText = 300 // runes of a task or an answer that a ledger keeps

// Short is text as a ledger keeps it.
func Short(s string) string { return text.Shorten(s, maxText) }

// State is how a turn ended.
type State string

// The states.
const (
	Done      State = "done"
	Failed    State = "failed"
	Delegated State = "delegated" // the run waits for a plan
	Asking    State = "asking"    // it waits for a person
	Merging   State = "merging"   // it waits for the merge queue
	Paused    State = "paused"    // it only needs another turn
)

// Outcome is what a turn adds to the ledger.
type Outcome struct {
	State State
	Text  string // the answer or the error
	Limit string
	Usage Usage
	Halt  *Halt
	// Unchanged keeps an attempt that did nothing from stopping those that may yet do something.
	Unchanged bool
	// Model is the one that answered.
	Model             string
	Reused, Escalated bool
	Wait
}

// Wait is what a run parks for. When that has arrived, the run is ready for another seat.
type Wait struct {
	Plan   *Plan
	Asks   []Ask
	Change *Change
}

// Plan tracks the items that a parked run waits for.
type Plan struct {
	ID     uint64 `json:"id"`
	Prefix string `json:"prefix"` // of its items' run ids
	Spans  []Span `json:"spans"`
	Fold   bool   `json:"fold,omitempty"`
	// Race says that the items are attempts at one subtask. The first that is done is the Winner.
	Race   bool   `json:"race,omitempty"`
	Winner string `json:"winner,omitempty"`
	// Attempts says that they are attempts too, which all run to their ends.
	Attempts bool `json:"attempts,omitempty"`
	// Keeps says that some items have their outcomes from another job, and Reuses that those count as reused.
	Keeps  bool `json:"-"`
	Reuses bool `json:"-"`

	Parent Seat `json:"parent"`
	Seated int  `json:"seated"`
	Ended  int  `json:"ended"`
	breaker
}

// Span says that the items before an index, and after the previous span, run on a pool.
type Span struct {
	Pool  string `json:"pool"`
	Until int    `json:"until"`
	// Kept says that they are done already, and need no seats.
	Kept bool `json:"kept,omitempty"`
}

func (p *Plan) size() int { return p.Spans[len(p.Spans)-1].Until }

// Settle ends a turn: the run gives up its seat, adds its usage, and counts down its plan.
func (l *Ledger) Settle(turn int, o Outcome) bool {
	i := l.seat(turn)
	if i < 0 {
		return false
	}
	seat := l.Seats[i]
	l.Seats = slices.Delete(l.Seats, i, i+1)
	l.Started, l.Limit = true, cmp.Or(o.Limit, l.Limit)
	l.Usage.Add(o.Usage)
	l.SetHold(turn, "", time.Time{})
	if o.State != Delegated {
		l.Subtasks -= seat.Reserved
	}
	seat = Seat{Run: seat.Run, Pool: seat.Pool, Plan: seat.Plan}
	if o.State == Paused {
		l.Ready = append(l.Ready, seat)
		if o.Halt != nil && o.Halt.Epoch == l.Epoch {
			l.Halt = cmp.Or(l.Halt, o.Halt)
		}
		return true
	}
	l.setAsks(seat, o.Asks)
	l.setChange(seat, o)
	if o.State == Done && !o.Unchanged {
		l.win(seat)
	}
	switch {
	case o.State == Asking, o.State == Merging:
	case o.State == Delegated:
		l.addPlan(seat, *o.Plan)
	case seat.Run == Root:
		l.End, l.Halt = &End{Failed: o.State == Failed, Text: Short(o.Text)}, nil
	default:
		l.countDown(seat.Plan, o)
	}
	return true
}

func (l *Ledger) addPlan(parent Seat, p Plan) {
	p.Parent, p.Disarmed = parent, p.Race || p.Attempts || p.Keeps
	from := 0
	for _, span := range p.Spans {
		if span.Kept {
			p.Ended += span.Until - from
		}
		from = span.Until
	}
	if l.counted(&p) {
		l.Counts.Total += p.size()
		if l.Counts.Done += p.Ended; p.Reuses {
			l.Counts.Reused += p.Ended
		}
	}
	if p.Ended == p.size() {
		l.Ready = append(l.Ready, parent)
		return
	}
	p.skipKept()
	l.Plans = append(l.Plans, p)
}

// skipKept counts as seated the next items, if they need no seats.
func (p *Plan) skipKept() {
	if span := p.span(); span >= 0 && p.Spans[span].Kept {
		p.Seated = p.Spans[span].Until
	}
}

// span is that of the next item to seat, or -1.
func (p *Plan) span() int {
	return slices.IndexFunc(p.Spans, func(s Span) bool { return p.Seated < s.Until })
}

// counted leaves out folds, attempts, and what the items of a fan-out delegate in turn.
func (l *Ledger) counted(p *Plan) bool {
	return !p.Fold && !p.Race && !p.Attempts && (!l.Each || p.Parent.Run == Root)
}

func (l *Ledger) countDown(plan uint64, o Outcome) {
	i := slices.IndexFunc(l.Plans, func(p Plan) bool { return p.ID == plan })
	p := &l.Plans[i]
	p.Ended++
	if l.counted(p) {
		l.count(o)
	}
	l.Halt = cmp.Or(l.Halt, p.observe(o))
	if p.Ended == p.size() {
		l.Ready = append(l.Ready, p.Parent)
		l.Plans = slices.Delete(l.Plans, i, i+1)
	}
}

func (l *Ledger) count(o Outcome) {
	if o.Escalated {
		l.Counts.Escalated++
	}
	if o.State != Done {
		l.Counts.Failed++
		return
	}
	if l.Counts.Done++; o.Reused {
		l.Counts.Reused++
	} else if o.Model != "" {
		l.Usage.Add(Usage{Models: []ModelUsage{{Model: o.Model, Answers: 1}}})
	}
}

// Advance readies the runs whose waits are over. It then halts a job that is out of budget, or
// else fills its free seats.
func (l *Ledger) Advance(now time.Time) {
	l.wakeAsks(now)
	l.wakeChanges()
	if l.Halt == nil && l.End == nil && len(l.Ready)+len(l.Plans) > 0 {
		l.Halt = l.Overspent(Usage{}, now)
	}
	l.fillSeats()
	if len(l.Seats) == 0 || l.Halt != nil {
		l.stopClock(now)
	} else if l.Since.IsZero() {
		l.Since = now
	}
	l.Updated = now
}
