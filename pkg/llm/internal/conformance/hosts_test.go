package conformance

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/usho/usho/pkg/llm"
)

// These are hosts that copy Chat Completions, each in its own way.

func chunks(deltas ...string) turn {
	var frames string
	for _, d := range deltas {
		frames += `data: {"error":null,"choices":[{"delta":` + d + "}]}\n\n"
	}
	return ending(frames + `data: {"choices":[{"finish_reason":"stop"}]}`)
}

func TestWhatAHostAddsGoesBack(t *testing.T) {
	call := func(fields string) string {
		return `{"tool_calls":[{"index":0,` + fields + `"function":{"name":"clock","arguments":"{}"}}]}`
	}
	const signature = `{"google":{"thought_signature":"c2ln"}}`
	for name, c := range map[string]struct {
		turn       turn
		path, want string
	}{
		"Google, on a call":    {chunks(call(`"extra_content":` + signature + `,`)), "tool_calls.0.extra_content", signature},
		"Google, afterwards":   {chunks(call(""), `{"tool_calls":[{"index":0,"extra_content":`+signature+`}]}`), "tool_calls.0.extra_content", signature},
		"Google, on a message": {chunks(`{"content":"Hi","extra_content":` + signature + `}`), "extra_content", signature},
		"an unknown field":     {chunks(call(`"ticket":[7],`)), "tool_calls.0.ticket", "[7]"},
		"Kimi's id":            {chunks(call(`"id":"functions.clock:0",`)), "tool_calls.0.id", `"functions.clock:0"`},
		"thoughts in tags":     {chunks(`{"content":"<think>Hm.</think>"}`, call("")), "content", quote("<think>Hm.</think>")},
		"OpenRouter": {chunks(
			`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"Let me ","signature":""}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"see."}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"c2ln"},{"type":"reasoning.encrypted","index":0,"data":"ZGF0"}]}`,
			call("")), "reasoning_details",
			`[{"index":0,"signature":"c2ln","text":"Let me see.","type":"reasoning.text"},{"data":"ZGF0","index":0,"type":"reasoning.encrypted"}]`},
	} {
		s, req := openAIAPI.serve(t, c.turn), request()
		for range 3 {
			step(t, s.model(), &req)
		}
		equal(t, name, s.last().body.Get("messages.2."+c.path).Value(), gjson.Parse(c.want).Value())

		other := deepSeekAPI.serve(t, turn{text: "Done."})
		generate(t, other.model(), req)
		equal(t, name+" goes to another host", other.last().body.Get("messages.2."+c.path).Raw == c.want, false)
	}
}

func TestRulesOfAHost(t *testing.T) {
	nine := regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)
	for name, refuse := range map[string]func(m, before gjson.Result) string{
		"Mistral's ids": func(m, _ gjson.Result) string {
			id := m.Get("tool_call_id")
			return choose(id.Exists() && !nine.MatchString(id.Str), "Tool call id was "+id.Str+" but must be a-z, A-Z, 0-9, with a length of 9.", "")
		},
		"Mistral's roles": func(m, before gjson.Result) string {
			return choose(m.Get("role").Str == "user" && before.Get("role").Str == "tool", "Unexpected role 'user' after role 'tool'", "")
		},
		"Google's signatures": func(m, _ gjson.Result) string {
			return choose(m.Get("tool_calls").Exists() && !m.Get("tool_calls.0.extra_content.google.thought_signature").Exists(),
				"Function call is missing a thought_signature in functionCall parts.", "")
		},
		"Kimi's reasoning": func(m, _ gjson.Result) string {
			return choose(m.Get("tool_calls").Exists() && m.Get("reasoning_content").Str == "",
				"thinking is enabled but reasoning_content is missing in assistant tool call message", "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			req := request()
			step(t, anthropicAPI.serve(t, twoCalls).model(), &req)
			req.Messages = append(req.Messages, user("Answer now."))
			s := openAIAPI.serve(t, turn{text: "Sunny."})
			s.refusals = append(s.refusals, func(b gjson.Result) string {
				messages := b.Get("messages").Array()
				for i := 1; i < len(messages); i++ {
					if said := refuse(messages[i], messages[i-1]); said != "" {
						return said
					}
				}
				return ""
			})
			m := s.model()
			equal(t, "refusals", []int{len(generate(t, m, req).Notes), len(generate(t, m, req).Notes)}, []int{1, 0})
			equal(t, "results", s.last().results, []string{"from weather", "from clock"})
		})
	}
}

func TestContentInParts(t *testing.T) {
	for name, turn := range map[string]turn{
		"Mistral": chunks(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]}]}`,
			`{"content":[{"type":"text","text":"Sun"},{"type":"reference","reference_ids":[1]}]}`, `{"content":"ny."}`),
		"Databricks": chunks(`{"content":[{"type":"reasoning","summary":[{"type":"summary_text","text":"Hm."}]}]}`, `{"content":"Sunny."}`),
		"one part":   chunks(`{"reasoning":{"text":"Hm."},"content":null}`, `{"content":{"type":"text","text":"Sunny."}}`),
	} {
		got := generate(t, openAIAPI.serve(t, turn).model(), request()).Message
		equal(t, name, got.Thinking+"|"+got.Text, "Hm.|Sunny.")
	}
}

func TestFinishReasonsOfHosts(t *testing.T) {
	const start = `data: {"choices":[{"delta":{"content":"Sun"},"finish_reason":"null"}]}` + "\n\n"
	for _, reason := range []string{"STOP", "eos", "normal", "tool_call"} {
		s := openAIAPI.serve(t, ending(start+`data: {"choices":[{"delta":{"content":"ny."},"finish_reason":"`+reason+`"}]}`))
		equal(t, reason, generate(t, s.model(), request()).Message.Text, "Sunny.")
	}
	fails(t, openAIAPI.serve(t, ending(start)).model(), llm.FaultOutage, "cut short")
}

func TestUsageOfHosts(t *testing.T) {
	for _, fields := range []string{
		`"completion_tokens":20,"prompt_cache_hit_tokens":60`,
		`"completion_tokens":20,"cached_tokens":60`,
		`"completion_tokens":5,"total_tokens":120,"prompt_tokens_details":{"cached_tokens":60}`,
	} {
		s := openAIAPI.serve(t, ending(`data: {"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":100,`+fields+`}}`))
		equal(t, fields, generate(t, s.model(), request()).Usage, []llm.Usage{{Model: "openai/m", Input: 100, Output: 20, CacheRead: 60}})
	}
}

func TestThoughtsInTheText(t *testing.T) {
	each(t, func(t *testing.T, a api) {
		for written, want := range map[string]string{
			`<think>maybe {"label":"a"}</think>{"label":"b"}`: `maybe {"label":"a"}|{"label":"b"}`,
			"Hm.\n</think>\n\nSunny.":                         "Hm.\n|Sunny.",
			"Write <think>a</think> first.":                   "|Write <think>a</think> first.",
		} {
			req, shown := request(), ""
			req.OnEvent = func(e llm.Event) {
				switch e.Kind {
				case llm.EventDiscard:
					shown = ""
				case llm.EventText:
					shown += e.Text
				default:
				}
			}
			got := generate(t, a.serve(t, turn{text: written}).model(), req).Message
			equal(t, "reply", got.Thinking+"|"+got.Text, want)
			equal(t, "only the answer is left on show", strings.HasPrefix(got.Text, shown), true)
		}
	})
}
