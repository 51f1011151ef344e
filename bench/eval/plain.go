package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
	"github.com/usho/usho/pkg/tool/basic"
)

// plain is the loop that one would write in an hour: one agent with every tool and native calls.
type plain struct{ model llm.Model }

func (p plain) calls(ctx context.Context, task string, tools []tool.Tool) ([]llm.Call, error) {
	reply, err := p.model.Generate(ctx, plainRequest(task, tools))
	return reply.Message.Calls, err
}

func (p plain) answer(ctx context.Context, task string, t *team.Team) (string, error) {
	var names []string
	for _, worker := range t.Workers {
		names = append(names, worker.Tools...)
	}
	tools := slices.DeleteFunc(append([]tool.Tool{basic.Calculator()}, t.Funcs...), func(t tool.Tool) bool {
		return !slices.Contains(names, t.Name)
	})
	req := plainRequest(task, tools)
	for range steps {
		reply, err := p.model.Generate(ctx, req)
		if err != nil || len(reply.Message.Calls) == 0 {
			return reply.Message.Text, err
		}
		req.Messages = append(req.Messages, reply.Message)
		for _, call := range reply.Message.Calls {
			text, err := plainCall(ctx, tools, call)
			if err != nil {
				text = "error: " + err.Error()
			}
			req.Messages = append(req.Messages, llm.Message{Role: llm.RoleTool, CallID: call.ID, Tool: call.Name, Text: text})
		}
	}
	return "", errors.New("no answer within the step limit")
}

func plainRequest(task string, tools []tool.Tool) llm.Request {
	req := llm.Request{
		System:   instructions + "\nAnswer in the language of the task.", // as usho's agents are told
		Messages: []llm.Message{{Role: llm.RoleUser, Text: task}},
		Settings: settings,
	}
	for _, t := range tools {
		req.Tools = append(req.Tools, llm.Tool{Name: t.Name, Description: t.Description, Parameters: t.Parameters})
	}
	return req
}

func plainCall(ctx context.Context, tools []tool.Tool, call llm.Call) (string, error) {
	for _, t := range tools {
		if t.Name == call.Name {
			return t.Run(ctx, call.Arguments)
		}
	}
	return "", fmt.Errorf("there is no tool named %q", call.Name)
}
