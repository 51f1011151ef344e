package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/wire"
)

// unsigned is Google's stand-in for the signature of a call that Gemini did not write.
var unsigned = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)

// history writes a request's messages for Chat Completions, to the rules that the host has shown.
type history struct {
	*model
	offer    *wire.Offer
	out      []sdk.ChatCompletionMessageParamUnion
	lastUser llm.Message
	ids      map[string]string // the id to send for each call
	hostsIDs map[string]bool   // those of the host's own that have been used
}

func (m *model) messages(req llm.Request, offer *wire.Offer) []sdk.ChatCompletionMessageParamUnion {
	h := history{model: m, offer: offer, ids: map[string]string{}, hostsIDs: map[string]bool{}}
	if req.System != "" {
		h.out = append(h.out, sdk.SystemMessage(req.System))
	}
	for _, msg := range wire.History(req.Messages) {
		switch msg.Role {
		case llm.RoleAssistant:
			h.assistant(msg)
		case llm.RoleTool:
			h.out = append(h.out, sdk.ToolMessage(msg.Text, cmp.Or(h.ids[msg.CallID], msg.CallID)))
		default:
			h.user(msg)
		}
	}
	return h.out
}

func (h *history) user(msg llm.Message) {
	n := len(h.out)
	if n > 0 && h.out[n-1].OfUser != nil { // some chat templates insist that roles alternate
		msg.Text, msg.Parts = h.lastUser.Text+"\n\n"+msg.Text, slices.Concat(h.lastUser.Parts, msg.Parts)
		h.out = h.out[:n-1]
	} else if n > 0 && h.out[n-1].OfTool != nil && !h.offer.Try("user after tool", "role 'user' after role 'tool'") { // Mistral
		h.out = append(h.out, sdk.AssistantMessage("I have the results."))
	}
	if h.lastUser = msg; len(msg.Parts) == 0 {
		h.out = append(h.out, sdk.UserMessage(msg.Text))
		return
	}
	content := []sdk.ChatCompletionContentPartUnionParam{sdk.TextContentPart(msg.Text)}
	for _, part := range msg.Parts {
		content = append(content, sdk.ImageContentPart(sdk.ChatCompletionContentPartImageImageURLParam{URL: wire.DataURL(part)}))
	}
	h.out = append(h.out, sdk.UserMessage(content))
}

func (h *history) assistant(msg llm.Message) {
	var own state
	h.Recall(msg, &own)
	var out sdk.ChatCompletionAssistantMessageParam
	if own.Tagged && len(msg.Calls) > 0 { // such a model goes on from its thoughts
		msg.Text = "<think>" + msg.Thinking + "</think>" + msg.Text
	}
	out.Content.OfString = sdk.String(msg.Text)
	for i, c := range msg.Calls {
		var kept callState
		if i < len(own.Calls) {
			kept = own.Calls[i]
		}
		out.ToolCalls = append(out.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{OfFunction: h.call(c, kept, i == 0)})
	}
	fields := own.Extras.offered(h.offer)
	switch {
	case own.ReasoningField != "" && (h.deepSeek || h.offer.Try(own.ReasoningField)):
		fields[own.ReasoningField] = msg.Thinking
	case h.deepSeek || strings.HasPrefix(h.Model, "deepseek") && h.offer.Try("reasoning_content"):
		fields["reasoning_content"] = "" // DeepSeek wants the field on every turn
	case len(msg.Calls) > 0 && !h.offer.Try("calls without reasoning", "reasoning_content is missing", "must be passed back"):
		fields["reasoning_content"] = " " // Kimi takes an empty one for none
	}
	out.SetExtraFields(fields)
	h.out = append(h.out, sdk.ChatCompletionMessageParamUnion{OfAssistant: &out})
}

func (h *history) call(c llm.Call, kept callState, first bool) *sdk.ChatCompletionMessageFunctionToolCallParam {
	id := c.ID
	switch {
	case h.Host() == "api.mistral.ai" || !h.offer.Try("any call id", "tool call id", "length of 9", "length 9"):
		id = fmt.Sprintf("c%08d", len(h.ids)) // Mistral takes only nine letters and digits
	case kept.ID != "" && !h.hostsIDs[kept.ID]:
		id, h.hostsIDs[kept.ID] = kept.ID, true
	}
	h.ids[c.ID] = id
	call := &sdk.ChatCompletionMessageFunctionToolCallParam{
		ID: id, Function: sdk.ChatCompletionMessageFunctionToolCallFunctionParam{Name: c.Name, Arguments: string(c.Arguments)},
	}
	call.Function.SetExtraFields(kept.Function.offered(h.offer))
	fields := kept.Extras.offered(h.offer)
	if first && len(fields) == 0 && !h.offer.Try("unsigned calls", "thought_signature", "thought signature") {
		fields["extra_content"] = unsigned
	}
	call.SetExtraFields(fields)
	return call
}
