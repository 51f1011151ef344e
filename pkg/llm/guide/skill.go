package guide

import (
	"regexp"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
)

// What code can tell of a tool or a worker from its words.

func isWorker(t llm.Tool) bool {
	return t.ShownIn == llm.CallsGuided && slices.Equal(parametersOf(t).required, []string{"task"})
}

func (g *guide) workers() []llm.Tool {
	return slices.DeleteFunc(g.shown(), func(t llm.Tool) bool { return !isWorker(t) })
}

var nameBreak = regexp.MustCompile(`(\p{Ll})(\p{Lu})|[_-]+`)

// spaced is a name as words, whether it is written get_price, get-price or getPrice.
func spaced(name string) string { return strings.ToLower(nameBreak.ReplaceAllString(name, "$1 $2")) }

// These stand in for an effect that a tool's author did not declare.
var (
	lookupName        = regexp.MustCompile(`^(?:get|find|list|look ?up|search|read)(?: |$)`)
	lookupDescription = regexp.MustCompile(`(?i)^(?:returns?|gets?|finds?|lists?|looks? up|search(?:es)?|reads?|shows?) (?:the|how|wh\w+|all|\w+'s) `)
	// doesMore is a sign of a change in such a description: "Returns the fee to a card", "Returns the next ticket number".
	doesMore = regexp.MustCompile(`(?i)\b(?:to|back|then|after|if|next|new|fresh|unique|unused)\b|\w+ing\b|(?:,|\band|\bor) \w+ (?:an?|the|its?|them|one)\b|[.;] \S`)
)

func looksUp(t llm.Tool) bool {
	name := spaced(t.Name)
	described := lookupDescription.MatchString(t.Description) && !doesMore.MatchString(t.Description) && !strings.HasPrefix(name, "return")
	return t.ReadOnly || (lookupName.MatchString(name) || described) && !strings.Contains(name, " or ")
}

// runnerName marks the tools whose same call is worth making again after a change, as tests are.
var runnerName = regexp.MustCompile(`\b(?:run|exec|execute|shell|bash|tests?|build|lint|check)\b`)

// canLook reports whether a worker can be asked on a guess, and mayChange whether it can do more.
func canLook(w llm.Tool) bool { return slices.ContainsFunc(w.Skills, looksUp) }

func mayChange(w llm.Tool) bool {
	return slices.ContainsFunc(w.Skills, func(t llm.Tool) bool { return !looksUp(t) })
}

var calculatorWords = regexp.MustCompile(`(?i)calculator|arithmetic|\bmaths?\b|\bmultiply\b`)

// isCalculator reports whether a tool or a worker does sums and nothing else.
func isCalculator(t llm.Tool) bool {
	if len(t.Skills) == 0 {
		return calculatorWords.MatchString(t.Name + " " + t.Description)
	}
	return !slices.ContainsFunc(t.Skills, func(skill llm.Tool) bool { return !isCalculator(skill) })
}

func calculates(w llm.Tool) bool {
	return calculatorWords.MatchString(w.Name+" "+w.Description) || slices.ContainsFunc(w.Skills, isCalculator)
}

// vocabulary is the words of a tool and its parameters, or of a worker and its tools.
func vocabulary(t llm.Tool) bag {
	text := t.Name + " " + t.Description
	if !isWorker(t) {
		text = signature(t)
	}
	words := tokens(text + " " + spaced(t.Name))
	for _, skill := range t.Skills {
		if !isCalculator(skill) || isCalculator(t) {
			words = words.with(vocabulary(skill))
		}
	}
	return words.without(vagueWords).without(words.numbers())
}

// claims reports whether some of the words are a worker's alone. Those of a calculator are too
// common to count: "number" and "add" are everywhere.
func (g *guide) claims(w llm.Tool, words bag) bool {
	own := vocabulary(w)
	for _, other := range g.workers() {
		if other.Name != w.Name {
			own = own.without(vocabulary(other))
		}
	}
	return !isCalculator(w) && own.holdsAny(words)
}

// fitting are the workers that have any of some words, even one that others have too.
func fitting(workers []llm.Tool, words bag) []llm.Tool {
	return slices.DeleteFunc(slices.Clone(workers), func(w llm.Tool) bool { return isCalculator(w) || !vocabulary(w).holdsAny(words) })
}

var (
	word = regexp.MustCompile(`\pL+`)
	// beforeOrder is what may stand before a verb that is an order.
	beforeOrder = regexp.MustCompile(`(?:^|[.!?;:,\n]|\b(?:and|then|also|please|you|(?:need|want|like) to))\s*$`)
)

// orders reports whether a clause of a text opens with the leading word of one of a worker's
// changes, and that word is among the unmet ones. So "Cancel it" orders cancel_booking, but
// "Is it cancelled?" and "Do not cancel it" don't.
func orders(w llm.Tool, text string, unmet bag) bool {
	text = strings.ToLower(text)
	var verbs []string
	for _, at := range word.FindAllStringIndex(text, -1) {
		if beforeOrder.MatchString(text[max(0, at[0]-maxBrief):at[0]]) {
			verbs = append(verbs, text[at[0]:at[1]])
		}
	}
	return slices.ContainsFunc(w.Skills, func(t llm.Tool) bool {
		name := slices.DeleteFunc(word.FindAllString(spaced(t.Name), -1), func(s string) bool { return len(tokens(s)) == 0 })
		return !looksUp(t) && len(name) > 0 && slices.Contains(verbs, name[0]) && unmet.holdsAny(tokens(name[0])) &&
			vocabulary(t).holdsAny(unmet)
	})
}
