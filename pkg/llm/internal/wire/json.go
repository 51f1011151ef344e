package wire

import (
	"bytes"
	"encoding/json"
	"iter"

	"github.com/usho/usho/pkg/llm"
)

// Members yields the members of a JSON object in their order, and nothing for other values.
func Members(object json.RawMessage) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		dec := json.NewDecoder(bytes.NewReader(object))
		if open, _ := dec.Token(); open != json.Delim('{') {
			return
		}
		for dec.More() {
			token, _ := dec.Token()
			key, ok := token.(string)
			var value json.RawMessage
			if !ok || dec.Decode(&value) != nil || !yield(key, value) {
				return
			}
		}
	}
}

// Parameters is a tool's schema. Every API wants one, even for a tool without arguments.
func Parameters(t llm.Tool) json.RawMessage {
	if len(t.Parameters) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return t.Parameters
}
