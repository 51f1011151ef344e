package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/usho/usho/coordinator"
	"github.com/usho/usho/internal/engine/grants"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

// agent makes the run's agent from what this process grants, with what its calls can wait for.
func (t *turn) agent(ctx context.Context, l *ledger.Ledger, files *files, delegation *coordinator.Turn) (*agent.Agent, []wait, error) {
	spec, job := t.spec(), &t.job.Spec
	run := grants.Run{
		Team: job.TeamName, Task: t.item.Task, Row: rowOf(t.item), JobStart: job.Created, Subtask: t.seat.Run != ledger.Root,
		Workspace: files.open, Private: files.copy != nil, NoFiles: t.Shared && !job.Snapshot && job.Base == "",
	}
	if doc := t.item.Document; doc != nil {
		run.File = doc.Path
	}
	a, err := t.Grants.Agent(ctx, spec, run)
	if err != nil {
		return nil, nil, t.lacks(err)
	}
	if l.Limits.Cost > 0 {
		if err := t.checkPrices(ctx, spec.Model); err != nil {
			return nil, nil, jobFault{t.lacks(err)}
		}
	}
	err = t.Grants.Brief(ctx, a, spec, run)
	t.briefOnChecks(a)
	if err := cmp.Or(err, t.vary(ctx, a)); err != nil {
		return nil, nil, err
	}
	delegate := delegation.Tools(spec, t.item.Task, t.Grants.Describe)
	waits := []wait{
		givingUp{slices.DeleteFunc(slices.Clone(a.Tools), func(t tool.Tool) bool { return !grants.IsGiveUp(t) })},
		decisions{job: t.job, run: t.seat.Run, tools: a.Tools},
		subtasks{turn: delegation, last: t.journal.LastPlan(), tools: delegate},
	}
	if a.Tools = slices.Concat(a.Tools, delegate); len(a.Checks) > 0 {
		a.Checks = slices.Insert(a.Checks, 0, t.recorder.flush)
	}
	a.Steps, a.Lookup, a.Inbox = l.Limits.Steps, delegation.Lookup, t.inbox
	a.Allow, a.Proceed, a.OnEvent = t.allow, t.proceed, t.onEvent
	return a, waits, nil
}

// lacks is the error for something that this process can't supply. It halts the job, and fails no run.
func (t *turn) lacks(err error) error {
	who := t.item.Worker + " can't run"
	if t.Shared {
		who += fmt.Sprintf(" on the pool %q", t.seat.Pool)
	}
	return &llm.Error{Fault: llm.FaultSetup, Message: who + ": " + err.Error()}
}

func (t *turn) spec() team.Agent {
	spec, _ := t.job.Spec.Team.Agent(t.item.Worker)
	if t.item.Escalated { // the stronger model's one answer stands, however sure
		spec.Model, spec.Escalate, spec.BestOf, spec.MinConfidence = team.Models{spec.Escalate}, "", 0, 0
	}
	switch doc := t.item.Document; {
	case t.item.Fold:
		return coordinator.Folder(spec, ledger.Short(t.job.Spec.Task))
	case doc != nil && doc.Part:
		return coordinator.PartReader(spec)
	case doc.Inline() && t.Grants.OnlyReads(spec):
		spec.Tools = nil // it has the text, so one call will do
	}
	return spec
}

// allow reports whether a call may go ahead without a person.
func (t *turn) allow(tl tool.Tool, call llm.Call, again bool) bool {
	l, _ := t.job.Ledger()
	if l.Denied(call.ID) { // a denial that has yet to be journalled
		return false
	}
	return t.Yes(t.job) || !again && (slices.Contains(l.Always, tl.Name) || t.Grants.Allows(tl, call))
}
