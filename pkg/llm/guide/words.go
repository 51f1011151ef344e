package guide

import (
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// The checks compare texts by their numbers and the stems of their words. Only the two lists
// here are English. In other languages more words count, which makes the checks more lenient.
var (
	commonWords = strings.Fields("a about after all also an and any are as at be but by can could did do does for from has have how " +
		"i if in is it its me much many my of on or our please s so than that the their them then there these they this to us " +
		"was we what when where which who will with would you your")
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
	text = grouped.ReplaceAllStringFunc(strings.ToLower(width.Fold.String(text)), func(number string) string {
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

func (b bag) numbers() bag            { return b.filter(isNumber) }
func (b bag) without(other bag) bag   { return b.filter(func(t string) bool { return !other[t] }) }
func (b bag) holdsAll(other bag) bool { return len(other.without(b)) == 0 }
func (b bag) holdsAny(other bag) bool { return len(other.without(b)) < len(other) }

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

// leftover returns the clauses of a task that the work leaves out: it lacks one of their
// numbers, or all of their words. Sure says that some clause is no mere remark.
func leftover(task, work string) (clauses string, sure bool) {
	used, from := tokens(work), 0
	for _, end := range append(clauseEnd.FindAllStringIndex(task, -1), []int{len(task), len(task)}) {
		clause := task[from:end[1]]
		from = end[1]
		words := tokens(clause)
		unusedNumber := len(invented(clause, work)) > 0
		if unusedNumber || len(words) > 0 && !used.holdsAny(words) {
			clauses += clause
			sure = sure || unusedNumber || strings.ContainsAny(clause, "?？")
		}
	}
	return strings.TrimSpace(clauses), sure
}
