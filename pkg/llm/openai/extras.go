package openai

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/usho/usho/pkg/llm/internal/wire"
)

// state is what a host of Chat Completions wants back with its own message.
type state struct {
	// ReasoningField is the field that the message's reasoning came in, and so goes back in.
	ReasoningField string `json:"reasoning_field,omitempty"`
	// Tagged says that the reasoning came in the text, between tags.
	Tagged bool        `json:"tagged,omitempty"`
	Extras extras      `json:"extras,omitempty"`
	Calls  []callState `json:"calls,omitempty"`
}

type callState struct {
	// ID is the host's own, where it is more than a label: Kimi's names the tool, and LiteLLM's holds a signature.
	ID       string `json:"id,omitempty"`
	Extras   extras `json:"extras,omitempty"`
	Function extras `json:"function,omitempty"`
}

// extras are fields that a host has added to OpenAI's, such as signatures.
type extras map[string]json.RawMessage

// keep notes the members of an object that have a value and are not standard, and returns their size.
func (e *extras) keep(object json.RawMessage, standard ...string) (size int) {
	for name, value := range wire.Members(object) {
		if !slices.Contains(standard, name) {
			size += e.set(name, value)
		}
	}
	return size
}

func (e *extras) set(name string, value json.RawMessage) (size int) {
	if !present(value) || string(value) == `""` || string(value) == "{}" {
		return 0
	}
	if *e == nil {
		*e = extras{}
	}
	(*e)[name] = value
	return len(name) + len(value)
}

// offered are the fields that the host has not refused to take back.
func (e extras) offered(offer *wire.Offer) map[string]any {
	fields := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if offer.Try("field "+name, name) {
			fields[name] = e[name]
		}
	}
	return fields
}

// blocks are reasoning as gateways stream it: in pieces, of which a signature ends each block.
type blocks []*block

type block struct {
	fields extras
	texts  map[string][]byte
}

func (b *blocks) add(pieces []extras) (size int) {
	for _, piece := range pieces {
		if n := len(*b); n == 0 || !(*b)[n-1].continuedBy(piece) {
			*b = append(*b, &block{fields: extras{}, texts: map[string][]byte{}})
		}
		last := (*b)[len(*b)-1]
		for name, value := range piece {
			if name == "text" || name == "summary" || name == "thinking" {
				more := wire.Decode[string](value)
				last.texts[name], size = append(last.texts[name], more...), size+len(more)
			} else if last.fields[name] == nil {
				size += last.fields.set(name, value)
			}
		}
	}
	return size
}

func (b *block) continuedBy(piece extras) bool {
	return b.fields["signature"] == nil && b.fields["data"] == nil &&
		string(b.fields["type"]) == string(piece["type"]) && string(b.fields["index"]) == string(piece["index"])
}

func (b blocks) json() json.RawMessage {
	var whole []extras
	for _, block := range b {
		for name, said := range block.texts {
			block.fields[name], _ = json.Marshal(string(said)) // a string always marshals
		}
		whole = append(whole, block.fields)
	}
	data, _ := json.Marshal(whole) // it was read from JSON
	return data
}
