package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/background"
	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/pkg/llm"
)

const cancelTimeout = 30 * time.Second

func (s *server) chat(w http.ResponseWriter, r *http.Request) error {
	var in chatRequest
	if err := readJSON(r, &in, lenient); err != nil {
		return err
	}
	if err := s.checkModel(cmp.Or(in.Model, anyTeam)); err != nil {
		return err
	}
	req, err := in.job(s.request(""))
	if err != nil {
		return err
	}
	// A submission that the client cut short could leave a job that nobody cancels.
	job, err := s.client.Submit(s.life, req)
	if err != nil {
		return err
	}
	defer s.cancelAbandoned(r.Context(), job.ID)
	w.Header().Set("X-Should-Retry", "false") // a client's retry would do the whole job again
	w.Header().Set("Usho-Job", job.ID)
	head := completion{ID: "chatcmpl-" + job.ID, Object: "chat.completion", Created: job.Created.Unix(), Model: cmp.Or(in.Model, s.card().ID)}
	link := absolute(r, jobPath(job.ID))

	if in.Stream {
		head.Object += ".chunk"
		out := &chatStream{stream: openStream(w), head: head, link: link, exact: len(req.Output)+len(s.Team.Coordinator.Output) > 0 || s.Team.Coordinator.Findings}
		defer out.close()
		out.delta(message{Role: llm.RoleAssistant})
		job, err = s.client.Wait(r.Context(), job.ID, usho.Observer{OnEvent: out.event, OnApproval: background.Await})
		if err != nil && s.life.Err() != nil {
			err = errStopping
		}
		out.finish(job, cmp.Or(err, unanswered(job, link)), in.Options.Usage)
		return nil
	}

	if job, err = s.client.Wait(r.Context(), job.ID, usho.Observer{}); err != nil {
		return err
	}
	if job.Status == usho.Waiting {
		job.Answer = approvalNotice(job, link) + "\n\nThe answer will be there too."
	} else if err := unanswered(job, link); err != nil {
		return err
	}
	head.Choices = []choice{{Message: &message{Role: llm.RoleAssistant, Content: job.Answer}, Finish: new("stop")}}
	head.Usage = tokensOf(job.Usage)
	return writeJSON(w, http.StatusOK, head)
}

// cancelAbandoned cancels the job if its client has left, but not because the server stops.
func (s *server) cancelAbandoned(request context.Context, id string) {
	if request.Err() == nil || s.life.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(s.life, cancelTimeout)
	defer cancel()
	if err := s.client.Cancel(ctx, id); err != nil && !errors.Is(err, usho.ErrConflict) {
		s.Log.Error("an abandoned job was not cancelled", "job", id, "error", err)
	}
}

func unanswered(job usho.Job, link string) error {
	if job.Status == usho.Done {
		return nil
	}
	return fail(http.StatusBadGateway, "the job has no answer (%s): see %s", cmp.Or(job.Error, string(job.Status)), link)
}

func approvalNotice(job usho.Job, link string) string {
	what := "A call"
	if len(job.Approvals) == 1 {
		what = fmt.Sprintf("A call to `%s`", job.Approvals[0].Tool)
	}
	return fmt.Sprintf("%s needs your approval: %s", what, link)
}

// chatStream passes on the coordinator's text as it is written, and the team's calls as reasoning.
// What was sent can't be taken back, so text that turns out not to be the answer ends its paragraph.
type chatStream struct {
	*stream
	head  completion
	link  string
	exact bool // the content must parse, so only the answer may go there

	heard   string // of the reply that is being written
	sent    string // of that reply
	written bool   // some content has been sent
	asking  bool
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
			c.heard = ""
			if len(entry.Message.Calls) > 0 && c.sent != "" {
				c.say(strings.TrimSpace(entry.Message.Text))
				c.sent = ""
			}
		}
		for _, call := range entry.Message.Calls {
			c.delta(message{Reasoning: text.Shorten(fmt.Sprintf("%s: %s %s", e.Agent, call.Name, call.Arguments), 200) + "\n\n"})
		}
	}
}

func (c *chatStream) state(job usho.Job) {
	asking := len(job.Approvals) > 0
	switch {
	case !asking || c.asking:
	case c.exact:
		c.delta(message{Reasoning: approvalNotice(job, c.link) + "\n\n"})
	default:
		c.say(approvalNotice(job, c.link))
		c.sent = ""
	}
	c.asking = asking
}

func (c *chatStream) piece(e llm.Event, offset int) {
	switch e.Kind {
	case llm.EventText:
		if offset == 0 {
			c.heard = ""
		}
		// After a piece that was missed, the rest waits for the answer.
		if c.exact || offset != len(c.heard) {
			return
		}
		c.heard += e.Text
		// A second attempt often begins like the first.
		if now := strings.TrimSpace(c.heard); !strings.HasPrefix(c.sent, now) {
			c.say(now)
		}
	case llm.EventThinking:
		c.delta(message{Reasoning: e.Text})
	case llm.EventWait:
		c.delta(message{Reasoning: e.Text + "\n\n"})
	case llm.EventDiscard:
		c.heard = ""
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
