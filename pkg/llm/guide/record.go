package guide

import (
	"regexp"
	"slices"
	"strings"
)

// How a worker's answer is read back: as the findings of its calls, and their fields.

// maxRecord is the size of a record that still reads as one fact, in bytes.
const maxRecord = 2 * maxBrief

var (
	// findingStart is how a worker's facts name their calls. A sum or a highlight speaks for itself.
	findingStart = regexp.MustCompile(`(?m)^(?:([\w.-]+)\((.*?)\): |[-\d.]+ [-+*/] [-\d.]+ = |The .+ of .+ is )`)
	// fieldText is a member of a JSON object, or a line of "key: value".
	fieldText  = regexp.MustCompile(`(?m)"([^"\n]+)":\s*(?:"([^"\n]*)"|([\w.+-]+))|^(\pL[\pL_ ]{0,30}): (.+)$`)
	fieldsOnly = regexp.MustCompile(`^(?:\{[^\x00]*\}|(?:\pL[\pL_ ]{0,30}: .+\n)+\pL[\pL_ ]{0,30}: .+)$`)
	// properName is a run of capitalised words, or a code with a digit in it.
	properName = regexp.MustCompile(`\b(?:\pL[\w-]*\d[\w-]*|\p{Lu}\pL+(?: \p{Lu}\pL+)*)`)
	// unrepeatable marks the failures that another try must not follow: the call may have worked, or a person refused it.
	unrepeatable = regexp.MustCompile(`outcome is unknown|timed out|denied`)
)

func isRecord(text string) bool { return len(text) <= maxRecord && fieldsOnly.MatchString(text) }

// finding is one call's part of a worker's answer. What the worker says in its own words has no tool.
type finding struct{ whole, tool, arguments, text string }

func (f finding) failed() bool {
	return f.tool != "" && strings.HasPrefix(f.text, "error: ") || f.text == nothingFound
}

// namesIn are the proper names of a sentence, whose first word may be any word.
func namesIn(sentence string) bag {
	_, rest, _ := strings.Cut(sentence, " ")
	return tokens(lines(properName.FindAllString(rest, -1)...)).without(titles)
}

var titles = tokens("Mr Mrs Ms Miss Dr Prof")

func findings(answer string) (list []finding) {
	end := len(answer)
	for _, at := range slices.Backward(append([][]int{{0, 0, -1}}, findingStart.FindAllStringSubmatchIndex(answer, -1)...)) {
		f := finding{whole: strings.TrimSpace(answer[at[0]:end])}
		if f.text = f.whole; at[2] >= 0 {
			f.tool, f.arguments, f.text = answer[at[2]:at[3]], answer[at[4]:at[5]], strings.TrimSpace(answer[at[1]:end])
		}
		if end = at[0]; f.whole != "" {
			list = append(list, f)
		}
	}
	slices.Reverse(list)
	return list
}

type field struct{ key, value string }

func (f field) namedIn(text string) bool { return tokens(text).holdsAny(tokens(spaced(f.key))) }

func (f finding) fields() (list []field) {
	if isRecord(f.text) {
		for _, m := range fieldText.FindAllStringSubmatch(f.text, -1) {
			list = append(list, field{m[1] + m[4], m[2] + m[3] + m[5]})
		}
	}
	return list
}

// candidates are the values in some results that a parameter could take: the fields that are
// named like it, or else all fields, names and one-word results.
func candidates(results, parameter string) []string {
	var alike, all []string
	for _, f := range findings(results) {
		switch fields := f.fields(); {
		case f.failed() || len(f.text) > maxRecord:
		case len(fields) > 0:
			for _, field := range fields {
				if all = append(all, field.value); field.namedIn(spaced(parameter)) {
					alike = append(alike, field.value)
				}
			}
		case !strings.ContainsAny(f.text, " \n"):
			all = append(all, f.text)
		default:
			names := properName.FindAllString(strings.TrimPrefix(f.text, "The "), -1)
			all = append(all, slices.DeleteFunc(names, func(name string) bool { return len(tokens(name)) == 0 })...) // "It" only starts a sentence
		}
	}
	if len(alike) > 0 {
		all = alike
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// highlights says in words what an answer holds for a task: the fields that the task names, and
// the results that are just a name. A weak model takes the wrong value from a bare result.
func highlights(answer, task string) string {
	var list []string
	for _, f := range findings(answer) {
		fields := slices.DeleteFunc(f.fields(), func(field field) bool { return !field.namedIn(task) })
		if f.text != "" && properName.FindString(f.text) == f.text {
			fields = []field{{lookupName.ReplaceAllString(spaced(f.tool), ""), f.text}}
		}
		for _, field := range fields {
			if f.arguments != "" {
				list = append(list, "The "+field.key+" of "+f.arguments+" is "+field.value+".")
			}
		}
	}
	return lines(list...)
}
