package runners

import (
	"slices"

	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/internal/engine/checkout"
	"github.com/usho/usho/internal/engine/grants"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/runners/coach"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/team"
)

// coached returns the agent's model, with a coach if the run has a part in a change to code, or in a survey of documents.
func (l *loop) coached() llm.Model {
	r, a := l.run, l.agent
	if checks.Of(r.Agent).Sources {
		a.Model = coach.Citing{Model: a.Model}
	}
	run := coach.Run{Model: a.Model, Workspace: r.Files.Open, Tests: r.Tests}
	edits := func(a team.Agent) bool {
		return a.Isolate && slices.Contains(a.Tools, "read_file") && slices.Contains(a.Tools, "edit_file") && r.Grants.Reach("edit_file") == grants.EditsFiles
	}
	private, _ := r.Files.(*checkout.Private)
	developer := slices.IndexFunc(r.Agent.Workers, func(name string) bool { return edits(r.Job.Spec.Team.Workers[name]) })
	reader := slices.IndexFunc(r.Agent.Workers, func(name string) bool { return checks.Of(r.Job.Spec.Team.Workers[name]).Sources })
	if m, ok := l.surveyed(run); ok {
		return m
	}
	switch merges := r.Ledger().Merges; {
	case a.Settings.Calls == llm.CallsNative:
	case r.Item.Kind == ledger.Review && r.Item.FollowUp != nil:
		return coach.Judge{Run: run}
	case r.Root() && len(a.FirstCalls) > 0 && reader >= 0:
		return coach.Survey{Run: run, Reader: r.Agent.Workers[reader], Readings: l.readings}
	case len(a.Output) > 0: // a coach's answers are plain text
	case private != nil && edits(r.Agent):
		return coach.Developer{Run: run, Fixes: r.Item.Fixes, Changed: func() bool { return private.Version().Change != "" }}
	case developer >= 0 && merges.StillRed+merges.RedAtStart > 0:
		return coach.Lead{Run: run, Developer: r.Agent.Workers[developer], Idle: merges.Landed == 0}
	}
	return a.Model
}

// recall passes on what a coach has found to the run's subtasks, its judge and its check.
func (l *loop) recall() {
	l.run.Gate.Listed(coach.Lists(l.run.History.Messages()))
	item := &l.run.Item
	coached, fixes := coach.Recall(l.run.Journal.Entries())
	if item.Guided = item.Guided || coached; len(item.Fixes) == 0 {
		item.Fixes = fixes
	}
}
