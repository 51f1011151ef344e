package ledger

import (
	"slices"
	"strings"
)

// MaxMessages is how many a job may be told.
const MaxMessages = 100

// Message is something that a person has told a job. Its text is stored apart, under its id.
type Message struct {
	ID  string `json:"id"`
	Run string `json:"run,omitempty"` // "" for all
}

// isFor includes the runs below a subtask, since those may be doing its work.
func (m Message) isFor(run string) bool {
	return m.Run == "" || m.Run == run || m.Run != Root && strings.HasPrefix(run, m.Run+"-")
}

// Messages returns those for a run, oldest first.
func (l *Ledger) Messages(run string) (messages []Message) {
	for _, m := range l.Inbox {
		if m.isFor(run) {
			messages = append(messages, m)
		}
	}
	return messages
}

// Tell adds a message, unless it is there, the inbox is full, or nobody would read it any more.
func (l *Ledger) Tell(m Message) bool {
	if l.End != nil || l.Sealed || len(l.Inbox) >= MaxMessages || slices.Contains(l.Inbox, m) {
		return false
	}
	l.Inbox = append(slices.Clip(l.Inbox), m)
	return true
}

// Seal comes before the first run gives its answer. It closes the inbox if the run has read it all,
// so that each message is either read or refused.
func (l *Ledger) Seal(turn, read int) bool {
	if l.Seated(turn) {
		l.Sealed = read == len(l.Messages(Root))
	}
	return true
}

// Unseal is for a first run that goes on after all.
func (l *Ledger) Unseal(turn int) bool {
	l.Sealed = l.Sealed && !l.Seated(turn)
	return true
}
