package guide

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
)

// answer asks for the answer in a request of its own: the results as plain facts, then the task.
func (g *guide) answer(ctx context.Context) (llm.Message, error) {
	checked := g.weak && len(g.done) > 0 && len(g.req.Output) == 0
	if checked && g.req.Subtask && !slices.ContainsFunc(g.done, func(r result) bool { return !r.brief() }) {
		text := facts(g.outcomes()) // each retelling risks a number
		g.req.Emit(llm.EventText, text)
		return said(text), nil
	}
	ask := g.req
	ask.Tools, ask.NoCalls = nil, false
	text := g.task
	if known := g.facts(); known != "" {
		text = lines("Results:", known, "\n"+answerPrompt, "Request: "+g.task)
	}
	ask.Messages = append(slices.Clip(g.earlier), user(lines(text, lines(g.asides...))))
	if g.info.Small && ask.Settings.Temperature == nil {
		ask.Settings.Temperature = new(0.0)
	}
	reply, err := g.generate(ctx, ask)
	msg := reply.Message
	if g.spent.Truncated = reply.Truncated; err != nil || !checked || len(msg.Calls) > 0 {
		return msg, err
	}
	if text := g.verify(msg.Text); text != msg.Text {
		g.req.Emit(llm.EventDiscard, "")
		g.req.Emit(llm.EventText, text)
		msg = said(text)
	}
	return msg, nil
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

// callHeading is how a worker's facts name their calls.
var callHeading = regexp.MustCompile(`(?m)^\w+\(.*?\): `)

// verify holds an answer to short results. It gives way to them if it has a number from nowhere,
// and those that it leaves out are added. Of long results an answer is rightly a digest.
func (g *guide) verify(answer string) string {
	results := g.outcomes()
	if slices.ContainsFunc(results, func(r result) bool { return len(r.text) > 4*maxBrief }) {
		return answer
	}
	if unknown := invented(listMarker.ReplaceAllString(answer, ""), g.source()); len(unknown) > 0 &&
		!worked(tokens(g.task+"\n"+g.facts()).numbers()).holdsAll(unknown) {
		g.note("answered with the results: the model's answer had a number that is in none of them: %s", shorten(answer))
		return facts(results)
	}
	told, asked := tokens(answer), tokens(g.task)
	missing := slices.DeleteFunc(results, func(r result) bool {
		news := tokens(callHeading.ReplaceAllString(done.ReplaceAllString(r.text, ""), "")).without(asked)
		if numbers := news.numbers(); len(numbers) > 0 && !strings.Contains(r.text, "{") { // of a record, any one field will do
			news = numbers
		}
		return !r.failed && !strings.Contains(r.text, "): error: ") && (len(news) == 0 || told.holdsAny(news))
	})
	if len(missing) == 0 {
		return answer
	}
	g.note("added results that the answer left out")
	return strings.TrimSpace(answer) + "\n\n" + facts(missing)
}
