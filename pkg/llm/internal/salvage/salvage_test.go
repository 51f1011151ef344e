package salvage

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
	"github.com/usho/usho/pkg/llm/llmtest"
)

var request = llm.Request{Tools: []llm.Tool{
	{Name: "get_weather", Parameters: []byte(`{"type":"object","required":["city"],"additionalProperties":false,"properties":{` +
		`"city":{"type":"string"},"days":{"type":"integer"},"unit":{"type":"string","enum":["C","F"]},` +
		`"extra_fields":{"type":"array","items":{"type":"string"}}}}`)},
	{Name: "list_todos", Parameters: []byte(`{"type":"object"}`)},
	{Name: "github_search", Parameters: []byte(`{"type":"object"}`)},
}}

const (
	args     = `{"city": "Lima", "days": 12}`
	jsonCall = `{"name": "get_weather", "arguments": ` + args + `}`
)

var want = llmtest.Call("get_weather", args)

var written = map[string]string{
	"bare":              jsonCall,
	"list":              "[" + jsonCall + "]",
	"fenced":            "```json\n" + jsonCall + "\n```",
	"tagged":            "<tool_call>" + jsonCall + "</tool_call>",
	"unclosed tag":      "<tool_call>\n" + jsonCall,
	"unopened tag":      jsonCall + "\n</tool_call>",
	"announced":         "Let me look.\n" + jsonCall,
	"after thinking":    "<think>Or <tool_call>list_todos</tool_call>?</think>\n" + jsonCall,
	"Llama":             `<|python_tag|>{"type": "function", "name": "get_weather", "parameters": ` + args + `}`,
	"Llama's element":   "<function=get_weather>" + args + "</function>",
	"OpenAI's envelope": `{"tool_calls": [{"id": "1", "function": {"name": "get_weather", "arguments": ` + string(loose.Quote(args)) + `}}]}`,
	"Mistral":           "[TOOL_CALLS]get_weather[ARGS]" + args,
	"Mistral's list":    "[TOOL_CALLS] [" + jsonCall + "]",
	"Phi":               "functools[" + jsonCall + "]",
	"Python":            `[get_weather(city='Lima', days=12)]`,
	"Gemini":            "```tool_code\ndefault_api.get_weather(city=\"Lima\", days=12)\n```",
	"Gemma":             `<|tool_call>call:get_weather{city:<|"|>Lima<|"|>,days:12}<tool_call|>`,
	"ReAct":             "Action: get_weather\nAction Input: " + args,
	"Harmony":           "<|channel|>commentary to=functions.get_weather <|constrain|>json<|message|>" + args + "<|call|>",
	"DeepSeek":          "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>get_weather\n```json\n" + args + "\n```<｜tool▁call▁end｜>",
	"Kimi":              "<|tool_call_begin|>functions.get_weather:0<|tool_call_argument_begin|>" + args + "<|tool_call_end|>",
	"Qwen":              "<function=get_weather>\n<parameter=city>\nLima\n</parameter>\n<parameter=days>\n12\n</parameter>\n</function>",
	"invoke":            `<function_calls><invoke name="get_weather"><parameter name="city">Lima</parameter><parameter name="days">12</parameter></invoke></function_calls>`,
	"GLM":               "<tool_call>get_weather\n<arg_key>city</arg_key><arg_value>Lima</arg_value><arg_key>days</arg_key><arg_value>12</arg_value></tool_call>",
	"flat":              `<tool_call>{"name": "get_weather", "city": "Lima", "days": 12}</tool_call>`,
}

func TestCallsWrittenAsText(t *testing.T) {
	for name, text := range written {
		msg, repairs, err := Message(request, llmtest.Say(text))
		if err != nil || len(msg.Calls) != 1 || !Same(msg.Calls[0], want) || len(repairs) == 0 {
			t.Errorf("%s: got %s, %q, %v", name, msg.Calls, repairs, err)
		}
	}
}

func TestACutCallIsNeverCompleted(t *testing.T) {
	for name, text := range written {
		for n := range len(text) {
			msg, _, err := Message(request, llmtest.Say(text[:n]))
			if err == nil && slices.ContainsFunc(msg.Calls, func(c llm.Call) bool { return !Same(c, want) }) {
				t.Errorf("%s: %q became %s", name, text[:n], msg.Calls)
			}
		}
	}
}

func TestSeveralCallsKeepTheirOrder(t *testing.T) {
	msg, _, err := Message(request, llmtest.Say("I'll do both.\n<tool_call>"+jsonCall+"</tool_call>\n<tool_call>list_todos</tool_call>"))
	if err != nil || msg.Text != "I'll do both." || !slices.EqualFunc(msg.Calls, []llm.Call{want, llmtest.Call("list_todos", "{}")}, Same) {
		t.Errorf("got %q, %s, %v", msg.Text, msg.Calls, err)
	}
}

func TestWhatOnlyLooksLikeACallIsAnAnswer(t *testing.T) {
	for _, text := range []string{
		args,
		`{"name": "Ana", "age": 31}`,
		`{"name": "get_weather", "description": "Today's weather.", "parameters": {"type": "object"}}`,
		`{"log": [` + jsonCall + `], "ok": true}`,
		"I sent `" + jsonCall + "` and it was 19 C.",
		"For example:\n" + jsonCall,
		"Never send this:\n<tool_call>" + jsonCall + "</tool_call>",
		"The file holds:\n```json\n" + jsonCall + "\n```\nIt is valid.",
		"get_weather (a tool) tells the weather.",
		"Use <tool_call> tags around calls.",
		"<think><tool_call>" + jsonCall + "</tool_call></think>It is 19 C.",
		"[]",
	} {
		msg, repairs, err := Message(request, llmtest.Say(text))
		if err != nil || len(msg.Calls)+len(repairs) > 0 || msg.Text != text {
			t.Errorf("%q: got %s, %q, %v", text, msg.Calls, repairs, err)
		}
	}
}

func TestAnAnswerOfTheAskedFormIsNoCall(t *testing.T) {
	req := request
	req.Output = []byte(`{"type":"object","required":["name"]}`)
	if msg, _, err := Message(req, llmtest.Say(jsonCall)); err != nil || len(msg.Calls) > 0 {
		t.Errorf("got %s, %v", msg.Calls, err)
	}
}

func TestUnclearIntent(t *testing.T) {
	if _, _, err := Message(request, llmtest.Say("Here it is:\n"+jsonCall)); !errors.Is(err, ErrUnclear) {
		t.Errorf("got %v", err)
	}
}

func TestMalformedCallsAreMended(t *testing.T) {
	for _, c := range [][3]string{
		{"Get-Weather", args, args},
		{"functions.get_weather", args, args},
		{"get_weather<|channel|>commentary", args, args},
		{"get_weatherget_weather", args, args},
		{"get_weather", string(loose.Quote(string(loose.Quote(args)))), args},
		{"get_weather", "```json\n" + args + "\n```", args},
		{"get_weather", args + args, args},
		{"get_weather", "[" + args + "]", args},
		{"get_weather", jsonCall, args},
		{"get_weather", `{"get_weather": ` + args + `}`, args},
		{"get_weather", `{"City": "Lima", "days": "12", "unit": null}`, args},
		{"get_weather", `{"city": 10115, "unit": "c", "extraFields": "wind"}`, `{"city": "10115", "unit": "C", "extra_fields": ["wind"]}`},
	} {
		in := llmtest.Use(llmtest.Call(c[0], c[1]))
		in.State = &llm.State{Provider: "test"}
		msg, repairs, err := Message(request, in)
		if err != nil || !Same(msg.Calls[0], llmtest.Call("get_weather", c[2])) || len(repairs) == 0 || msg.State != nil {
			t.Errorf("%s %s: got %s, %q, %v", c[0], c[1], msg.Calls, repairs, err)
		}
	}
}

func TestWhatCannotBeMendedIsLeftForTheAgent(t *testing.T) {
	for _, call := range []llm.Call{
		want,
		llmtest.Call("get_whether", args),
		llmtest.Call("github.get_weather", args),
		llmtest.Call("get_weather", `{"city": "Lima", "days": "a dozen"}`),
		llmtest.Call("get_weather", `{"town": "Lima"}`),
	} {
		in := llmtest.Use(call)
		in.State = &llm.State{Provider: "test"}
		msg, repairs, err := Message(request, in)
		if err != nil || !Same(msg.Calls[0], call) || len(repairs) > 0 || msg.State == nil {
			t.Errorf("%s: got %s, %q, %v", call, msg.Calls, repairs, err)
		}
	}
}

func FuzzMessage(f *testing.F) {
	for _, text := range written {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, in := range []llm.Message{llmtest.Say(text), {Thinking: text}, llmtest.Use(llmtest.Call("get_weather", text))} {
			msg, _, err := Message(request, in)
			if err != nil {
				continue
			}
			for _, call := range msg.Calls {
				if _, ok := loose.AsObject(call.Arguments); !ok {
					t.Fatalf("the arguments %q are not an object", call.Arguments)
				}
			}
			if len(msg.Calls) == 0 && msg.Text != in.Text {
				t.Fatalf("the answer became %q", msg.Text)
			}
		}
	})
}

func BenchmarkLongAnswer(b *testing.B) {
	msg := llmtest.Say(strings.Repeat("A line of prose, with [a link](x) and {braces}.\n", 2000))
	for b.Loop() {
		_, _, _ = Message(request, msg)
	}
}
