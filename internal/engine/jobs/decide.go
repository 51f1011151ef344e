package jobs

import (
	"context"
	"strings"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/agent"
)

const (
	maxReason = 2000    // bytes, which keeps a ledger small
	maxResult = 8 << 20 // bytes, as for any tool
)

// Decision is usho.Decision.
type Decision struct {
	Approve, Always bool
	Reason, Result  string
}

// Decide records a decision, which is final, and serves nothing. The call may be "" if only one waits.
func (e *Engine) Decide(ctx context.Context, id, call string, d Decision) error {
	job, err := e.open(ctx, id)
	if err != nil {
		return err
	}
	defer job.Release()
	if err := e.discountIdleTime(ctx, job); err != nil {
		return err
	}
	if call == "" {
		l, _ := job.Ledger()
		var ids []string
		for _, ask := range l.Undecided() {
			ids = append(ids, ask.ID)
		}
		if len(ids) == 0 {
			return fail(ErrNotFound, "no call of the job %q waits for a decision", job.Spec.ID)
		} else if len(ids) > 1 {
			return fail(ErrInvalid, "%d calls wait, so name one: %s", len(ids), strings.Join(ids[:min(len(ids), 20)], ", "))
		}
		call = ids[0]
	}
	return decide(ctx, job, call, d)
}

func decide(ctx context.Context, job *store.Job, call string, d Decision) error {
	if len(d.Reason) > maxReason {
		return fail(ErrInvalid, "the reason has %d bytes, and the limit is %d", len(d.Reason), maxReason)
	}
	l, err := job.Ledger()
	if err != nil {
		return err
	}
	if l.Cancelled() {
		return fail(ErrConflict, "the job %q is cancelled: resume it first", job.Spec.ID)
	}
	if ask := l.Ask(call); ask != nil && ask.Decision == nil {
		decision := &ledger.Decision{Ask: call, Approve: d.Approve, Always: d.Always, Reason: d.Reason}
		if ask.NeedsResult && d.Approve {
			if d.Result == "" || len(d.Result) > maxResult {
				return fail(ErrInvalid, "the tool %s has no Run, so its call needs a Decision.Result of up to 8 MiB, or a denial", ask.Tool)
			}
			if decision.Result, err = job.PutResult(ctx, d.Result); err != nil {
				return err
			}
		}
		if l, err = job.Command(ctx, ask.Seat.Pool, store.Work{Decision: decision}); err != nil {
			return err
		}
	}
	approved, err := decided(ctx, job, l, call)
	switch {
	case err != nil || approved == d.Approve:
		return err
	case approved:
		return fail(ErrConflict, "the call %s has been approved already, and a decision is final", call)
	}
	return fail(ErrConflict, "the call %s has been denied already, and a decision is final", call)
}

// decided finds the decision that stands: in the ledger, or in the journal once the run has read it.
func decided(ctx context.Context, job *store.Job, l *ledger.Ledger, call string) (approved bool, err error) {
	if d := l.Decision(call); d != nil {
		return d.Approve, nil
	}
	if _, key, shared := strings.Cut(call, ledger.SharedAsk); shared && l.SharedDecision(key) != nil {
		return l.SharedDecision(key).Approve, nil
	}
	// A call's id is its run's, a dash, and then STEPcPOSITION.
	before, _, _ := strings.Cut(call, "c")
	if run := before[:max(strings.LastIndexByte(before, '-'), 0)]; ledger.ValidRun(run) {
		journal := job.Journal(run)
		if err := journal.Read(ctx); err != nil {
			return false, err
		}
		asked := ""
		for _, e := range journal.Entries() {
			if e.Ask != nil && e.Ask.ID == call {
				asked = e.Call
			} else if e.Kind == agent.KindDecision && e.Call == asked || e.Resolved && e.Call == call {
				return !e.Failed, nil
			}
		}
	}
	return false, fail(ErrNotFound, "no call %.80q of the job %q waits for a decision", call, job.Spec.ID)
}
