package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/usho/usho/pkg/llm"
)

// takes refuses any value at the path but these.
func takes(path, message string, values ...string) func(gjson.Result) string {
	return func(b gjson.Result) string {
		if v := b.Get(path); v.Exists() && !slices.Contains(values, v.String()) {
			return strings.ReplaceAll(message, "VALUE", v.String())
		}
		return ""
	}
}

func TestNearestEffort(t *testing.T) {
	const (
		unsupported = "Unsupported value: 'VALUE' is not supported with this model."
		noType      = `"thinking.type.VALUE" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort".`
		invalid     = "Request contains an invalid argument."
		budget      = "generationConfig.thinkingConfig.thinkingBudget"
		level       = "generationConfig.thinkingConfig.thinkingLevel"
		claude      = "[thinking.type,thinking.budget_tokens,output_config.effort]"
		gemini      = "[" + budget + "," + level + "]"
	)
	type refusals = []func(gjson.Result) string
	settings := []llm.Settings{{Thinking: new(false)}, {Thinking: new(true)}, {Effort: llm.EffortLow}, {Effort: llm.EffortHigh}}
	for name, c := range map[string]struct {
		api      api
		show     string
		refusals refusals
		path     string
		want     string // for each of the settings
	}{
		"GPT without none": {api: responsesAPI, path: "[reasoning.effort]", want: `["low"] ["medium"] ["low"] ["high"]`,
			refusals: refusals{takes("reasoning.effort", unsupported, "low", "medium", "high")}},
		"GPT with minimal": {api: openAIAPI, path: "[reasoning_effort]", want: `["minimal"] ["medium"] ["low"] ["high"]`,
			refusals: refusals{takes("reasoning_effort", unsupported, "minimal", "low", "medium", "high")}},
		"two levels": {api: openAIAPI, path: "[reasoning_effort]", want: `["low"] ["high"] ["low"] ["high"]`,
			refusals: refusals{takes("reasoning_effort", "Invalid reasoning effort", "low", "high")}},
		"no reasoning": {api: responsesAPI, path: "[reasoning.effort]", want: `[] [] [] []`,
			refusals: refusals{takes("reasoning.effort", "Unsupported parameter: 'reasoning.effort' is not supported with this model.")}},
		"DeepSeek": {api: deepSeekAPI, path: "[thinking.type,reasoning_effort]", want: `["disabled"] ["enabled"] ["enabled","low"] ["enabled","high"]`},
		"Claude that always thinks": {api: anthropicAPI, path: claude, want: `["low"] ["adaptive"] ["low"] ["high"]`,
			refusals: refusals{takes("thinking.type", noType, "adaptive")}},
		"Claude with budgets": {api: anthropicAPI, path: claude, want: `["disabled"] ["enabled",8192] ["enabled",1024] ["enabled",24000]`,
			refusals: refusals{
				takes("thinking.type", "adaptive thinking is not supported on this model", "enabled", "disabled"),
				takes("output_config.effort", "This model does not support the effort parameter."),
			}},
		"Gemini with levels": {api: geminiAPI, path: gemini, want: `["LOW"] ["MEDIUM"] ["LOW"] ["HIGH"]`,
			refusals: refusals{takes(budget, invalid), takes(level, "Thinking level VALUE is not supported for this model.", "LOW", "MEDIUM", "HIGH")}},
		"Gemini with minimal": {api: geminiAPI, path: gemini, want: `["MINIMAL"] [-1] ["LOW"] ["HIGH"]`, refusals: refusals{takes(budget, invalid, "-1")}},
		"Gemini with budgets": {api: geminiAPI, path: gemini, want: `[128] [-1] [1024] [24576]`,
			refusals: refusals{takes(level, "Thinking level is not supported for this model."), takes(budget, "Budget VALUE is invalid.", "-1", "128", "1024", "24576")}},
		"Ollama with levels": {api: ollamaAPI, path: "[think]", want: `["low"] ["medium"] ["low"] ["high"]`,
			show: `{"thinking":{"values":["low","medium","high"],"default":"medium"}}`},
		"gpt-oss on an older Ollama": {api: ollamaAPI, path: "[think]", want: `["low"] ["medium"] ["low"] ["high"]`, show: `{"details":{"family":"gptoss"}}`},
		"Ollama with a switch":       {api: ollamaAPI, path: "[think]", want: `[false] [true] [true] [true]`, show: `{"capabilities":["thinking"]}`},
		"Ollama without thinking":    {api: ollamaAPI, path: "[think]", want: `[false] [] [] []`, show: `{"capabilities":["tools"]}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.api.serve(t, turn{text: "{}"})
			s.show, s.refusals = c.show, c.refusals
			m := s.model()
			var got []string
			for _, set := range settings {
				req := llm.Request{Messages: []llm.Message{user("Hi")}, Settings: set, Output: []byte(schema)}
				generate(t, m, req)
				equal(t, "refusals the second time", len(generate(t, m, req).Notes), 0)
				got = append(got, s.last().body.Get(c.path).Raw)
				equal(t, fmt.Sprint("schema with ", set), s.last().schema != "", c.api.name != "deepseek")
			}
			equal(t, "sent", strings.Join(got, " "), c.want)
		})
	}
}
