// Package mcpserver offers a team as MCP tools, so that another agent can hand work to it.
package mcpserver

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/version"
	"github.com/usho/usho/pkg/team"
)

// Serve speaks MCP on stdin and stdout until the client leaves or ctx ends. Each job is the
// template with a task, and is served here: one that is unfinished then can be resumed.
func Serve(ctx context.Context, c *usho.Client, template usho.Request) error {
	return serve(ctx, c, template, &mcp.StdioTransport{})
}

type server struct {
	client   *usho.Client
	template usho.Request
	life     context.Context // of the jobs, which outlast the calls that start them
	jobs     sync.WaitGroup
}

func serve(ctx context.Context, c *usho.Client, template usho.Request, transport mcp.Transport) (err error) {
	if template.Team == nil {
		if template.Team, err = team.Load("default"); err != nil {
			return err
		}
	}
	life, stop := context.WithCancel(ctx)
	s := &server{client: c, template: template, life: life}
	defer s.jobs.Wait()
	defer stop()

	m := mcp.NewServer(&mcp.Implementation{Name: "usho", Version: version.String()}, nil)
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true}
	mcp.AddTool(m, &mcp.Tool{Name: "start_job", Description: describe(template.Team)}, s.start)
	mcp.AddTool(m, &mcp.Tool{Name: "wait_job", Annotations: reads,
		Description: "Wait for a job's answer. If time runs out first, the job goes on: call this again."}, s.wait)
	mcp.AddTool(m, &mcp.Tool{Name: "get_job", Annotations: reads,
		Description: "Get a job's status and answer at once, with a page of its subtasks' results."}, s.get)
	mcp.AddTool(m, &mcp.Tool{Name: "cancel_job", Annotations: &mcp.ToolAnnotations{IdempotentHint: true},
		Description: "Stop a job. Its finished steps are kept."}, s.cancel)
	if err = m.Run(ctx, transport); ctx.Err() == nil {
		return err
	}
	return nil
}

func describe(t *team.Team) string {
	text := "Hand a long or wide task to a team of agents, which works in the background and can split it " +
		"over many files or rows. Returns the job's id at once: pass it to wait_job."
	for _, name := range t.Names()[1:] {
		text += "\nWorker " + name + ": " + t.Workers[name].Description
	}
	return text
}
