package coach

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/usho/usho/pkg/llm"
)

// talker streams a text word by word, until it is stopped.
type talker struct {
	llm.Model
	text string
	said int
}

func (m *talker) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	for word := range strings.SplitAfterSeq(m.text, " ") {
		if ctx.Err() != nil {
			return llm.Reply{Usage: []llm.Usage{{}}}, ctx.Err()
		}
		req.Emit(llm.EventText, word)
		m.said += len(word)
	}
	return llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Text: m.text}, Usage: []llm.Usage{{}}}, nil
}

func TestAReplyThatRunsOnAfterItsAnswerIsStopped(t *testing.T) {
	const answer = `{"citations": [{"file": "a.txt", "quote": "It ends."}], "answer": "It does."}`
	req := llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "Does it end?"}}, Output: json.RawMessage(`{"type":"object","required":["citations"]}`)}
	for after, stopped := range map[string]bool{
		strings.Repeat(` {"answer": "It does."}`, 100):                    true,
		strings.Repeat(" "+answer, 100):                                   true,
		strings.Repeat(" However, I doubt it.", 100):                      true,
		"I hope that this helps.":                                         false,
		strings.Repeat(" "+strings.ReplaceAll(answer, "ends", "goes"), 5): false, // to drop more quotes would lose a part of the answer
	} {
		m := &talker{text: answer + after}
		reply, err := Citing{m}.Generate(t.Context(), req)
		if err != nil || len(reply.Usage) != 1 || stopped && (reply.Message.Text != answer || m.said > 400) || !stopped && reply.Message.Text != m.text {
			t.Errorf("after %d bytes of %.120q, got %.120q, %v", m.said, m.text, reply.Message.Text, err)
		}
	}
}

func TestAnAnswerIsStoppedWhereItsJSONBreaks(t *testing.T) {
	m := &talker{text: strings.Repeat(`{"citations": [{"file": "a.txt", "quote": "It ends."}, "answer": "It does."}] `, 100)}
	reply, err := Citing{m}.Generate(t.Context(), llm.Request{Output: json.RawMessage(`{"type":"object"}`)})
	if err != nil || m.said > 100 || reply.Message.Text != m.text[:m.said] {
		t.Errorf("after %d bytes, got %.120q, %v", m.said, reply.Message.Text, err)
	}
}
