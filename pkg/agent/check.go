package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/usho/usho/internal/schema"
)

const (
	maxMalformed = 3 // answers of the wrong form that are sent back before the run fails
	defaultTries = 3
)

// Answer is what a run ends with.
type Answer struct {
	Text string
	// Output is the answer as JSON, if the agent has an output schema.
	Output json.RawMessage
}

// Check judges an answer, and may rewrite it. It returns nil to let the answer pass, and an
// [*Objection] to send it back to the model. Any other error stops the loop.
type Check func(ctx context.Context, answer *Answer) error

// Objection is why a check refused an answer.
type Objection struct {
	Reason string
	// Once makes it a reminder. It is sent only if no answer has been refused yet and the run can
	// afford another, and otherwise the answer passes.
	Once bool
	// advice replaces the usual words to the model, for an answer of the wrong form.
	advice string
}

func (o *Objection) Error() string { return o.Reason }

// check holds an answer to its form, and then to the agent's own checks. If one objects, the
// model is told why, until the run has had too many objections and fails.
func (r *run) check(ctx context.Context, text string) (answer Answer, passed bool, err error) {
	answer.Text = strings.TrimSpace(text)
	form := Check(notEmpty)
	if len(r.Output) > 0 {
		form = matchesSchema(r.Output)
	}
	for _, check := range append([]Check{form}, r.Checks...) {
		err := check(ctx, &answer)
		if objection, ok := errors.AsType[*Objection](err); ok {
			if objection.Once && (r.h.refused > 0 || r.Tries == 1 || r.h.limit != "" || r.h.steps >= cmp.Or(r.Steps, defaultSteps)) {
				continue
			}
			return Answer{}, false, r.object(ctx, objection)
		} else if err != nil {
			return Answer{}, false, err
		}
	}
	return answer, true, nil
}

func (r *run) object(ctx context.Context, o *Objection) error {
	switch tries, malformed := cmp.Or(r.Tries, defaultTries), o.advice != ""; {
	case !malformed && r.h.refused+1 >= tries:
		return fmt.Errorf("try %d of %d was refused: %w", r.h.refused+1, tries, o)
	case r.h.limit == limitSteps || r.h.steps >= cmp.Or(r.Steps, defaultSteps):
		return fmt.Errorf("no usable answer after %d steps (%w): raise limits.steps", r.h.steps, o)
	case malformed && r.h.rejected >= maxMalformed || r.h.limit != "":
		return fmt.Errorf("the model gave no usable answer: %w", o)
	case malformed:
		return r.h.record(ctx, Entry{Kind: KindNote, Text: o.advice, Limit: limitOutput})
	}
	return r.h.record(ctx, Entry{Kind: KindNote, Text: answerRefused(o.Reason), Limit: limitTries})
}

func notEmpty(_ context.Context, answer *Answer) error {
	switch answer.Text {
	case "", strings.TrimSpace(cutShort): // as when thinking used up the output
		return &Objection{Reason: strings.TrimSpace("it is empty " + answer.Text), advice: answerEmpty}
	}
	return nil
}

func matchesSchema(output json.RawMessage) Check {
	return func(_ context.Context, answer *Answer) error {
		answer.Text = findJSON(answer.Text)
		answer.Output = json.RawMessage(answer.Text)
		if err := schema.Validate(output, answer.Output); err != nil {
			return &Objection{Reason: err.Error(), advice: answerMalformed(err)}
		}
		return nil
	}
}

// findJSON takes JSON out of a code fence or a sentence, where there is one such value.
func findJSON(text string) string {
	if json.Valid([]byte(text)) {
		return text
	}
	if _, fenced, ok := strings.Cut(text, "```"); ok {
		fenced, _, _ = strings.Cut(strings.TrimPrefix(fenced, "json"), "```")
		if fenced = strings.TrimSpace(fenced); json.Valid([]byte(fenced)) {
			return fenced
		}
	}
	from, to := strings.IndexAny(text, "{["), strings.LastIndexAny(text, "}]")
	if from >= 0 && to > from && json.Valid([]byte(text[from:to+1])) {
		return text[from : to+1]
	}
	return text
}
