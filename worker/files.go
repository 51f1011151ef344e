package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/engine/trees"
	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/internal/tools/workspace"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

const (
	maxTitle = 72   // characters of a task that make a commit's first line
	maxPatch = 4000 // bytes of a conflicting change that its model is shown again
)

// files are what a turn works on. In most jobs they are the job's workspace. In a job that
// isolates they are a commit's: a copy of the run's own if it can change them, or else a shared one.
type files struct {
	*turn
	head string // the job's commit when the turn began, or "" if it does not isolate

	ws       *workspace.Workspace
	copy     *trees.Copy
	trees    *trees.Repo
	releases []func()
}

func (f *files) release() {
	for _, release := range slices.Backward(f.releases) {
		release()
	}
}

func (f *files) repo(ctx context.Context) (_ *trees.Repo, err error) {
	if f.trees == nil {
		var release func()
		f.trees, release, err = f.Trees(ctx, f.job)
		f.releases = append(f.releases, release)
	}
	return f.trees, err
}

// open opens the files only if the run turns out to need them.
func (f *files) open(ctx context.Context) (_ *workspace.Workspace, err error) {
	var release func()
	switch {
	case f.ws != nil:
	case f.head == "":
		f.ws, release, err = f.Workspace(ctx, f.job)
	default:
		if _, err = f.repo(ctx); err == nil {
			f.ws, release, err = f.trees.Shared(ctx, f.head)
		}
	}
	if release != nil {
		f.releases = append(f.releases, release)
	}
	return f.ws, err
}

// checkout makes the run's own copy, if it needs one, as its journal last had it.
func (f *files) checkout(ctx context.Context) error {
	spec := f.spec()
	if f.head == "" || !spec.Isolate && !slices.Contains(spec.Tools, "run_command") && len(checks.Commands(spec, rowOf(f.item), "")) == 0 {
		return nil
	}
	v := trees.Version(*cmp.Or(f.journal.Files(), f.item.Files, &store.Version{Base: f.head}))
	if f.journal.Files() == nil && f.journal.LastPlan() != nil {
		v = trees.Version{Base: f.head}
	}
	c, err := f.newCopy(ctx, v, spec)
	if err != nil {
		return fmt.Errorf("its copy of the files could not be made: %w", err)
	}
	f.copy, f.ws, f.releases = c, c.Workspace, append(f.releases, c.Release)
	if spec.Isolate {
		f.recorder.setFiles(v)
	}
	return nil
}

// newCopy checks a version out, prepared by an agent's setup. If that fails, the error is an [*agent.Objection].
func (f *files) newCopy(ctx context.Context, v trees.Version, a team.Agent) (*trees.Copy, error) {
	runner, err := f.Grants.Runner(a)
	if err != nil {
		return nil, f.lacks(err)
	}
	repo, err := f.repo(ctx)
	if err != nil {
		return nil, err
	}
	setup := trees.Setup{Key: setupKey(a)}
	if len(a.Setup) > 0 {
		setup.Run = func(ctx context.Context, ws *workspace.Workspace) error { return runner.Run(ctx, ws, checks.Setup(a)) }
	}
	return repo.Checkout(ctx, v, setup)
}

func setupKey(a team.Agent) string { return strings.Join(a.Setup, "\x00") }

// track has an agent's calls saved as versions of its copy, and what its checks write undone. If
// the merge queue has refused its change, that is the first objection that it hears.
func (f *files) track(a *agent.Agent, refusal *ledger.Verdict) {
	if f.copy == nil {
		return
	}
	for i, t := range a.Tools {
		if t.Run != nil && t.Effect != tool.Read {
			a.Tools[i].Run = func(ctx context.Context, args json.RawMessage) (string, error) {
				result, err := t.Run(ctx, args)
				note, lost := f.save(ctx)
				return result + note, errors.Join(err, lost)
			}
		}
	}
	all := a.Checks
	a.Checks = []agent.Check{func(ctx context.Context, answer *agent.Answer) error {
		if v := refusal; v != nil {
			refusal = nil
			return f.rebase(ctx, v)
		}
		for _, check := range all {
			if err := check(ctx, answer); err != nil {
				return cmp.Or(f.copy.Revert(ctx), err)
			}
		}
		return nil
	}}
}

// save keeps what a call did to the copy, if the agent isolates. Any other agent's changes are undone.
func (f *files) save(ctx context.Context) (note string, err error) {
	if !f.spec().Isolate {
		changed, err := f.copy.Discard(ctx)
		if changed {
			note = "\n[The call's changes to files were discarded: only a worker that isolates can change them.]"
		}
		return note, err
	}
	changed, err := f.copy.Save(ctx)
	if changed {
		f.recorder.setFiles(f.copy.Version)
	}
	return "", err
}

// propose parks a run that is done in the merge queue, if it has a change.
func (f *files) propose(ctx context.Context, done store.Close) (store.Close, error) {
	if f.copy == nil || f.copy.Version.Change == "" {
		return done, nil
	}
	title, _, _ := strings.Cut(strings.TrimSpace(f.item.Task), "\n")
	commit, err := f.trees.Propose(ctx, f.copy.Version, trees.Description{
		Title: text.Shorten(strings.TrimSpace(title), maxTitle), Answer: done.Answer, Run: f.seat.Run, Plan: f.seat.Plan,
	})
	done.State, done.Change = ledger.Merging, &ledger.Change{Commit: commit, Agent: f.item.Worker}
	return done, err
}

// rebase moves a refused change onto the job's files as they are now, and returns the objection that says so.
func (f *files) rebase(ctx context.Context, refusal *ledger.Verdict) error {
	l, _ := f.job.Ledger()
	moved, conflict, err := f.trees.Rebase(ctx, f.copy.Version, l.Merges.Head)
	if err != nil {
		return err
	}
	if err := f.copy.MoveTo(ctx, moved); err != nil {
		return err
	}
	f.recorder.setFiles(moved)
	var reasons []string
	if refusal.Result != "" {
		output, err := f.job.Result(ctx, refusal.Result)
		if err != nil {
			return err
		}
		reasons = append(reasons, "the change passes in your copy, but not in a clean one with the others' changes, which your copy now has too. "+output)
	}
	if len(conflict.Paths) > 0 {
		patch := f.Grants.Redact(conflict.Patch)
		if len(patch) > maxPatch {
			patch = patch[:text.Boundary(patch, maxPatch)] + "\n[…]"
		}
		reasons = append(reasons, fmt.Sprintf("the change conflicts with one that landed first, in %s. Your copy now has the other's version there, "+
			"and the rest of your change. Read it, and make this part of your change again:\n%s", trees.List(conflict.Paths), patch))
	}
	return &agent.Objection{Reason: cmp.Or(strings.Join(reasons, "\n\nAlso, "), "the change conflicted with another. Your copy now has both: look it over.")}
}
