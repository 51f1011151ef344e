package loose

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// Object is a JSON object with its members in order.
type Object []Member

// Member is a key and its value.
type Member struct {
	Key   string
	Value json.RawMessage
}

// AsObject splits strict JSON into members, and reports whether it is an object.
func AsObject(raw json.RawMessage) (Object, bool) {
	dec := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := dec.Token(); open != json.Delim('{') || !json.Valid(raw) {
		return nil, false
	}
	var o Object
	for dec.More() {
		token, _ := dec.Token()
		key, _ := token.(string)
		var value json.RawMessage
		if dec.Decode(&value) != nil {
			return nil, false
		}
		o = append(o, Member{key, value})
	}
	return o, true
}

// AsArray splits strict JSON into items, and reports whether it is an array.
func AsArray(raw json.RawMessage) (items []json.RawMessage, ok bool) {
	ok = json.Unmarshal(raw, &items) == nil && items != nil
	return items, ok
}

// AsString returns the text of strict JSON, and reports whether it is a string.
func AsString(raw json.RawMessage) (string, bool) {
	var s *string
	if json.Unmarshal(raw, &s) != nil || s == nil {
		return "", false
	}
	return *s, true
}

// Get returns the value under key, or nil.
func (o Object) Get(key string) json.RawMessage {
	for _, m := range o {
		if m.Key == key {
			return m.Value
		}
	}
	return nil
}

// JSON writes the object with a space after each colon and comma, as models are used to.
func (o Object) JSON() json.RawMessage {
	members := make([][]byte, len(o))
	for i, m := range o {
		members[i] = append(append(Quote(m.Key), ": "...), m.Value...)
	}
	return enclose('{', members, '}')
}

// Array writes a JSON array.
func Array(items []json.RawMessage) json.RawMessage { return enclose('[', items, ']') }

func enclose[T ~[]byte](open byte, parts []T, end byte) json.RawMessage {
	out := []byte{open}
	for i, part := range parts {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = append(out, part...)
	}
	return append(out, end)
}

// Quote writes a JSON string, and leaves <, > and & readable.
func Quote(s string) json.RawMessage {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return bytes.TrimSpace(b.Bytes())
}

// Equal reports whether a and b are the same JSON, apart from space and the order of members.
func Equal(a, b json.RawMessage) bool {
	var values [2]any
	for i, raw := range [...]json.RawMessage{a, b} {
		dec := json.NewDecoder(bytes.NewReader(raw))
		dec.UseNumber()
		if dec.Decode(&values[i]) != nil {
			return false
		}
	}
	return reflect.DeepEqual(values[0], values[1])
}
