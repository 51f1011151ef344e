package ledger

// Allowance is a seat's slice of limits.tokens and limits.cost. A run begins a step only while it has
// used less than that in its turn, and the slices never add up to more than is left. So however
// many machines work on a job, it passes a budget by at most one step for each seat.
type Allowance struct {
	Tokens int     `json:"tokens,omitempty"`
	Cost   float64 `json:"cost,omitempty"`
}

// firstGuess stands for a job's mean model call until one has been counted.
var firstGuess = ModelUsage{InputTokens: 2000, Cost: 0.01, ModelCalls: 1}

// Allows reports whether a turn that has used so much may begin another step.
func (l *Ledger) Allows(turn int, used Usage) bool {
	i := l.seat(turn)
	if i < 0 {
		return true // a process that has lost the run: the fence stops it
	}
	total, has := used.Total(), l.Seats[i].Allowance
	return (l.Limits.Tokens == 0 || total.tokens() < has.Tokens) && (l.Limits.Cost == 0 || total.Cost < has.Cost)
}

// Extend gives a turn that has used up its allowance another slice, if there is one.
func (l *Ledger) Extend(turn int, used Usage) {
	if i := l.seat(turn); i >= 0 && !l.Allows(turn, used) {
		total := used.Total()
		more, _ := l.slice(i, total)
		has := &l.Seats[i].Allowance
		has.Tokens, has.Cost = max(has.Tokens, total.tokens()+more.Tokens), max(has.Cost, total.Cost+more.Cost)
	}
}

// slice is what more may go to a seat that has used so much, or with -1 to a new one. There is none
// unless what the others don't hold would pay for a mean call, or there are no others. So as a
// budget runs low, fewer runs go at once.
func (l *Ledger) slice(seat int, used ModelUsage) (a Allowance, ok bool) {
	if l.Limits.Tokens == 0 && l.Limits.Cost == 0 {
		return a, true
	}
	spent := l.Usage.Total()
	spent.add(used)
	tokens, cost, alone := l.Limits.Tokens-spent.tokens(), l.Limits.Cost-spent.Cost, true
	for i := range l.Seats {
		if s := &l.Seats[i]; i != seat {
			tokens, cost, alone = tokens-s.Tokens, cost-s.Cost, false
		}
	}
	if spent.ModelCalls == 0 {
		spent = firstGuess
	}
	shares := 2 * l.Limits.Parallel // so that half stays free for those that need more
	a.Tokens, ok = share(l.Limits.Tokens, tokens, max(spent.tokens()/spent.ModelCalls, 1), shares, alone)
	if ok {
		a.Cost, ok = share(l.Limits.Cost, cost, spent.Cost/float64(spent.ModelCalls), shares, alone)
	}
	if !ok {
		return Allowance{}, false
	}
	return a, true
}

func share[T int | float64](limit, free, call T, shares int, alone bool) (T, bool) {
	if limit == 0 {
		return 0, true
	}
	return min(free, max(call, free/T(shares))), free > 0 && (free >= call || alone)
}
