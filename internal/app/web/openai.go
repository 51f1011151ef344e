package web

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/usho/usho"
	"github.com/usho/usho/pkg/llm"
)

// anyTeam names the first team that is served, for clients that are set up once.
const anyTeam = "usho"

type modelCard struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

func (s *server) card(req usho.Request) modelCard {
	return modelCard{ID: req.Team.Name(), Object: "model", Created: s.started.Unix(), OwnedBy: "usho"}
}

// teamOf finds the team that a model's name stands for.
func (s *server) teamOf(model string) (usho.Request, error) {
	req, err := s.request(model)
	if err != nil && model == anyTeam {
		return s.Teams[0], nil
	} else if err != nil {
		return req, fail(http.StatusNotFound, "no model %.80q: this server's teams are the models %q", model, s.teamNames())
	}
	return req, nil
}

func (s *server) models(w http.ResponseWriter, _ *http.Request) error {
	var cards []modelCard
	for _, req := range s.Teams {
		cards = append(cards, s.card(req))
	}
	return writeJSON(w, http.StatusOK, struct {
		Object string      `json:"object"`
		Data   []modelCard `json:"data"`
	}{"list", cards})
}

func (s *server) model(w http.ResponseWriter, r *http.Request) error {
	req, err := s.teamOf(r.PathValue("model"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, s.card(req))
}

// chatRequest is the part of OpenAI's request that applies to a team, which has tools and settings of its own.
type chatRequest struct {
	Model    string `json:"model"`
	Messages []struct {
		Role    string  `json:"role"`
		Content content `json:"content"`
	} `json:"messages"`
	N       int  `json:"n"`
	Stream  bool `json:"stream"`
	Options struct {
		Usage bool `json:"include_usage"`
	} `json:"stream_options"`
	Format struct {
		Type string `json:"type"`
		JSON struct {
			Schema json.RawMessage `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format"`
}

// content is a string, or a list of parts.
type content struct {
	text  string
	other string // the type of a part that is not text
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct{ Type, Text string }
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	texts := make([]string, len(parts))
	for i, p := range parts {
		if texts[i] = p.Text; p.Type != "text" {
			c.other = cmp.Or(p.Type, "untyped")
		}
	}
	c.text = strings.Join(texts, "\n")
	return nil
}

// job makes the last message the task, the others its history, and system messages more instructions.
func (in chatRequest) job(req usho.Request) (usho.Request, error) {
	if in.N > 1 {
		return req, invalid("n must be 1: a job has one answer")
	}
	t := *req.Team
	for i, m := range in.Messages {
		role := llm.Role(m.Role)
		switch {
		case m.Content.other != "":
			return req, invalid("messages[%d] has a part of type %q: a team takes only text", i, m.Content.other)
		case role == "system", role == "developer":
			t.Coordinator.Instructions = strings.TrimSpace(t.Coordinator.Instructions + "\n\n" + m.Content.text)
		case role != llm.RoleUser && role != llm.RoleAssistant:
			return req, invalid("messages[%d] has the role %q: use system, user or assistant, since a team runs its own tools", i, m.Role)
		case role == llm.RoleUser || strings.TrimSpace(m.Content.text) != "":
			req.History = append(req.History, llm.Message{Role: role, Text: m.Content.text})
		}
	}
	last := len(req.History) - 1
	if last < 0 || req.History[last].Role != llm.RoleUser || strings.TrimSpace(req.History[last].Text) == "" {
		return req, invalid("messages must end with the user's, which can't be empty")
	}
	req.Team, req.Task, req.History = &t, req.History[last].Text, req.History[:last]

	switch in.Format.Type {
	case "", "text":
	case "json_object":
		req.Output = json.RawMessage(`{"type":"object"}`)
	case "json_schema":
		if req.Output = in.Format.JSON.Schema; len(req.Output) == 0 {
			return req, invalid("response_format needs json_schema.schema")
		}
	default:
		return req, invalid("response_format.type must be text, json_object or json_schema")
	}
	return req, nil
}

// completion is a whole reply, or a chunk of one.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *tokens  `json:"usage,omitempty"`
}

type choice struct {
	Index   int      `json:"index"`
	Message *message `json:"message,omitempty"`
	Delta   *message `json:"delta,omitempty"`
	Finish  *string  `json:"finish_reason"`
}

type message struct {
	Role      llm.Role `json:"role,omitempty"`
	Content   string   `json:"content,omitempty"`
	Reasoning string   `json:"reasoning_content,omitempty"`
}

type tokens struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
	Details    struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

func tokensOf(u usho.Usage) *tokens {
	t := &tokens{Prompt: u.InputTokens, Completion: u.OutputTokens, Total: u.InputTokens + u.OutputTokens}
	t.Details.Cached = u.CachedTokens
	return t
}
