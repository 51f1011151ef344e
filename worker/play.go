package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/usho/usho/coordinator"
	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/internal/engine/grants"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/tools/workspace"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

// maxTakeovers with no progress between them fail a run, which may be what kills its processes.
const maxTakeovers = 5

// errHalted pauses a run for a reason that the ledger has, or will see for itself.
var errHalted = errors.New("the job is halted")

// play works on a claimed run until it ends or parks, and journals how.
func (t *turn) play(writing context.Context) (*store.Close, error) {
	l, err := t.job.Ledger()
	if err != nil {
		return nil, err
	}
	t.writing = writing
	ctx, interrupt := context.WithCancelCause(store.Persist(t.working))
	defer interrupt(nil)
	defer context.AfterFunc(t.job.Live(), func() { interrupt(errHalted) })()
	if left, limited := l.TimeLeft(time.Now()); limited {
		defer time.AfterFunc(left, func() { interrupt(errHalted) }).Stop()
	}

	h, plan := t.replay()
	end, err := t.advance(ctx, l, h, plan)
	if errors.Is(err, store.ErrBehind) || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrNewer) {
		return nil, err
	} else if err != nil && t.broken == nil {
		end = t.stopped(ctx, l, end.Limit, err)
	}
	end.Usage, end.Started = t.usage, t.journal.Records[0].Time
	if err := t.write(writing, store.Record{Close: &end}); err != nil {
		return nil, err
	}
	t.Log.Debug("turn ended", "job", t.job.Spec.ID, "run", t.seat.Run, "state", end.State)
	return &end, nil
}

// advance takes the run as far as it can go. Plan is the one that it last waited for.
func (t *turn) advance(ctx context.Context, l *ledger.Ledger, h *agent.History, plan *store.Plan) (store.Close, error) {
	spec, root := &t.job.Spec, t.seat.Run == ledger.Root
	switch kept := t.item.Kept; {
	case kept != nil:
		return store.Close{State: ledger.Done, Answer: kept.Answer, Output: kept.Output}, nil
	case root && spec.Plan != nil && plan == nil:
		return store.Close{State: ledger.Delegated, Plan: spec.Plan}, nil
	case root && spec.Each:
		return store.Close{State: ledger.Done, Answer: coordinator.Counts(l.Counts.Done, l.Counts.Failed)}, nil
	case t.takeovers() >= maxTakeovers && !spec.Local:
		return store.Close{}, fmt.Errorf("the run lost its process %d times in a row without progress: it may be what crashes them", maxTakeovers)
	}
	for _, ask := range l.Asks {
		if d := ask.Decision; d != nil && ask.Seat.Run == t.seat.Run {
			if err := h.Decide(ctx, ask.ID, d.Approve, d.Reason); err != nil {
				return store.Close{}, err
			}
		}
	}
	open, release := t.workspace()
	defer release()
	delegation := &coordinator.Turn{Job: t.job, Seat: t.seat, Agent: t.item.Worker, Claim: t.journal.Seq(), Workspace: open}
	a, err := t.agent(ctx, l, open)
	if err != nil {
		return store.Close{}, err
	}
	a.Lookup = delegation.Lookup
	for {
		out, err := a.Run(ctx, h)
		end := store.Close{Limit: cmp.Or(out.Limit, delegation.Limit)}
		switch {
		case err != nil:
			return end, err
		case len(out.Asks) > 0:
			end.State, end.Asks = ledger.Asking, out.Asks
			return end, nil
		case len(out.Calls) == 0:
			return t.conclude(ctx, end, out.Answer, open)
		}
		if end.Plan, err = delegation.Delegate(ctx, h, out, plan); end.Plan != nil || err != nil {
			end.State = ledger.Delegated
			return end, err
		}
	}
}

func (t *turn) spec() team.Agent {
	spec, _ := t.job.Spec.Team.Agent(t.item.Worker)
	if t.item.Fold {
		return coordinator.Folder(spec, ledger.Short(t.job.Spec.Task))
	}
	return spec
}

func (t *turn) agent(ctx context.Context, l *ledger.Ledger, open grants.Opener) (*agent.Agent, error) {
	if err := t.proceed(); err != nil {
		return nil, err
	}
	spec := t.spec()
	a, err := t.Kit.Agent(ctx, spec, open)
	if err != nil {
		where := ""
		if !t.job.Spec.Local {
			where = fmt.Sprintf(" on the pool %q", t.seat.Pool)
		}
		return nil, &llm.Error{Fault: llm.FaultSetup, Message: fmt.Sprintf("%s can't run%s: %v", t.item.Worker, where, err)}
	}
	a.Tools = append(a.Tools, coordinator.Tools(t.job.Spec.Team, spec, t.item.Task, t.Kit.Describe)...)
	a.Steps, a.Subtask = l.Limits.Steps, t.seat.Run != ledger.Root
	a.Allow, a.Proceed, a.OnEvent = t.allow, t.proceed, t.broadcast
	return a, nil
}

// workspace opens the job's workspace only if the run turns out to need it.
func (t *turn) workspace() (open grants.Opener, release func()) {
	ws, done := t.Workspace, func() {}
	return func(ctx context.Context) (_ *workspace.Workspace, err error) {
		if ws == nil {
			done()
			ws, done, err = t.replicas.open(ctx, t.job)
		}
		return ws, err
	}, func() { done() }
}

func (t *turn) allow(tl tool.Tool, call llm.Call, again bool) bool {
	l, _ := t.job.Ledger()
	if l.Denied(call.ID) { // since this turn began; the run parks, and its next turn reads why
		return false
	}
	if spec := &t.job.Spec; t.Yes && (spec.Yes || spec.Local) {
		return true
	}
	return !again && (slices.Contains(l.Always, tl.Name) || t.Kit.Allows(tl, call))
}

// proceed is asked before each step.
func (t *turn) proceed() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	l, err := t.job.Ledger()
	switch {
	case err != nil || l.Halt != nil || l.Overspent(t.usage, time.Now()) != nil:
		return errHalted
	case t.taking.Err() != nil:
		return errStopping
	}
	return nil
}

// conclude gives an answer its final form.
func (t *turn) conclude(ctx context.Context, end store.Close, answer string, open grants.Opener) (store.Close, error) {
	end.State, end.Answer = ledger.Done, answer
	spec := t.spec()
	if len(spec.Output) > 0 {
		end.Output = json.RawMessage(answer)
	}
	if !spec.Findings {
		return end, nil
	}
	ws, err := open(ctx)
	if err != nil {
		return end, err
	}
	end.Output, end.Answer, err = checks.Check(ctx, ws, []byte(answer))
	if t.seat.Run != ledger.Root {
		end.Answer = string(end.Output)
	}
	return end, err
}

// stopped closes a turn that an error ended. Only the run's own fault fails it.
func (t *turn) stopped(ctx context.Context, l *ledger.Ledger, limit string, err error) store.Close {
	end, cause := store.Close{State: ledger.Paused}, t.Kit.Redact(err.Error())
	switch fault := llm.FaultOf(err); {
	case ctx.Err() != nil || errors.Is(err, errHalted) || errors.Is(err, errStopping):
	case (fault == llm.FaultOutage || fault == llm.FaultUnreachable) && t.standAside(ctx, cause):
		end.Error = cause
	case fault == llm.FaultOutage || fault == llm.FaultUnreachable || fault == llm.FaultSetup:
		end.Error, end.Halt = cause, &ledger.Halt{Error: cause, Epoch: l.Epoch}
		t.Log.Warn("halting a job", "job", t.job.Spec.ID, "run", t.seat.Run, "error", cause)
	default:
		end = store.Close{State: ledger.Failed, Error: cause, Limit: limit}
	}
	return end
}
