package wire

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strings"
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

// Decode reads what it can of a value, for a schema that only informs a model.
func Decode[T any](raw json.RawMessage) T {
	var v T
	_ = json.Unmarshal(raw, &v)
	return v
}

// Resolve returns the part of a schema that a local reference names, or nil.
func Resolve(root json.RawMessage, ref string) json.RawMessage {
	if !strings.HasPrefix(ref, "#") {
		return nil
	}
	for _, step := range strings.Split(ref, "/")[1:] {
		root = Decode[map[string]json.RawMessage](root)[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
	}
	return root
}

// object is the members of a JSON object, which keep their order.
type object [][]byte

func (o *object) add(key string, value json.RawMessage) {
	*o = append(*o, slices.Concat(marshal(key), []byte(":"), value))
}

func (o object) json() json.RawMessage {
	return slices.Concat([]byte("{"), bytes.Join(o, []byte(",")), []byte("}"))
}

func marshal(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // v is plain data, or was read from JSON
	}
	return data
}
