package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/openai"
)

const encrypted = "gAAAA-encrypted"

func responseEvent(kind, fields string) string {
	return fmt.Sprintf("event: response.%s\ndata: {\"type\":\"response.%s\",%s}\n\n", kind, kind, fields)
}

var responsesAPI = api{
	name: "responses", open: openai.NewResponses, path: "/responses", keyHeader: "Authorization",
	errorBody:  openAIAPI.errorBody,
	errorFrame: responseEvent("failed", `"response":{"status":"failed","error":{"code":"server_error","message":"An error occurred"}}`),
	overflow:   "Your input exceeds the context window of this model",
	read: func(b gjson.Result) (seen, []string) {
		var r rules
		r.require(b.Get("stream").Bool() && b.Get("store").Raw == "false" && !b.Get("previous_response_id").Exists(), "the response would be stored")
		r.require(slices.Contains(texts(b.Get("include")), "reasoning.encrypted_content"), "reasoning would be lost")
		r.require(!b.Get("max_output_tokens").Exists() || b.Get("max_output_tokens").Int() >= 16, "max_output_tokens is below 16")
		for _, t := range b.Get("tools").Array() {
			r.require(t.Get("type").Str == "function" && t.Get("strict").Raw == "false", "optional arguments would be required")
			r.objectSchema(t.Get("parameters"))
		}
		var open, results []string
		reasoned, awaited := false, false
		for _, it := range b.Get("input").Array() {
			kind, id := it.Get("type").Str, it.Get("call_id").Str
			r.require(!awaited || it.Get("id").Exists(), "reasoning without its required following item")
			awaited = kind == "reasoning"
			switch kind {
			case "reasoning":
				r.require(it.Get("encrypted_content").Str == encrypted && it.Get("summary").IsArray(), "items are not persisted")
				reasoned = true
			case "function_call":
				r.require(reasoned || !it.Get("id").Exists(), "a call without its required reasoning item")
				r.require(len(id) <= 64 && gjson.Valid(it.Get("arguments").Str), "a call needs a short id, and a string of JSON")
				open = append(open, id)
			case "function_call_output":
				r.require(slices.Contains(open, id), "a result has no call")
				open, reasoned = slices.DeleteFunc(open, func(o string) bool { return o == id }), false
				results = append(results, it.Get("output").Str)
			default:
				r.require(it.Get("role").Str != "assistant" || it.Get("content.0.type").Str != "input_text", "an assistant writes output_text")
			}
		}
		r.require(len(open) == 0, "a call has no result")
		return seen{
			system: b.Get("instructions").Str, schema: b.Get("text.format.schema").Raw,
			canCall: b.Get("tools").Exists(), maxOutput: b.Get("max_output_tokens").Int(),
			tools: texts(b.Get("tools.#.name")), results: results,
		}, r
	},
	frames: func(_ gjson.Result, t turn) (out []string) {
		index := 0
		item := func(head, opened, closed, deltaKind, value string) {
			out = append(out, responseEvent("output_item.added", fmt.Sprintf(`"output_index":%d,"item":{%s,%s}`, index, head, opened)))
			for _, s := range halves(value) {
				out = append(out, responseEvent(deltaKind+".delta", fmt.Sprintf(`"output_index":%d,"delta":%s`, index, quote(s))))
			}
			if !t.truncated && t.instead == nil {
				out = append(out, responseEvent("output_item.done", fmt.Sprintf(`"output_index":%d,"item":{%s,%s}`, index, head, closed)))
			}
			index++
		}
		out = append(out, responseEvent("created", `"response":{"status":"in_progress","error":null,"usage":null,"output":[]}`))
		if t.thinking != "" {
			item(`"type":"reasoning","id":"rs_1"`, `"summary":[],"encrypted_content":"gAA"`,
				fmt.Sprintf(`"summary":[{"type":"summary_text","text":%s}],"encrypted_content":%q`, quote(t.thinking), encrypted),
				"reasoning_summary_text", t.thinking)
		}
		if t.text != "" {
			item(`"type":"message","id":"msg_1","role":"assistant"`, `"content":[]`,
				`"content":[{"type":"output_text","text":`+quote(t.text)+`}]`, "output_text", t.text)
		}
		for i, c := range t.calls {
			item(fmt.Sprintf(`"type":"function_call","id":"fc_%d","call_id":"call_%d","name":%q`, i, i, c.Name), `"arguments":""`,
				`"arguments":`+quote(string(c.Arguments)), "function_call_arguments", string(c.Arguments))
		}
		status := choose(t.truncated, "incomplete", "completed")
		return append(out, responseEvent(status, fmt.Sprintf(`"response":{"status":%q,"incomplete_details":%s,"error":null,`,
			status, choose(t.truncated, `{"reason":"max_output_tokens"}`, "null"))+
			`"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30},"output_tokens":20}}`))
	},
}

func TestReasoningGoesBackOnlyWhereItCan(t *testing.T) {
	for name, c := range map[string]struct {
		model  string
		change func(*llm.Message)
		want   int
	}{
		"in another process": {"m", func(*llm.Message) {}, 1},
		"to another model":   {"other", func(*llm.Message) {}, 0},
		"after a repair":     {"m", func(m *llm.Message) { m.Calls = m.Calls[:1] }, 0},
	} {
		s, req := responsesAPI.serve(t, twoCalls), request()
		step(t, s.model(), &req)
		c.change(&req.Messages[1])
		req.Messages = req.Messages[:2+len(req.Messages[1].Calls)]
		generate(t, s.named(c.model), req)
		equal(t, name, strings.Count(s.requests()[1].body.Raw, encrypted), c.want)
	}
}

func TestReasoningOfAnotherAccount(t *testing.T) {
	s := responsesAPI.serve(t, twoCalls, turn{status: 400, message: "The encrypted content for item rs_1 could not be verified."}, turn{text: "Sunny."})
	m, req := s.model(), request()
	step(t, m, &req)
	equal(t, "answer", generate(t, m, req).Message.Text, "Sunny.")
	equal(t, "reasoning sent again", strings.Contains(s.requests()[2].body.Raw, encrypted), false)
}

func TestCommentaryIsNoPartOfTheAnswer(t *testing.T) {
	message := func(index int, phase, text string) string {
		return responseEvent("output_item.done", fmt.Sprintf(
			`"output_index":%d,"item":{"type":"message","id":"msg_%d","phase":%q,"content":[{"type":"output_text","text":%q}]}`, index, index, phase, text))
	}
	s := responsesAPI.serve(t, ending(message(0, "commentary", "One moment.")+message(1, "final_answer", "{}")+responseEvent("completed", `"response":{}`)))
	m, req := s.model(), request()
	equal(t, "answer", step(t, m, &req).Message.Text, "{}")
	generate(t, m, req)
	equal(t, "sent back", s.requests()[1].body.Get(`input.#(role=="assistant")#.[phase,content.0.text]`).Raw,
		`[["commentary","One moment."],["final_answer","{}"]]`)
}

func TestAJobCanChangeFromOneOpenAIAPIToTheOther(t *testing.T) {
	for _, pair := range [][2]api{{openAIAPI, responsesAPI}, {responsesAPI, openAIAPI}} {
		req := request()
		for _, a := range pair {
			a.name = "openai"
			s := a.serve(t, twoCalls)
			step(t, s.model(), &req)
			equal(t, "a field without a name", strings.Contains(s.requests()[0].body.Raw, `"":`), false)
		}
	}
}

func TestChatCompletionsNamesTheWayToTools(t *testing.T) {
	s := openAIAPI.serve(t,
		turn{status: http.StatusBadRequest, message: "To use function tools, use /v1/responses or set reasoning_effort to 'none'."},
		turn{status: http.StatusBadRequest, message: "Unsupported value: 'reasoning_effort' does not support 'none' with this model."})
	fails(t, s.model(), llm.FaultRequest, "set providers.openai.api to openai-responses")
}
