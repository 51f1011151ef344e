package conformance

import (
	"cmp"
	"encoding/json"
	"os"
	"testing"

	"github.com/usho/usho/pkg/llm"
)

// TestRealOllama sends three small requests through each API that Ollama serves.
func TestRealOllama(t *testing.T) {
	name := os.Getenv("USHO_TEST_OLLAMA_MODEL")
	if name == "" {
		t.Skip("set USHO_TEST_OLLAMA_MODEL to a model that can call tools")
	}
	base := cmp.Or(os.Getenv("USHO_TEST_OLLAMA_URL"), "http://127.0.0.1:11434")
	for _, a := range []api{openAIAPI, responsesAPI, anthropicAPI, ollamaAPI} {
		t.Run(a.name, func(t *testing.T) {
			m := a.open(llm.Endpoint{Name: "local", URL: base + choose(a.name == "openai" || a.name == "responses", "/v1", "")}, name)
			city := json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false}`)
			req := llm.Request{
				Messages: []llm.Message{user("What is the weather in Lima?")},
				Tools:    []llm.Tool{{Name: "weather", Description: "Get the weather in a city.", Parameters: city}},
				Settings: llm.Settings{Temperature: new(0.0), Thinking: new(false), MaxOutput: 40},
			}
			call := step(t, m, &req)
			t.Logf("call: %v %v %v", written(call.Message.Calls), call.Usage, call.Notes)
			if len(call.Message.Calls) == 0 || call.Message.Calls[0].Name != "weather" {
				t.Fatalf("no call to weather in %+v", call.Message)
			}

			req.Messages[2].Text, req.NoCalls = "Sunny, 23 degrees.", true
			answer := generate(t, m, req)
			t.Logf("answer: %q %v %v", answer.Message.Text, written(answer.Message.Calls), answer.Usage)
			if answer.Message.Text == "" { // what it says is up to the model
				t.Error("no reply to a tool's result")
			}

			shaped := generate(t, m, llm.Request{Messages: []llm.Message{user("Name Peru's capital.")}, Output: city, Settings: req.Settings})
			t.Logf("with a schema: %q", shaped.Message.Text)
			if a.name != "anthropic" && !json.Valid([]byte(shaped.Message.Text)) { // Ollama ignores output_config
				t.Error("not JSON")
			}
		})
	}
}
