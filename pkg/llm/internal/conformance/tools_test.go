package conformance

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/usho/usho/pkg/llm"
)

// objectSchema is what Anthropic and OpenAI ask of a tool's schema.
func (r *rules) objectSchema(s gjson.Result) {
	r.require(s.Get("type").Str == "object" && s.Get("properties").IsObject(), "a tool needs an object with properties")
	r.require(s.Get("[oneOf,anyOf,allOf,enum,not]").Raw == "[]", "no oneOf, anyOf, allOf, enum or not at the top level")
}

func TestEveryAPIIsToldOfEveryArgument(t *testing.T) {
	const byID, byName = `{"properties":{"by_id":{"type":"integer"}},"required":["by_id"]}`, `{"properties":{"by_name":{"type":"string"}},"required":["by_name"]}`
	each(t, func(t *testing.T, a api) {
		for _, schema := range []string{
			`{"oneOf":[` + byID + `,` + byName + `]}`,
			`{"type":"object","anyOf":[{"$ref":"#/$defs/a"},` + byName + `],"$defs":{"a":` + byID + `}}`,
			`{"type":["object","null"],"allOf":[` + byID + `,` + byName + `],"not":{"required":["x"]}}`,
		} {
			s, req := a.serve(t, turn{text: "Done."}), request()
			req.Tools = []llm.Tool{{Name: "find", Parameters: []byte(schema)}}
			generate(t, s.model(), req)
			sent := s.last().body.Get("tools.0|@dig:properties|0|@keys")
			equal(t, schema, sent.Raw == `["by_id","by_name"]` || sent.Raw == `["by_name","by_id"]`, true)
		}
	})
}

func TestOneToolDoesNotBreakEveryRequest(t *testing.T) {
	for _, c := range []struct {
		api           api
		path, message string
	}{
		{anthropicAPI, "tools.1.input_schema", "tools.1.custom.input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'"},
		{openAIAPI, "tools.1.function.parameters", "Invalid schema for function 'Query': In context=('properties', 'ids[]'), array schema missing items."},
		{responsesAPI, "tools.1.parameters", "Invalid schema for function 'Query': In context=('properties', 'ids[]'), array schema missing items."},
		{geminiAPI, "tools.0.functionDeclarations.1.parametersJsonSchema", "tools[0].function_declarations[1].parameters.properties[ids[]].items: missing field."},
	} {
		s, req := c.api.serve(t, turn{text: "Done."}), request()
		s.refusals = append(s.refusals, func(b gjson.Result) string {
			return choose(strings.Contains(b.Get(c.path).Raw, "ids[]"), c.message, "")
		})
		req.Tools[1] = llm.Tool{Name: "Query", Parameters: []byte(`{"type":"object","properties":{"ids[]":{"type":"array"}}}`)}
		m := s.model()
		equal(t, c.api.name+" refusals", []int{len(generate(t, m, req).Notes), len(generate(t, m, req).Notes)}, []int{1, 0})
		sent := s.last().body.Raw
		equal(t, c.api.name+" keeps the other schema, and describes this one", strings.Contains(sent, `"zone":{"type":"string"}`) && strings.Contains(sent, `\"ids[]\"`), true)
	}
}

func TestACacheWriteNeedsAReader(t *testing.T) {
	oneShot := llm.Request{System: "Label it.", Messages: []llm.Message{user("A review.")}}
	subtask, chat := oneShot, oneShot
	subtask.Subtask = true
	chat.Messages = []llm.Message{user("Hi."), {Role: llm.RoleAssistant, Text: "Hello."}, user("A review.")}
	for _, c := range []struct {
		api         api
		name, model string
		path, want  string
	}{
		{anthropicAPI, "anthropic", "m", `{"all":cache_control.type,"system":system.0.cache_control.type}`,
			`{} {"system":"ephemeral"} {"all":"ephemeral"} {"all":"ephemeral","system":"ephemeral"}`},
		{responsesAPI, "openai", "gpt-6.2-sol", `{"mode":prompt_cache_options.mode,"system":input.0.content.0.prompt_cache_breakpoint.mode}`,
			`{"mode":"explicit"} {"mode":"explicit","system":"explicit"} {} {}`},
		{openAIAPI, "openai", "gpt-6.2-sol", `[prompt_cache_options.mode]`, `["explicit"] [] [] []`},
		{responsesAPI, "openai", "gpt-4o", `[prompt_cache_options]`, `[] [] [] []`},
	} {
		c.api.name = c.name
		s := c.api.serve(t, turn{text: "Done."})
		var got []string
		for _, req := range []llm.Request{oneShot, subtask, chat, request()} {
			generate(t, s.named(c.model), req)
			got = append(got, s.last().body.Get(c.path).Raw)
		}
		equal(t, c.model, strings.Join(got, " "), c.want)
	}
}

func TestWindows(t *testing.T) {
	for _, c := range []struct {
		api      api
		endpoint llm.Endpoint
		model    string
		want     int
	}{
		{responsesAPI, llm.Endpoint{}, "gpt-6.2-sol", 1_050_000},
		{openAIAPI, llm.Endpoint{}, "gpt-4", 8192},
		{openAIAPI, llm.Endpoint{}, "unheard-of", 128_000},
		{openAIAPI, llm.Endpoint{Context: 9000}, "gpt-6.2-sol", 9000},
		{openAIAPI, llm.Endpoint{Name: "gpu", URL: "http://127.0.0.1:1"}, "gpt-oss-20b", 32_768},
		{anthropicAPI, llm.Endpoint{Name: "work"}, "claude-sonnet-5-6", 1_000_000},
	} {
		info, _ := c.api.open(c.endpoint, c.model).Info(t.Context())
		equal(t, c.model, info.Context, c.want)
	}
}
