// Package gate stands between a runner's answer and the end of its run. It gets leave to run the
// checks, holds each answer to them, and takes a change through the merge queue.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/usho/usho/internal/caller"
	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/internal/documents"
	"github.com/usho/usho/internal/engine/checkout"
	"github.com/usho/usho/internal/engine/grants"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/engine/table"
	"github.com/usho/usho/internal/files/trees"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/team"
)

// Policy is what one process lets checks do.
type Policy struct {
	// Lines of check and setup may run here, as may those that the grants have.
	Lines []string
	// Yes reports whether all of a job's calls are approved in advance.
	Yes func(*store.Job) bool
	// Serves reports whether the process does a pool's work, and so has the programs of its agents' checks.
	Serves func(pool string) bool

	locks sync.Map // see [Gate.lock]
}

// Recorder writes to a run's journal. It may hold an answer or a verdict back, to share a write with what follows.
type Recorder interface {
	agent.Journal
	Flush() error
}

// Gate is one turn's.
type Gate struct {
	*store.Turn
	*Policy
	Agent    team.Agent
	Grants   *grants.Grants
	Checkout *checkout.Job
	Files    checkout.Files
	History  *agent.History
	Recorder Recorder

	refusal *ledger.Verdict // of the merge queue, which the runner has yet to hear
	proof   store.Proof     // of the latest answer
	listed  bool            // see [Gate.Listed]
}

// defaultTries is how many answers may be refused before the run fails.
const defaultTries = 3

// Judge takes an answer through the gate's stages, which may rewrite it, or park the run. If one
// objects, refuse tells the runner, until the run has had too many objections and fails.
func (g *Gate) Judge(ctx context.Context, r *store.Result, refuse func(context.Context, error) error) (parked *store.Close, passed bool, err error) {
	for _, stage := range []func(context.Context, *store.Result) (*store.Close, error){g.rebase, g.protect, g.keepKeys, g.check, g.review, g.hold} {
		parked, err := stage(ctx, r)
		if objection, ok := errors.AsType[*checks.Objection](err); ok {
			if passed, err = g.object(ctx, r, objection, refuse); !passed {
				return nil, false, err
			}
		} else if err != nil {
			return nil, false, err
		} else if parked != nil {
			parked.Result, parked.Proof = *r, &g.proof
			return parked, false, nil
		}
	}
	return nil, true, nil
}

// object reports whether an answer passes all the same, as it may after a reminder, or with another in its place.
func (g *Gate) object(ctx context.Context, r *store.Result, objection *checks.Objection, refuse func(context.Context, error) error) (passed bool, err error) {
	try, tries := g.History.Refusals()+1, cmp.Or(g.Agent.Tries, defaultTries)
	if objection.Once && try > 1 {
		return true, nil
	} else if try >= tries {
		err = fmt.Errorf("try %d of %d was refused: %w", try, tries, objection)
	} else if err = refuse(ctx, objection); !errors.Is(err, agent.ErrSpent) {
		return false, err
	}
	if instead := objection.Instead; instead != nil {
		r.Answer, r.Output = instead.Text, instead.Output
	} else if !objection.Once {
		return false, err
	}
	return true, nil
}

// Passes reports whether the checks let an older job's answer stand. Its judge has passed it already.
func (g *Gate) Passes(ctx context.Context, r store.Result) (bool, error) {
	_, err := g.check(ctx, &r)
	if objection, ok := errors.AsType[*checks.Objection](err); ok {
		return objection.Once, nil
	}
	return err == nil, err
}

// check journals its verdict, with what the checks cost. It returns a reminder only if no check objects.
func (g *Gate) check(ctx context.Context, r *store.Result) (*store.Close, error) {
	if c := g.Journal.Proven(); c != nil {
		*r, g.proof = c.Result, *c.Proof
		return nil, nil
	} else if g.proof = (store.Proof{}); !checks.Of(g.Agent).Any {
		return nil, nil
	}
	executor, err := g.executor(g.Agent)
	if err = cmp.Or(err, g.Recorder.Flush()); err != nil { // checks may take long
		return nil, err
	}
	executor.Warnings = new(strings.Builder)
	run := checks.Run{Subtask: !g.Root(), Workspace: g.Files.Open, Row: g.Item.Row(), Executor: executor, Library: g.Grants.Library(), Unanswered: g.unanswered}
	if private, ok := g.Files.(*checkout.Private); ok {
		run.Private = func(ctx context.Context, answer string) error { return g.checkCopy(ctx, private, executor, answer) }
	}
	var objection error
	metered, answer := caller.Meter(ctx), checks.Answer{Text: r.Answer, Output: r.Output}
	for _, check := range checks.For(g.Agent, run) {
		err = check(metered, &answer)
		if o, ok := errors.AsType[*checks.Objection](err); ok {
			if objection, err = o, nil; !o.Once {
				break
			}
		} else if err != nil {
			break
		}
	}
	verdict := agent.Entry{Kind: agent.KindVerdict, Failed: objection != nil || err != nil, Text: executor.Warnings.String(), Usage: caller.Used(metered)}
	r.Answer, r.Output = answer.Text, answer.Output
	if objection != nil {
		err = cmp.Or(err, g.Files.Revert(ctx))
	}
	return nil, cmp.Or(g.Recorder.Append(ctx, verdict), err, objection)
}

func (g *Gate) unanswered(ctx context.Context) (all []documents.Unread, _ error) {
	for row, err := range table.Below(ctx, g.Job, g.Seat.Run, 0) {
		if err != nil {
			return nil, err
		} else if r := row.Result(); row.Document != nil && r.Wanting() {
			all = append(all, documents.Unread{File: row.Document.Path, Cause: "its subtask " + row.Run + " failed"})
		}
	}
	return all, nil
}

func (g *Gate) repo(ctx context.Context) (*trees.Repo, error) { return g.Checkout.Repo(ctx, g.Job) }
