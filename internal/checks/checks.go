// Package checks has the one list of what an agent's answer can be held to. The engine asks what
// an agent's checks need, and knows none of them by name.
package checks

import (
	"context"
	"encoding/json"

	"github.com/usho/usho/internal/documents"
	"github.com/usho/usho/internal/files/workspace"
	"github.com/usho/usho/internal/rows"
	"github.com/usho/usho/internal/schema/labels"
	"github.com/usho/usho/pkg/team"
)

// Answer is what a run proposes to end with.
type Answer struct {
	Text string
	// Output is the answer as JSON, if the agent has a schema.
	Output json.RawMessage
}

// Check judges an answer, and may rewrite it. It returns nil to let the answer pass, and an
// [*Objection] to send it back. Any other error stops the run.
type Check func(ctx context.Context, answer *Answer) error

// Objection is why a check refused an answer.
type Objection struct {
	Reason string
	// Once makes it a reminder. It is sent only if no answer has been refused yet and the run can
	// afford another, and otherwise the answer passes.
	Once bool
	// Instead, if not nil, is the answer that stands once the run can give no other.
	Instead *Answer
}

func (o *Objection) Error() string { return o.Reason }

// Run is what a check may know of the run whose answer it judges.
type Run struct {
	// Subtask says that another agent, and not a person, will read the answer.
	Subtask   bool
	Workspace func(context.Context) (*workspace.Workspace, error)
	Row       rows.Row // that its task was made from
	// Private, if the run has its own copy in a job that isolates, runs its commands there, against the files as they were.
	Private  func(ctx context.Context, answer string) error
	Executor Executor
	Library  *documents.Library
	// Unanswered lists the files whose subtasks have failed.
	Unanswered func(context.Context) ([]documents.Unread, error)
}

// Needs is what an agent's checks ask of the engine.
type Needs struct {
	// Schema is the form that the answer must have, or nil.
	Schema json.RawMessage
	// Any says that the answer is held to more than its form, and Programs that this runs code on the agent's files.
	Any, Programs bool
	// Sources says that the answer must quote the files. So the agent is told their names, and
	// whoever reads or summarises them for it must keep the quotes.
	Sources bool
}

// kind is one sort of check. Its setting is a field of the agent.
type kind struct {
	has   func(team.Agent) bool
	check func(team.Agent, Run) Check
	needs Needs
	// set turns the check on or off, if it gives the answer its schema.
	set func(a *team.Agent, on bool)
}

// kinds are in the order in which they judge.
var kinds = []kind{{
	has: func(a team.Agent) bool { return a.Findings }, set: func(a *team.Agent, on bool) { a.Findings = on },
	check: findings, needs: Needs{Schema: findingsSchema},
}, {
	has: func(a team.Agent) bool { return a.Cite }, set: func(a *team.Agent, on bool) { a.Cite = on },
	check: cite, needs: Needs{Schema: citeSchema, Sources: true},
}, {
	has:   func(a team.Agent) bool { return len(a.Check)+len(a.CheckFuncs) > 0 },
	check: programs, needs: Needs{Programs: true},
}}

// Races reports whether the first of an agent's attempts to pass wins. Otherwise they vote.
func Races(a team.Agent) bool {
	return Of(a).Programs || a.Judge != "" && (a.Isolate || !labels.Any(Of(a).Schema))
}

// Of returns what an agent's checks need.
func Of(a team.Agent) Needs {
	n := Needs{Schema: a.Output}
	for _, k := range kinds {
		if k.has(a) {
			n.Any, n.Programs, n.Sources = true, n.Programs || k.needs.Programs, n.Sources || k.needs.Sources
			if k.needs.Schema != nil {
				n.Schema = k.needs.Schema
			}
		}
	}
	return n
}

// For returns the checks that an agent's answer must pass once it matches its schema.
func For(a team.Agent, run Run) (checks []Check) {
	for _, k := range kinds {
		if k.has(a) {
			checks = append(checks, k.check(a, run))
		}
	}
	return checks
}

// WithSchema returns the agent with another schema, and without the checks that rest on its old one.
func WithSchema(a team.Agent, schema json.RawMessage) team.Agent {
	for _, k := range kinds {
		if k.set != nil {
			k.set(&a, false)
		}
	}
	a.Output = schema
	return a
}

// Inherit gives the reader of one part of a text those of its parent's checks that hold for a part.
func Inherit(reader, parent team.Agent) team.Agent {
	for _, k := range kinds {
		if k.needs.Sources {
			k.set(&reader, k.has(parent))
		}
	}
	reader.Tries = parent.Tries
	return reader
}
