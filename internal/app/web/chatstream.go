package web

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/pkg/llm"
)

// maxToldCalls spares a chat window the calls of a wide job.
const maxToldCalls = 200

// chatStream passes on the coordinator's text as it is written, and the team's calls as reasoning.
// What was sent can't be taken back, so text that turns out not to be the answer ends its paragraph.
type chatStream struct {
	*stream
	head  completion
	link  string
	exact bool // the content must parse, so only the answer may go there

	heard   strings.Builder // of the reply that is being written
	sent    string          // of that reply
	written bool            // some content has been sent
	waiting usho.Job        // as it last stood
	calls   int
}

// follow returns the job as the events leave it.
func (c *chatStream) follow(events iter.Seq2[usho.Event, error]) (job usho.Job, err error) {
	c.delta(message{Role: llm.RoleAssistant})
	for e, err := range events {
		if err != nil {
			return job, err
		}
		if c.event(e); e.State != nil {
			job = *e.State
		}
	}
	return job, nil
}

func (c *chatStream) delta(m message) {
	chunk := c.head
	chunk.Choices = []choice{{Delta: &m}}
	c.send("", chunk)
}

// say sends what is new in a paragraph, or starts another.
func (c *chatStream) say(paragraph string) {
	more, continues := strings.CutPrefix(paragraph, c.sent)
	if more == "" {
		return
	}
	if c.written && (!continues || c.sent == "") {
		more = "\n\n" + more
	}
	c.delta(message{Content: more})
	c.sent, c.written = paragraph, true
}

func (c *chatStream) event(e usho.Event) {
	switch {
	case e.State != nil:
		c.state(*e.State)
	case e.Stream != nil && e.Parent == "":
		c.piece(*e.Stream, e.Offset)
	}
	for _, entry := range e.Entries {
		if entry.Message == nil {
			continue
		}
		if e.Parent == "" {
			c.heard.Reset()
			if len(entry.Message.Calls) > 0 && c.sent != "" {
				c.say(strings.TrimSpace(entry.Message.Text))
				c.sent = ""
			}
		}
		for _, call := range entry.Message.Calls {
			if c.calls++; c.calls <= maxToldCalls {
				c.delta(message{Reasoning: text.Shorten(fmt.Sprintf("%s: %s %s", e.Agent, call.Name, call.Arguments), 200) + "\n\n"})
			}
		}
	}
}

// state tells of each question once, and of approvals when there were none before.
func (c *chatStream) state(job usho.Job) {
	news := usho.Job{Questions: slices.DeleteFunc(slices.Clone(job.Questions), func(q usho.Question) bool {
		return slices.ContainsFunc(c.waiting.Questions, func(told usho.Question) bool { return told.ID == q.ID })
	})}
	if len(c.waiting.Approvals) == 0 {
		news.Approvals = job.Approvals
	}
	switch c.waiting = job; {
	case asksIn(news) == 0:
	case c.exact:
		c.delta(message{Reasoning: waitingNotice(news, c.link) + "\n\n"})
	default:
		c.say(waitingNotice(news, c.link))
		c.sent = ""
	}
}

func (c *chatStream) piece(e llm.Event, offset int) {
	switch e.Kind {
	case llm.EventText:
		if offset == 0 {
			c.heard.Reset()
		}
		// After a piece that was missed, the rest waits for the answer.
		if c.exact || offset != c.heard.Len() {
			return
		}
		c.heard.WriteString(e.Text)
		// A second attempt often begins like the first.
		if now := strings.TrimSpace(c.heard.String()); !strings.HasPrefix(c.sent, now) {
			c.say(now)
		}
	case llm.EventThinking:
		c.delta(message{Reasoning: e.Text})
	case llm.EventWait:
		c.delta(message{Reasoning: e.Text + "\n\n"})
	case llm.EventDiscard:
		c.heard.Reset()
	}
}

func (c *chatStream) finish(job usho.Job, err error, usage bool) {
	if err != nil {
		c.send("", bodyOf(err))
		return
	}
	c.say(job.Answer)
	last := c.head
	last.Choices = []choice{{Delta: &message{}, Finish: new("stop")}}
	c.send("", last)
	if usage {
		last.Choices, last.Usage = []choice{}, tokensOf(job.Usage)
		c.send("", last)
	}
	c.write("data: [DONE]\n\n")
}
