package openai

import (
	"encoding/json"
	"strings"

	sdk "github.com/openai/openai-go/v3"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/wire"
)

// state names the field that a message's reasoning came in, and so goes back in.
type state struct {
	ReasoningField string `json:"reasoning_field"`
}

func (m *model) params(req llm.Request, offer *wire.Offer) sdk.ChatCompletionNewParams {
	p := sdk.ChatCompletionNewParams{Model: m.Model}
	if offer.Try("stream_options") {
		p.StreamOptions.IncludeUsage = sdk.Bool(true)
	}
	if t := req.Settings.Temperature; t != nil && offer.Try("temperature") {
		p.Temperature = sdk.Float(*t)
	}
	if n := int64(req.Settings.MaxOutput); n > 0 {
		// OpenAI has retired the old name, and some other servers ignore the new one.
		if !m.official && offer.Try("max_tokens", "'max_completion_tokens' instead") {
			p.MaxTokens = sdk.Int(n)
		} else {
			p.MaxCompletionTokens = sdk.Int(n)
		}
	}
	// Not every server heeds tool_choice, so calls are forbidden by listing no tools.
	if req.CanCall() {
		for _, t := range req.Tools {
			f := sdk.FunctionDefinitionParam{Name: t.Name, Description: sdk.String(t.Description)}
			f.SetExtraFields(map[string]any{"parameters": wire.Parameters(t)}) // the SDK's map would lose the order
			p.Tools = append(p.Tools, sdk.ChatCompletionFunctionTool(f))
		}
	}
	if req.CanCall() && !offer.Try("reasoning with tools", "set reasoning_effort to 'none'") {
		p.ReasoningEffort = sdk.ReasoningEffortNone
	} else if think := req.Settings.Thinking; think != nil {
		m.setThinking(&p, *think, offer)
	}
	if schema := offer.Schema(req); schema != nil && !m.deepSeek {
		p.ResponseFormat.OfJSONSchema = &sdk.ResponseFormatJSONSchemaParam{
			JSONSchema: sdk.ResponseFormatJSONSchemaJSONSchemaParam{Name: "answer", Schema: schema, Strict: sdk.Bool(strict(schema))},
		}
	}
	p.Messages = m.messages(req, offer)
	return p
}

func (m *model) setThinking(p *sdk.ChatCompletionNewParams, on bool, offer *wire.Offer) {
	effort, mode := sdk.ReasoningEffortNone, "disabled"
	if on {
		effort, mode = sdk.ReasoningEffortMedium, "enabled"
	}
	if m.deepSeek {
		p.SetExtraFields(map[string]any{"thinking": map[string]string{"type": mode}})
		return
	}
	if offer.Try("reasoning_effort", "reasoning_effort", "support thinking") {
		p.ReasoningEffort = effort
	}
	if !m.official && offer.Try("chat_template_kwargs") { // the switch of llama.cpp and vLLM
		p.SetExtraFields(map[string]any{"chat_template_kwargs": map[string]bool{"enable_thinking": on}})
	}
}

func (m *model) messages(req llm.Request, offer *wire.Offer) []sdk.ChatCompletionMessageParamUnion {
	var out []sdk.ChatCompletionMessageParamUnion
	if req.System != "" {
		out = append(out, sdk.SystemMessage(req.System))
	}
	for _, msg := range wire.History(req.Messages) {
		switch msg.Role {
		case llm.RoleAssistant:
			out = append(out, sdk.ChatCompletionMessageParamUnion{OfAssistant: m.assistant(msg, offer)})
		case llm.RoleTool:
			out = append(out, sdk.ToolMessage(msg.Text, msg.CallID))
		default:
			if n := len(out); n > 0 && out[n-1].OfUser != nil { // some chat templates insist that roles alternate
				out[n-1].OfUser.Content.OfString.Value += "\n\n" + msg.Text
			} else {
				out = append(out, sdk.UserMessage(msg.Text))
			}
		}
	}
	return out
}

func (m *model) assistant(msg llm.Message, offer *wire.Offer) *sdk.ChatCompletionAssistantMessageParam {
	var out sdk.ChatCompletionAssistantMessageParam
	out.Content.OfString = sdk.String(msg.Text)
	for _, c := range msg.Calls {
		out.ToolCalls = append(out.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &sdk.ChatCompletionMessageFunctionToolCallParam{
				ID:       c.ID,
				Function: sdk.ChatCompletionMessageFunctionToolCallFunctionParam{Name: c.Name, Arguments: string(c.Arguments)},
			},
		})
	}
	var own state
	switch {
	case m.Recall(msg, &own) && (m.deepSeek || offer.Try(own.ReasoningField)):
		out.SetExtraFields(map[string]any{own.ReasoningField: msg.Thinking})
	case m.deepSeek || strings.HasPrefix(m.Model, "deepseek") && offer.Try("reasoning_content"):
		out.SetExtraFields(map[string]any{"reasoning_content": ""}) // DeepSeek wants the field on every turn
	}
	return &out
}

// strict reports whether OpenAI can enforce the schema: every object in it must be closed and
// require all its properties. Any other schema is only advice to OpenAI's models.
func strict(schema json.RawMessage) bool {
	var s struct {
		Type                 json.RawMessage
		Properties           map[string]json.RawMessage
		Defs                 map[string]json.RawMessage `json:"$defs"`
		Required             []string
		AdditionalProperties json.RawMessage
		Items                json.RawMessage
		AnyOf                []json.RawMessage
	}
	if json.Unmarshal(schema, &s) != nil {
		return false
	}
	object := s.Properties != nil || strings.Contains(string(s.Type), "object")
	if object && (string(s.AdditionalProperties) != "false" || len(s.Required) != len(s.Properties)) {
		return false
	}
	for _, members := range []map[string]json.RawMessage{s.Properties, s.Defs} {
		for _, member := range members {
			s.AnyOf = append(s.AnyOf, member)
		}
	}
	for _, child := range append(s.AnyOf, s.Items) {
		if child != nil && !strict(child) {
			return false
		}
	}
	return true
}
