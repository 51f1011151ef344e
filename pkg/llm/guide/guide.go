// Package guide gets tool calls from a model that has none of its own, or is poor at them.
package guide

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/salvage"
)

// Wrap returns m with guided calls, where [llm.Settings].Calls asks for them.
func Wrap(m llm.Model) llm.Model { return model{m} }

type model struct{ llm.Model }

func (m model) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if len(req.Tools) == 0 || req.Settings.Calls == llm.CallsNative {
		return m.Model.Generate(ctx, req)
	}
	info, err := m.Info(ctx)
	if err != nil {
		return llm.Reply{}, err
	}
	if req.Settings.Calls != llm.CallsGuided && info.Tools && !info.Small {
		return m.Model.Generate(ctx, req)
	}
	ask := req
	ask.Tools, ask.Messages = nil, nil
	if req.CanCall() {
		ask.Output = nil
		ask.System += "\nTools:\n"
		for _, t := range slices.DeleteFunc(slices.Clone(req.Tools), func(t llm.Tool) bool { return t.ShownIn == llm.CallsNative }) {
			ask.System += fmt.Sprintf("%s: %s %s\n", t.Name, t.Description, t.Parameters)
		}
		ask.System += `To use tools, reply with only [{"name": "TOOL", "arguments": {...}}]. Otherwise give your answer.`
	}
	for _, msg := range req.Messages {
		switch {
		case msg.Role == llm.RoleTool:
			msg = llm.Message{Role: llm.RoleUser, Text: msg.Tool + ": " + msg.Text}
		case len(msg.Calls) > 0:
			calls, _ := json.Marshal(msg.Calls)
			msg = llm.Message{Role: llm.RoleAssistant, Text: strings.TrimSpace(string(calls))}
		}
		ask.Messages = append(ask.Messages, msg)
	}
	reply, err := m.Model.Generate(ctx, ask)
	if err == nil && req.CanCall() {
		if msg, _, err := salvage.Message(req, reply.Message); err == nil {
			reply.Message = msg
		}
	}
	return reply, err
}
