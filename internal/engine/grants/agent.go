package grants

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/internal/documents"
	"github.com/usho/usho/internal/external"
	"github.com/usho/usho/internal/files/workspace"
	"github.com/usho/usho/internal/tools/code"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

// Opener opens a job's workspace.
type Opener func(context.Context) (*workspace.Workspace, error)

// Run is what an agent's tools may know of the run that they serve.
type Run struct {
	Team     string // the name of the job's
	Task     string
	File     string // that it is about, if any
	JobStart time.Time
	// Subtask says that another agent, and not a person, will read the answer.
	Subtask   bool
	Workspace Opener
	Embedder  documents.Embedder // may be nil
	// NoFiles says that the job was submitted without a directory, and Private that the workspace is the run's own copy.
	NoFiles, Private bool
}

// Agent makes an agent as a job describes it. The error names what this process can't supply.
func (g *Grants) Agent(ctx context.Context, spec team.Agent, run Run) (*agent.Agent, error) {
	model, err := g.Model(spec.Model)
	if err != nil {
		return nil, err
	}
	a := &agent.Agent{
		Instructions: spec.Instructions, Model: model, Settings: spec.Settings, Subtask: run.Subtask, Output: checks.Of(spec).Schema,
		FirstCalls: g.firstSearch(spec, run), FirstAdvice: checks.QuoteAdvice,
	}
	a.Tools, err = g.grant(ctx, spec.Tools, run)
	return a, err
}

// TellsDate reports whether [Grants.Brief] gives an agent the date.
func (g *Grants) TellsDate(spec team.Agent) bool {
	return slices.ContainsFunc(spec.Tools, g.isCodeTool)
}

// Brief tells an agent that has code tools about its surroundings.
func (g *Grants) Brief(ctx context.Context, a *agent.Agent, spec team.Agent, run Run) error {
	if !g.TellsDate(spec) {
		return nil
	}
	info, err := a.Model.Info(ctx)
	if err != nil {
		return err
	}
	ws, err := run.Workspace(ctx)
	if err != nil {
		return err
	}
	b := code.Briefing{Date: run.JobStart, Task: run.Task, Window: info.Context, Commands: slices.Contains(spec.Tools, "run_command"), Sandbox: g.team.Sandbox}
	a.Instructions = strings.TrimSpace(a.Instructions) + "\n\n" + g.Redact(b.Text(ctx, ws))
	return nil
}

// Reach is what a tool can do to the files of a workspace.
type Reach int

// The reaches, from the least.
const (
	ReadsFiles  Reach = iota // or has nothing to do with them
	TeamProgram              // the team's own command, which is told where they are
	RunsCommand              // whatever the model asks for
	EditsFiles               // those that the call names, and nothing else, so it may be made again
)

// Reach says what the tool of a name can do to the files.
func (g *Grants) Reach(name string) Reach {
	switch command, own := g.team.Tools[name]; {
	case own && command.Effect != tool.Read:
		return TeamProgram
	case !g.isCodeTool(name) || only(codeTools(), name)[0].Effect == tool.Read:
		return ReadsFiles
	case name == "run_command":
		return RunsCommand
	}
	return EditsFiles
}

// MayWrite reports whether an agent can change the files of its workspace.
func (g *Grants) MayWrite(spec team.Agent) bool {
	return spec.Runner != "" || slices.ContainsFunc(spec.Tools, func(name string) bool { return g.Reach(name) != ReadsFiles })
}

func (g *Grants) isCodeTool(name string) bool {
	_, own := g.tools[name]
	return !own && g.servers[name] == nil && only(codeTools(), name) != nil
}

// Executor returns what runs some agents' checks and setup. The error names what this process can't supply.
func (g *Grants) Executor(agents ...team.Agent) (r checks.Executor, err error) {
	r = checks.Executor{Funcs: g.team.CheckFuncs, Redact: g.Redact}
	for _, a := range agents {
		for _, name := range a.CheckFuncs {
			if r.Funcs[name] == nil {
				return r, fmt.Errorf("the check %q is not among the CheckFuncs of this process's team", name)
			}
		}
		if len(a.Check)+len(a.Setup) > 0 {
			r.Sandbox, err = g.Sandbox()
		}
	}
	return r, err
}

// Sandbox returns the team's, with its variables expanded and its paths absolute.
func (g *Grants) Sandbox() (sb team.Sandbox, err error) {
	sb = g.team.Sandbox
	if sb.Env, err = g.env.ExpandSettings(sb.Env); err != nil {
		return sb, fmt.Errorf("sandbox.env: %w", err)
	}
	sb.Read = slices.Clone(sb.Read)
	for i, path := range sb.Read {
		path, err = team.Path(g.team.Dir, path)
		if _, missing := os.Stat(path); err != nil || missing != nil {
			return sb, fmt.Errorf("sandbox.read: %w", cmp.Or(err, missing))
		}
		sb.Read[i] = path
	}
	return sb, nil
}

// Runner finds a runner's program. The error names what this process can't supply.
func (g *Grants) Runner(name string) (*external.Program, error) {
	sb, err := g.Sandbox()
	if err != nil {
		return nil, err
	}
	return external.Find(name, g.team, sb, g.env)
}

// HasLine reports whether this process's own team has a line of check or setup.
func (g *Grants) HasLine(line string) bool {
	return slices.ContainsFunc(g.team.Names(), func(name string) bool {
		a, _ := g.team.Agent(name)
		return slices.Contains(a.Check, line) || slices.Contains(a.Setup, line)
	})
}

// AllowsLine reports whether a rule covers such a line, whatever the values of the columns are.
func (g *Grants) AllowsLine(line string, columns []string) bool {
	return g.Allows(CommandTool(), CommandCall(checks.Sample(line, columns)))
}

// CommandTool is run_command, as far as its rules go.
func CommandTool() tool.Tool { return only(codeTools(), "run_command")[0] }

// CommandCall is the call of run_command that would run a line.
func CommandCall(line string) llm.Call {
	arguments, _ := json.Marshal(map[string]string{"command": line}) // strings always marshal
	return llm.Call{Name: "run_command", Arguments: arguments}
}

// giveUp has no Run, since it is the worker that ends the run.
func giveUp() tool.Tool {
	return tool.Tool{
		Name: "give_up", Description: "End the task as failed, if it can't be done. Say why.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"reason":{"type":"string"}},"required":["reason"]}`),
	}
}

// IsGiveUp reports whether a tool is the built-in give_up, and not a team's own of that name.
func IsGiveUp(t tool.Tool) bool {
	return t.Run == nil && t.Name == "give_up" && t.Description == giveUp().Description
}
