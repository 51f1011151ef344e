package wire

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
)

// maxID is the longest call id that OpenAI takes.
const maxID = 40

// History returns the messages as the strictest API wants them: none is empty, the last is not
// the assistant's, only a user's has images, and call ids are short, plain and unique. What a
// message becomes depends only on those before it, so that a provider's cache stays good.
func History(messages []llm.Message) []llm.Message {
	var out []llm.Message
	var unanswered []llm.Call
	used := map[string]bool{}
	for _, m := range UserImages(messages) {
		if strings.TrimSpace(m.Text) == "" {
			if m.Text = ""; m.Role == llm.RoleTool {
				m.Text = "(no output)"
			} else if len(m.Parts) > 0 {
				m.Text = "(an image)"
			} else if len(m.Calls) == 0 {
				continue
			}
		}
		if m.Role == llm.RoleTool && len(unanswered) > 0 {
			m.CallID, m.Tool, unanswered = unanswered[0].ID, unanswered[0].Name, unanswered[1:]
		} else {
			m.Calls = slices.Clone(m.Calls)
			for i := range m.Calls {
				c := &m.Calls[i]
				for n := len(used); used[c.ID] || !PlainID(c.ID); n++ {
					c.ID = fmt.Sprintf("call_%d", n)
				}
				used[c.ID] = true
			}
			unanswered = m.Calls
		}
		out = append(out, m)
	}
	if len(out) == 0 || out[len(out)-1].Role == llm.RoleAssistant {
		out = append(out, llm.Message{Role: llm.RoleUser, Text: "Continue."})
	}
	return out
}

// PlainID reports whether a call id is short, and has only characters that every API allows.
func PlainID(id string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return id != "" && len(id) <= maxID && strings.Trim(id, allowed) == ""
}

// OneShot reports whether no later request is likely to begin with this one's messages, so that
// writing them to a cache would be paid for in vain.
func OneShot(req llm.Request) bool {
	conversation := slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return m.Role == llm.RoleAssistant })
	return !req.CanCall() && (req.NoCalls || !conversation)
}

// Keep makes v the state of this provider's message.
func (t *Target) Keep(v any) *llm.State {
	return &llm.State{Provider: t.Name, Data: marshal(v)}
}

// Recall reads what [Target.Keep] stored into v, and reports whether m is this provider's.
func (t *Target) Recall(m llm.Message, v any) bool {
	return m.State != nil && m.State.Provider == t.Name && json.Unmarshal(m.State.Data, v) == nil
}
