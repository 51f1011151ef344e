package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/usho/usho/coordinator"
	"github.com/usho/usho/internal/engine/grants"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
)

// errHalted pauses a run for a reason that the ledger has, or will see for itself.
var errHalted = errors.New("the job is halted")

// errLost ends an attempt at a subtask.
var errLost = errors.New("another attempt passed first")

// turn is one process's hold on one run. It claims the run, drives the agent's loop until the run
// ends or parks, journals that as the turn's close, and settles the close in the ledger.
type turn struct {
	*worker
	Grants  *grants.Grants // of the job's team
	job     *store.Job
	seat    ledger.Seat
	message uint64 // the sequence of the seat's message
	journal *store.Journal

	// These are set by the claim.
	item     store.Item
	recorder *recorder
	claimed  uint64 // its sequence

	interrupt context.CancelCauseFunc // ends the loop
	reports   reports
	read      int // messages of its inbox
}

// take handles a seat's message, which may come twice, or to two processes. The claim on the
// seat's turn tells what to do:
//   - no claim: claim the turn;
//   - an open claim: take it over if it is this message's, and else this is only a copy;
//   - a closed claim: settle it, since whoever closed it may have died before that.
func (t *turn) take(ctx context.Context) error {
	// A new run has no journal to read. If it has one after all, the claim is fenced.
	for read := !t.seat.New; ; read = true {
		if read {
			if err := t.journal.Read(ctx); err != nil {
				return err
			}
		}
		claim, end := t.journal.Turn(t.seat.Turn)
		l, err := t.ledger(ctx, read)
		if err != nil {
			return err
		}
		switch seated := l.Seated(t.seat.Turn); {
		case end != nil && (claim.Message == t.message || seated):
			return t.settle(ctx, end)
		case !read && !seated:
			continue
		case end != nil || claim == nil && !seated:
			return nil
		case claim != nil && claim.Message != t.message:
			// The claim's own message can only be gone if the queue was lost, or restored from a backup.
			if queued, err := t.Store.Queued(ctx, claim.Message); queued || err != nil {
				return err
			}
		}
		if err = t.claim(ctx, l, claim != nil); errors.Is(err, store.ErrFenced) {
			continue
		} else if err != nil {
			return err
		}
		if end, err = t.run(); err != nil {
			return err
		}
		return t.settle(ctx, end)
	}
}

// ledger returns a ledger at least as new as the seat.
func (t *turn) ledger(ctx context.Context, refresh bool) (*ledger.Ledger, error) {
	l, err := t.job.Ledger()
	if err == nil && (l.Turns < t.seat.Turn || refresh && l.Halt != nil) {
		l, err = t.job.Refresh(ctx)
	}
	if err == nil && l.Turns < t.seat.Turn {
		err = store.ErrBehind
	}
	return l, err
}

// claim fences every other process out of the run. The first claim also begins its history.
func (t *turn) claim(ctx context.Context, l *ledger.Ledger, takeover bool) (err error) {
	if t.item, err = t.job.Subtask(ctx, t.seat.Run, t.seat.Plan); err != nil {
		return err
	}
	if t.leaveToOthers() {
		return errNotHere
	}
	entries := t.job.Spec.History
	if t.seat.Run != ledger.Root {
		entries = append(slices.Clip(t.item.History), agent.Entry{Kind: agent.KindTask, Text: t.item.Task})
	}
	if len(t.journal.Records) > 0 || t.item.Document.Inline() {
		entries = nil
	}
	t.recorder = &recorder{worker: t.worker, redact: t.Grants.Redact, writing: ctx, job: t.job, run: t.seat.Run, agent: t.item.Worker, journal: t.journal}
	err = t.recorder.write(store.Record{Entries: entries, Claim: &store.Claim{
		Turn: t.seat.Turn, Message: t.message, Process: t.Name, Pool: t.seat.Pool, Takeover: takeover, Head: l.Merges.Head,
	}})
	if err != nil {
		return err
	} else if takeover {
		t.Log.Info("took over a run", "job", t.job.Spec.ID, "run", t.seat.Run)
	}
	t.claimed, t.reports.writing = t.journal.Seq(), ctx
	t.reportTaken(l, takeover)
	return nil
}

// run works on a claimed run until it ends, parks or is interrupted, and journals the close.
func (t *turn) run() (*store.Close, error) {
	l, err := t.job.Ledger()
	if err != nil {
		return nil, errors.Join(err, t.finishReports())
	}
	ctx, interrupt := context.WithCancelCause(t.working)
	defer interrupt(nil)
	t.interrupt = interrupt
	defer context.AfterFunc(t.job.Live(), func() { interrupt(errHalted) })()
	if left, limited := l.TimeLeft(time.Now()); limited {
		defer time.AfterFunc(left, func() { interrupt(errHalted) }).Stop()
	}
	if t.item.Attempt > 0 {
		go t.stopIfLost(ctx, interrupt)
	}

	end, err := t.advance(ctx, l, t.recorder.replay())
	if err == nil {
		end, err = t.holdToConfidence(end)
	}
	if failed := t.finishReports(); failed != nil || isStoreError(err) {
		return nil, cmp.Or(failed, err)
	} else if err != nil && t.recorder.broken == nil {
		end = t.closeAfter(ctx, err, l, end.Limit)
	}
	if err == nil && t.Shared && len(t.recorder.used().Models) > 0 {
		t.abilities.disprove(t.need())
	}
	if end, err = t.escalate(end); err != nil {
		return nil, err
	}
	end.Told = end.Ended() && t.told()
	end.Usage, end.Started = t.recorder.used(), t.journal.Records[0].Time
	if err := t.recorder.write(store.Record{Close: &end}); err != nil {
		return nil, err
	}
	t.Log.Debug("turn ended", "job", t.job.Spec.ID, "run", t.seat.Run, "state", end.State)
	return &end, nil
}

// isStoreError reports one after which a turn is not closed, but left for its message to come again.
func isStoreError(err error) bool {
	return errors.Is(err, store.ErrBehind) || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrNewer)
}

// stopIfLost interrupts an attempt as soon as another has won.
func (t *turn) stopIfLost(ctx context.Context, interrupt context.CancelCauseFunc) {
	for ctx.Err() == nil {
		changed := t.job.Changed()
		if l, _ := t.job.Ledger(); l.Lost(t.seat) {
			interrupt(errLost)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// advance takes the run as far as it can go. Some runs need no model for that.
func (t *turn) advance(ctx context.Context, l *ledger.Ledger, h *agent.History) (store.Close, error) {
	job, root, spec := &t.job.Spec, t.seat.Run == ledger.Root, t.spec()
	files := &files{turn: t, head: l.Merges.Head}
	defer files.release()
	delegation := &coordinator.Turn{Job: t.job, Seat: t.seat, Agent: t.item.Worker, Claim: t.claimed, Workspace: files.open}
	proposal, plan := t.journal.Proposal(), t.journal.LastPlan()
	switch kept := t.item.Kept; {
	case t.journal.Damage() != nil:
		return store.Close{}, t.journal.Damage()
	case kept != nil:
		return kept.Close(), nil
	case root && job.Each && plan != nil:
		return store.Close{State: ledger.Done, Answer: coordinator.Counts(l.Counts.Done, l.Counts.Failed)}, nil
	case plan != nil && plan.Escalation != "":
		return delegation.Escalated(ctx, plan)
	case landed(l, proposal):
		return t.conclude(ctx, l, proposal)
	case l.Lost(t.seat):
		return store.Close{}, errLost
	case t.MaxTakeovers > 0 && proposal == nil && t.journal.Takeovers() >= t.MaxTakeovers:
		return store.Close{}, fmt.Errorf("the run lost its process %d times in a row without progress: it may be what crashes them", t.MaxTakeovers)
	}
	if plan == nil && h.Step() == 0 {
		if end, err := t.reuse(ctx, l, files, delegation); err != nil {
			return store.Close{}, err
		} else if end != nil {
			return *end, nil
		}
	}
	if spec.BestOf > 1 && t.item.Attempt == 0 {
		return t.attempts(ctx, delegation)
	}
	if err := t.proceed(); err != nil {
		return store.Close{}, err
	}
	if waiting, err := t.prepareChecks(ctx, l, files); err != nil {
		return store.Close{}, err
	} else if waiting != nil {
		return waiting.Close(), nil
	}
	if root && job.Plan != nil && plan == nil {
		return store.Wait{Plan: job.Plan}.Close(), nil
	}
	var refusal *ledger.Verdict
	if proposal != nil {
		var end store.Close
		var err error
		if end, refusal, err = t.awaitMerge(ctx, files, proposal); refusal == nil || err != nil {
			return end, err
		}
	}

	if err := cmp.Or(t.reopenInbox(l), files.checkout(ctx)); err != nil {
		return store.Close{}, err
	}
	a, waits, err := t.agent(ctx, l, files, delegation)
	if err != nil {
		return store.Close{}, err
	}
	if plan == nil && h.Step() == 0 {
		t.recorder.given = t.given(ctx, a, files)
	}
	switch doc := t.item.Document; {
	case doc.Inline() && len(t.journal.Entries()) == 0:
		if parts, err := t.fillText(ctx, a, files, delegation); err != nil {
			return store.Close{}, err
		} else if parts != nil {
			return store.Wait{Plan: parts}.Close(), nil
		}
		h = t.recorder.replay()
	case doc != nil && !doc.Inline() && t.Grants.MustRead(spec):
		if err := t.requireReadable(ctx, a, files); err != nil {
			return store.Close{}, err
		}
	}
	files.track(a, refusal)
	end, err := t.loop(ctx, a, h, waits, files)
	if end.Limit = cmp.Or(end.Limit, delegation.Limit); err != nil || end.State != ledger.Done {
		return end, err
	}
	end.Model, end.Confidence = t.recorder.model, t.recorder.confidence
	return files.propose(ctx, end)
}

// loop runs the agent until it has an answer, or its pending calls wait for what has yet to arrive.
func (t *turn) loop(ctx context.Context, a *agent.Agent, h *agent.History, waits []wait, files *files) (store.Close, error) {
	var out agent.Outcome
	for {
		for _, w := range waits {
			if waiting, err := w.resolve(ctx, h, out); err != nil {
				return store.Close{}, err
			} else if waiting != nil {
				return waiting.Close(), nil
			}
		}
		var err error
		var final bool
		if out, err = a.Run(ctx, h); err == nil && !out.Pending() {
			if final, err = t.mayAnswer(); !final && err == nil && files.copy != nil {
				err = files.copy.Revert(ctx) // or the next call would save what the checks wrote
			}
		}
		if final || err != nil {
			return store.Close{State: ledger.Done, Answer: out.Answer, Output: out.Output, Limit: out.Limit}, err
		}
	}
}

// proceed is asked before each step.
func (t *turn) proceed() error {
	t.reportHold("")
	l, err := t.job.Ledger()
	used := t.recorder.used()
	switch {
	case err != nil || l.Halt != nil || l.Overspent(used, time.Now()) != nil:
		return errHalted
	case t.taking.Err() != nil:
		return errStopping
	case l.Allows(t.seat.Turn, used):
		return nil
	}
	return t.extendAllowance(used)
}

// closeAfter closes a turn that an error ended. Only the run's own fault fails it. After any
// other, the run pauses and goes on later.
func (t *turn) closeAfter(ctx context.Context, err error, l *ledger.Ledger, limit string) store.Close {
	end, cause := store.Close{State: ledger.Paused}, t.Grants.Redact(err.Error())
	fault := llm.FaultOf(err)
	var endless runaway
	switch down := fault == llm.FaultOutage || fault == llm.FaultUnreachable; {
	case errors.Is(cmp.Or(context.Cause(ctx), err), errLost):
		end = store.Close{State: ledger.Failed, Error: errLost.Error(), Lost: true}
	case errors.As(context.Cause(ctx), &endless):
		end.Halt = endless.halt
	case ctx.Err() != nil || errors.Is(err, errHalted) || errors.Is(err, errStopping):
	case down && t.Shared && t.pauseForOutage(ctx, cause):
		end.Error = cause
	case fault == llm.FaultSetup && t.Shared && !errors.As(err, new(jobFault)) && t.handOver(ctx, err):
		end.Error = cause
	case down || fault == llm.FaultSetup:
		end.Error, end.Halt = cause, &ledger.Halt{Error: cause, Epoch: l.Epoch}
		t.Log.Warn("halting a job", "job", t.job.Spec.ID, "run", t.seat.Run, "error", cause)
	default:
		end = store.Close{State: ledger.Failed, Error: cause, Limit: limit}
	}
	return end
}

// settle gives up the seat, and lets the ledger seat whatever was waiting for this run.
func (t *turn) settle(ctx context.Context, end *store.Close) error {
	outcome := end.Outcome()
	_, err := t.job.Update(ctx, func(l *ledger.Ledger) bool { return l.Settle(t.seat.Turn, outcome) })
	return err
}
