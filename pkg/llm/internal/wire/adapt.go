package wire

import (
	"encoding/json"
	"slices"

	"github.com/usho/usho/pkg/llm"
)

// maxRefused bounds what a target remembers, in a process that sees ever new schemas.
const maxRefused = 256

// Offer tracks the parts of one request that it can do without.
type Offer struct {
	target  *Target
	sent    []part
	refused []string
}

type part struct {
	name  string
	words []string
}

// Try reports whether to send an optional part. A refusal is taken to be about the part if it
// mentions one of the words, or, given none, the part's name.
func (o *Offer) Try(name string, words ...string) bool {
	o.target.mu.Lock()
	defer o.target.mu.Unlock()
	if o.target.refused[name] || slices.Contains(o.refused, name) {
		return false
	}
	if len(words) == 0 {
		words = []string{name}
	}
	if !slices.ContainsFunc(o.sent, func(p part) bool { return p.name == name && p.words[0] == words[0] }) {
		o.sent = append(o.sent, part{name, words})
	}
	return true
}

// Schema returns the schema to hold the reply to, or nil. A refusal costs only the
// constraint, because the agent validates an answer in any case.
func (o *Offer) Schema(req llm.Request) json.RawMessage {
	if len(req.Output) == 0 || req.CanCall() ||
		!o.Try(string(req.Output), "schema", "format", "grammar", "structured output", "output_config", "mime") {
		return nil
	}
	return req.Output
}

// Adapt calls generate, and again each time that the server refuses an optional part. No list
// could say which model on which server takes what, so the target learns it and remembers.
func (t *Target) Adapt(generate func(*Offer) (llm.Reply, error)) (llm.Reply, error) {
	offer := &Offer{target: t}
	var notes []llm.Note
	for {
		offer.sent = nil
		reply, err := generate(offer)
		i := slices.IndexFunc(offer.sent, func(p part) bool { return Refuses(err, p.words...) })
		if i < 0 {
			if err == nil {
				t.remember(offer.refused)
			}
			reply.Notes = append(notes, reply.Notes...)
			return reply, err
		}
		offer.refused = append(offer.refused, offer.sent[i].name)
		notes = append(notes, llm.Note{Kind: llm.NoteRetry, Text: err.Error() + "; asking again in another form"})
	}
}

func (t *Target) remember(refused []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refused == nil || len(t.refused) > maxRefused {
		t.refused = map[string]bool{}
	}
	for _, name := range refused {
		t.refused[name] = true
	}
}
