package guide

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// Numbers are written in digits in every language, so code can check where one comes from.
var (
	number = regexp.MustCompile(`\d+(?:[.,'\x{a0}\x{202f}]\d+| \d{3}\b)*`)
	digits = regexp.MustCompile(`\d+`)
	// code is a name with digits in it, such as web-4, which is no quantity.
	code = regexp.MustCompile(`[A-Za-z][A-Za-z_-]*\d[\w-]*`)
)

func numbersIn(text string) []string { return number.FindAllString(width.Fold.String(text), -1) }

func isNumber(text string) bool { return text != "" && number.FindString(text) == text }

// significant keeps a number's significant digits, so 0.05 matches "5%", and 1234.5 matches "1.234,5".
func significant(n string) string {
	return strings.Trim(strings.Join(digits.FindAllString(n, -1), ""), "0")
}

// absent returns the numbers of text that are not in source.
func absent(text, source string) []string {
	known := map[string]bool{}
	for _, n := range numbersIn(source) {
		for _, part := range append(digits.FindAllString(n, -1), n) { // 3,4 may be two numbers
			known[significant(part)] = true
		}
	}
	return filter(numbersIn(text), func(n string) bool { return !known[significant(n)] })
}

// maxSpelled is the largest number that needs no source: it may be a count, or stand there as a word.
const maxSpelled = 12

// invented returns the numbers of text that come from nowhere.
func invented(text, source string) []string {
	return filter(absent(text, source), func(n string) bool {
		value, err := strconv.Atoi(n)
		return err != nil || value > maxSpelled
	})
}

// unused returns the quantities of a task that some work has not touched.
func unused(task, work string) []string { return absent(code.ReplaceAllString(task, " "), work) }

// maxOperands bounds the numbers that are combined. With more, almost any number is among the outcomes.
const maxOperands = 12

// arithmetic lists the exact sums, differences, products and quotients of two numbers of a text.
func arithmetic(text string) string {
	numbers := slices.Compact(slices.Sorted(slices.Values(numbersIn(text))))
	if len(numbers) > maxOperands {
		return ""
	}
	var outcomes []string
	for _, x := range numbers {
		for _, y := range numbers {
			a, _ := new(big.Rat).SetString(x)
			b, _ := new(big.Rat).SetString(y)
			if x == y || a == nil || b == nil || b.Sign() == 0 {
				continue
			}
			for _, operation := range []func(z, a, b *big.Rat) *big.Rat{(*big.Rat).Add, (*big.Rat).Sub, (*big.Rat).Mul, (*big.Rat).Quo} {
				z := operation(new(big.Rat), a, b)
				if places, exact := z.FloatPrec(); exact {
					outcomes = append(outcomes, z.FloatString(places))
				}
			}
		}
	}
	return lines(outcomes...)
}
