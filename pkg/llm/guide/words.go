package guide

import (
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// The checks compare texts by their numbers and the stems of their words. Only the lists
// here are English. In other languages more words count, which makes the checks more lenient.
var (
	commonWords = strings.Fields("a about after all also an and any are as at be but by can could did do does for from has have how " +
		"i if in is it its me much many my of on or our please s so than that the their them then there these they this those to us " +
		"was we what when where which who will with would you your")
	// vagueWords say nothing about which tool is meant.
	vagueWords = tokens("get find look up check tell know give show need want use make take work name number string integer boolean " +
		"one each every exactly today now not no per e g given specific return current information detail")
	english       = regexp.MustCompile(`(?i)\b(?:the|what|who|how|which|is|are|of|for|you|my|please|and|to|that|with|from)\b`)
	inquiry       = regexp.MustCompile(`(?i)^\W*(?:wh(?:o|at|ich|ere|en|y|ose)|how|is|are|does|look|find|get|check|show|list|(?:tell|give) me)\b`)
	backReference = regexp.MustCompile(`(?i)\b(?:that|this|its?|their|them|there|s?he|his|her|him)\b`)
	arithmetic    = regexp.MustCompile(`(?i)\d\s*[+*×÷^%]|\d [-/x] \d|\d (?:times|plus|minus)\b|\b(?:add|times|plus|minus) \d|\d (?:off|from) \d|` +
		`\b(?:multipl[yi]|divid|subtract|calculat|work out|add up|sum\b|difference|in total|together|altogether|combined|` +
		`double|twice|half|how (?:much|many) (?:\w+ )?(?:more|less|fewer)|how much \w+er\b.*\bthan\b)`)
	// statement is a sentence that gives a figure, and wish one that may ask for work all the same.
	statement = regexp.MustCompile(`(?i)^(?:the|an?|each|every|our|my|there|it|we|i|they|if|at|given|assuming|suppose)\b[^?]*\d[^?]*$|^(?:\S+ ){1,3}(?:costs?|is|are) \D?\d[^?]*$`)
	wish      = regexp.MustCompile(`(?i)\b(?:needs?|wants?|like|should|must|please|to be)\b`)
	// textWork is a task that is done to a text, which may follow it.
	textWork = regexp.MustCompile(`(?i)^(?:.{0,200}?(?:\band|\bthen|\byou|\bplease|[.,]) )??(?:classify|label|categori[sz]e|triage|rate|summari[sz]e|` +
		`translate|review|rewrite|proofread|extract|analy[sz]e|explain)\b.{0,200}?(:\s|\n| ["“]|$)`)
	// particle is an "out" that belongs to its verb, and names no tool such as check_out.
	particle = regexp.MustCompile(`\b(find|work|figure) out\b`)
	// nextQuestion is where a second question starts.
	nextQuestion  = regexp.MustCompile(`(?i)(?:,? and|\?(?: and| also,?)?) ((?:wh(?:o|at|ich|ere|en|ose)|how)\b)`)
	spelledNumber = regexp.MustCompile(`(?i)\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|` +
		`(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|\w+illion|dozen|half|halve|twice|double|triple|quarter|` +
		`first|second|third)s?\b|[一二三四五六七八九十百千万两半]`)
)

var (
	token     = regexp.MustCompile(`\d+(?:\.\d+)?|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}\p{Hangul}\p{Devanagari}]+`)
	grouped   = regexp.MustCompile(`\d{1,3}(?:[,.'\x{a0}\x{202f} ]\d{3})+\b|\d+,\d+`)
	clauseEnd = regexp.MustCompile(`[.?!;,:]+(?:\s+|$)|[\n。？！；，、]|\s(?:and|then)\s`)
)

const stemLength = 4

// bag is a set of numbers and word stems.
type bag map[string]bool

func tokens(text string) bag {
	b := bag{}
	text = particle.ReplaceAllString(strings.ToLower(width.Fold.String(text)), "$1")
	text = grouped.ReplaceAllStringFunc(text, func(number string) string {
		if strings.ContainsAny(number, ". ") {
			return number // more likely a fraction, or two numbers
		}
		return strings.Map(keepDigit, number)
	})
	for _, t := range token.FindAllString(text, -1) {
		switch {
		case isNumber(t):
			if strings.Contains(t, ".") {
				t = strings.TrimSuffix(strings.TrimRight(t, "0"), ".")
			}
			b[t] = true
		case !slices.Contains(commonWords, t):
			letters := []rune(strings.TrimSuffix(t, "s"))
			b[string(letters[:min(len(letters), stemLength)])] = true
		}
	}
	return b
}

var identifier = regexp.MustCompile(`[A-Za-z][A-Za-z_-]*\d[\w-]*`)

// quantities are the numbers of a text that are not part of a name, such as web-4.
func quantities(text string) bag { return tokens(unnamed(text)).numbers() }

func unnamed(text string) string { return identifier.ReplaceAllString(text, " ") }

func isEnglish(text string) bool { return english.MatchString(text) || inquiry.MatchString(text) }

// moreThanAQuestion is a second sentence, or a "can you".
var moreThanAQuestion = regexp.MustCompile(`(?i)[.?!;]\s+\S|\b(?:you|please)\b`)

// onlyAsks reports whether a task is one question, and orders nothing.
func onlyAsks(task string) bool {
	return inquiry.MatchString(task) && strings.HasSuffix(task, "?") && !moreThanAQuestion.MatchString(task)
}

func keepDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return r
	}
	return -1
}

func isNumber(t string) bool { return t[0] >= '0' && t[0] <= '9' }

func (b bag) filter(keep func(string) bool) bag {
	kept := bag{}
	for t := range b {
		if keep(t) {
			kept[t] = true
		}
	}
	return kept
}

func (b bag) with(other bag) bag {
	both := maps.Clone(b)
	maps.Copy(both, other)
	return both
}

func (b bag) numbers() bag            { return b.filter(isNumber) }
func (b bag) without(other bag) bag   { return b.filter(func(t string) bool { return !other[t] }) }
func (b bag) holdsAll(other bag) bool { return len(other.without(b)) == 0 }
func (b bag) holdsAny(other bag) bool { return len(other.without(b)) < len(other) }

// grounded reports whether a call's arguments come from source: all of their numbers, or else some of their words.
func grounded(arguments, source string) bool {
	words := tokens(arguments)
	if len(words.numbers()) > 0 && !spelledNumber.MatchString(source) {
		return len(invented(arguments, source)) == 0
	}
	return len(words) == 0 || len(words.numbers()) > 0 || tokens(source).holdsAny(words)
}

// invented returns the numbers of text that source lacks. Only significant digits count,
// so 0.05 may come from "5%", and 1234.5 from "1.234,5".
func invented(text, source string) bag {
	digits := func(number string) string { return strings.Trim(strings.Map(keepDigit, number), "0") }
	known := bag{}
	for _, number := range slices.Concat(token.FindAllString(width.Fold.String(source), -1), grouped.FindAllString(source, -1), looseNumber.FindAllString(source, -1)) {
		known[digits(number)] = true
	}
	return tokens(text).numbers().filter(func(number string) bool { return !known[digits(number)] })
}

var (
	looseNumber = regexp.MustCompile(`\d[\d.,]*`)
	hasNegative = regexp.MustCompile(`(?i)(?:^|[^\w])[-−]\d|minus|negative|below|west|south|负`)
	listMarker  = regexp.MustCompile(`(?m)^\s*\d+[.)]\s`)
)

// maxOperands bounds the numbers that are combined. With more, almost any number is among the outcomes.
const maxOperands = 12

// worked returns the exact sums, differences, products and quotients of two of the numbers.
func worked(numbers bag) bag {
	outcomes := bag{}
	if len(numbers) > maxOperands {
		return outcomes
	}
	for x := range numbers {
		for y := range numbers.without(bag{x: true}) {
			a, _ := new(big.Rat).SetString(x)
			b, _ := new(big.Rat).SetString(y)
			if a == nil || b == nil || b.Sign() == 0 {
				continue
			}
			for _, operation := range []func(z, a, b *big.Rat) *big.Rat{(*big.Rat).Add, (*big.Rat).Sub, (*big.Rat).Mul, (*big.Rat).Quo} {
				z := operation(new(big.Rat), a, b)
				if places, exact := z.FloatPrec(); exact {
					outcomes[z.FloatString(places)] = true
				}
			}
		}
	}
	return outcomes
}

// request is a task without the text that is pasted into it, whose words ask for nothing.
func request(task string) string {
	if at := textWork.FindStringSubmatchIndex(task); at != nil {
		return task[:at[2]]
	}
	return task
}

// leftover returns the clauses of a task that the work leaves out: it lacks one of their
// numbers, or all of their words. Sure says that some clause is no mere remark.
func leftover(task, work string) (clauses string, sure bool) {
	used, from := tokens(work), 0
	for _, end := range append(clauseEnd.FindAllStringIndex(task, -1), []int{len(task), len(task)}) {
		clause := task[from:end[1]]
		from = end[1]
		words := tokens(clause)
		unusedNumber := len(invented(clause, work)) > 0
		if unusedNumber || len(words.without(vagueWords)) > 0 && !used.holdsAny(words) {
			clauses += clause
			sure = sure || unusedNumber || strings.ContainsAny(clause, "?？")
		}
	}
	return strings.TrimSpace(clauses), sure
}
