package guide

import (
	"context"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
)

// answer asks for the answer in a request of its own: the results as plain facts, then the task.
func (g *guide) answer(ctx context.Context, highlights string) (llm.Message, error) {
	if g.weak && g.guessed && len(g.done) == 0 && len(g.req.Output) == 0 {
		g.req.Emit(llm.EventText, nothingFound)
		return said(nothingFound), nil
	}
	// What a task is done to is not its answer.
	checked := g.weak && len(g.done) > 0 && len(g.req.Output) == 0 && (g.leads() || !textWork.MatchString(g.task))
	if checked && g.req.Subtask && !slices.ContainsFunc(g.done, func(r result) bool { return !r.brief() }) {
		text := facts(g.outcomes()) // each retelling risks a number
		g.req.Emit(llm.EventText, text)
		return said(text), nil
	}
	text := g.task
	if known := g.facts(); known != "" {
		text = lines("Request: "+g.task, "\nResults:", known, highlights, "\n"+answerPrompt)
	}
	reply, err := g.generate(ctx, g.plainly(lines(text, lines(g.asides...))))
	msg := reply.Message
	if g.spent.Truncated = reply.Truncated; err != nil || len(msg.Calls) > 0 {
		return msg, err
	}
	text = msg.Text
	if once := distinct(text); (checked && g.terse() || g.weak && reply.Truncated) && len(g.req.Output) == 0 && 2*len(once) < len(text) {
		g.note("dropped the lines that the answer repeated")
		if text = once; reply.Truncated { // its last line is a piece of a repeat
			text = distinct(msg.Text[:strings.LastIndex(msg.Text, "\n")+1])
		}
	}
	switch {
	case checked:
		text = g.verify(text)
	case g.dropped && g.req.Subtask && len(g.done)+len(g.req.Output) == 0 && len(g.strayNumbers(text)) > 0:
		g.note("gave no answer: the model's had a number from no tool: %s", shorten(text))
		text = nothingFound
	}
	if text != msg.Text {
		g.req.Emit(llm.EventDiscard, "")
		g.req.Emit(llm.EventText, text)
		msg = said(text)
	}
	return msg, nil
}

// plainly is the request, with one message and no tools.
func (g *guide) plainly(text string) llm.Request {
	ask := g.req
	ask.Tools, ask.NoCalls, ask.Messages = nil, false, append(slices.Clip(g.earlier), user(text))
	if g.info.Small && ask.Settings.Temperature == nil {
		ask.Settings.Temperature = new(0.0)
	}
	return ask
}

// gather makes the results of a plan out of the attempts that stand. The model adds its own for the
// questions that no worker took: shown only the workers' results, it would leave those out.
func (g *guide) gather(ctx context.Context, tried attempts) error {
	if g.done = tried.standing().results(); len(g.done) == 0 || g.memo == nil {
		return nil
	}
	for _, task := range append(tried.unanswered(), g.memo.Own...) {
		if task == g.task || !inquiry.MatchString(task) || arithmetic.MatchString(task) || backReference.MatchString(task) || tokens(g.facts()).holdsAny(tokens(task)) {
			continue // it is about the results, and its answer must be checked against them
		}
		ask := g.plainly(task + "\n" + briefly)
		ask.Output, ask.OnEvent = nil, g.quietly
		reply, err := g.generate(ctx, ask)
		if err != nil {
			return err
		}
		g.done = append(g.done, result{Call: llm.Call{Name: generalist.Name}, text: "[" + generalist.Name + ": done] " + strings.TrimSpace(reply.Message.Text)})
	}
	return nil
}

// outcomes are the results, less the failures that a later call of the same tool made good.
func (g *guide) outcomes() (kept []result) {
	for _, r := range g.done {
		if !r.failed || !slices.ContainsFunc(g.done, func(later result) bool { return later.round > r.round && later.Name == r.Name && !later.failed }) {
			kept = append(kept, r)
		}
	}
	return kept
}

// terse reports whether every result is short.
func (g *guide) terse() bool {
	return !slices.ContainsFunc(g.outcomes(), func(r result) bool { return len(r.text) > 4*maxBrief })
}

// verify holds an answer to short results. It gives way to them if it has a number from nowhere,
// and those that it leaves out are added. Of long results an answer is rightly a digest.
func (g *guide) verify(answer string) string {
	if !g.terse() {
		return answer
	}
	results := g.outcomes()
	if len(g.strayNumbers(answer)) > 0 {
		g.note("answered with the results: the model's answer had a number that is in none of them: %s", shorten(answer))
		return facts(results)
	}
	told, before := tokens(answer), tokens(g.task)
	var missing []string
	for _, r := range results {
		for _, f := range findings(r.fact()) {
			if r.failed || f.failed() || !f.toldBy(told, before, g.task) {
				missing = append(missing, f.whole)
			}
			before = before.with(tokens(f.text).numbers())
		}
	}
	if len(missing) == 0 {
		return answer
	}
	g.note("added results that the answer left out")
	return strings.TrimSpace(answer) + "\n\n" + distinct(lines(missing...))
}

// strayNumbers are those of an answer that are neither known nor one exact operation on two known ones.
func (g *guide) strayNumbers(answer string) bag {
	return invented(listMarker.ReplaceAllString(answer, ""), g.source()).without(worked(tokens(g.task + "\n" + g.facts()).numbers()))
}

// toldBy reports whether an answer has what is new in a finding: of a record, the fields that the
// task names or else any; of other text, a number if it has one.
func (f finding) toldBy(answer, before bag, task string) bool {
	news := tokens(f.text).without(before)
	if fields := f.fields(); len(fields) > 0 {
		news = bag{}
		for _, field := range fields {
			if field.namedIn(task) && !answer.holdsAll(tokens(field.value)) {
				return false
			}
			news = news.with(tokens(field.value).without(before))
		}
	} else if numbers := news.numbers(); len(numbers) > 0 {
		news = numbers
	}
	return len(news) == 0 || answer.holdsAny(news)
}
