package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/usho/usho/internal/schema"
	texts "github.com/usho/usho/internal/text"
)

// maxMalformed is how many answers of the wrong form are sent back before the run fails.
const maxMalformed = 3

// ErrSpent says that a run has no steps left in which to give another answer.
var ErrSpent = errors.New("no usable answer")

// accept holds an answer to its form. If that is wrong the model is told why, until it has been told
// too often. An answer that is not whole is an error, but its text is kept.
func (r *run) accept(ctx context.Context, text string) (out Outcome, ok bool, _ error) {
	out = Outcome{Answer: strings.TrimSpace(text), Limit: r.h.limit}
	var fault error
	advice := answerEmpty
	switch {
	case r.h.broken == limitRefusal:
		return out, false, errors.New(strings.TrimSuffix("the model refused: "+texts.Shorten(out.Answer, 300), ": "))
	case r.h.limit == limitSteps:
		return out, false, fmt.Errorf("it was not finished after %d steps: raise limits.steps", r.h.steps)
	case r.h.limit == limitRepeats:
		return out, false, errors.New("it was stopped before it had finished, as it kept making calls that failed or told it nothing new")
	case r.h.broken == limitLength:
		fault, advice = errors.New("it was cut short by the output limit: raise settings.max_output"), answerCut
		if out.Limit = limitLength; out.Answer != "" && len(r.Output) == 0 { // or else thinking, or a loop within the JSON, may have used it up
			return out, false, fault
		}
	case len(r.Output) > 0:
		var found json.RawMessage
		if found, fault = Structured(r.Output, out.Answer); fault == nil {
			return Outcome{Answer: string(found), Output: found}, true, nil
		}
		advice = answerMalformed(fault)
	case out.Answer == "":
		fault = errors.New("it is empty")
	default:
		return out, true, nil
	}
	if err := r.spent(r.h, r.h.rejected >= maxMalformed, fault); err != nil {
		return out, false, err
	}
	return Outcome{}, false, r.h.record(ctx, Entry{Kind: KindNote, Text: advice, Limit: limitOutput})
}

// Refuse sends the latest answer back to the model, which may use its tools again in the next [Agent.Run].
func (a *Agent) Refuse(ctx context.Context, h *History, objection error) error {
	if err := a.spent(h, false, objection); err != nil {
		return err
	}
	return h.record(ctx, Entry{Kind: KindNote, Text: answerRefused(objection.Error()), Limit: limitTries})
}

func (a *Agent) spent(h *History, tooOften bool, fault error) error {
	if h.steps >= cmp.Or(a.Steps, defaultSteps) {
		return fmt.Errorf("%w after %d steps (%w): raise limits.steps", ErrSpent, h.steps, fault)
	} else if tooOften {
		return fmt.Errorf("the model gave %w: %w", ErrSpent, fault)
	}
	return nil
}

// Structured finds the JSON in an answer, or says why it does not match a schema.
func Structured(form json.RawMessage, answer string) (json.RawMessage, error) {
	found := findJSON(strings.TrimSpace(answer))
	fault := schema.Validate(form, []byte(found))
	if fault == nil {
		return json.RawMessage(found), nil
	} else if inner := unwrap(form, found); schema.Validate(form, []byte(inner)) == nil {
		return json.RawMessage(inner), nil
	}
	return nil, fault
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

// unwrap takes an answer out of a copy of its schema, where a small model tends to put it. It returns any other text as it is.
func unwrap(form json.RawMessage, text string) string {
	inner := gjson.Get(text, "properties")
	if gjson.Get(text, "type").Str != "object" || !inner.IsObject() || reflect.DeepEqual(inner.Value(), gjson.GetBytes(form, "properties").Value()) {
		return text
	}
	return inner.Raw
}
