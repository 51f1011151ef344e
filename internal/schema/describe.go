package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/usho/usho/internal/text"
)

// A small model acts on a few short sentences, and is lost in more.
const (
	maxFaults  = 5
	maxChoices = 20
)

// fault is one thing that is wrong at one place in a value.
type fault struct {
	at   []string
	what jsonschema.ErrorKind
}

// describe says where doc is wrong and what should be there, as: tags[0] must be a string, not 5.
func describe(mismatch *jsonschema.ValidationError, doc any) string {
	faults := faultsOf(mismatch)
	slices.SortStableFunc(faults, func(a, b fault) int {
		return slices.CompareFunc(a.at, b.at, func(x, y string) int { return cmp.Or(len(x)-len(y), strings.Compare(x, y)) })
	})
	var sentences []string
	for _, f := range faults {
		path, value := locate(doc, f.at)
		sentence := cmp.Or(text.Shorten(path, 200), "the value") + " " + requirement(f.what, value)
		if slices.Contains(sentences, sentence) {
			continue
		}
		if len(sentences) == maxFaults {
			return strings.Join(sentences, "; ") + "; and more"
		}
		sentences = append(sentences, sentence)
	}
	return strings.Join(sentences, "; ")
}

func faultsOf(e *jsonschema.ValidationError) (faults []fault) {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			faults = append(faults, faultsOf(cause)...)
		}
	case *kind.AnyOf, *kind.OneOf:
		faults = nearestBranch(e)
	}
	if len(faults) == 0 {
		return []fault{{e.InstanceLocation, e.ErrorKind}}
	}
	return faults
}

// nearestBranch returns the faults of that branch of a union which the value was meant for. A branch
// for another type is not it, and nor is one with another constant in a field, as a tagged union has.
func nearestBranch(union *jsonschema.ValidationError) []fault {
	var nearest, tags []fault
	var types []string
	depth := len(union.InstanceLocation)
	for _, branch := range union.Causes {
		faults := faultsOf(branch)
		tag := slices.IndexFunc(faults, func(f fault) bool {
			n := len(choicesOf(f))
			return len(f.at) == depth && n > 0 || len(f.at) == depth+1 && n == 1
		})
		switch other, ok := faults[0].what.(*kind.Type); {
		case ok && len(faults[0].at) == depth:
			types = append(types, other.Want...)
		case tag >= 0:
			tags = append(tags, faults[tag])
		case nearest == nil || len(faults) < len(nearest):
			nearest = faults
		}
	}
	switch {
	case nearest != nil:
		return nearest
	case tags != nil:
		all := &kind.Enum{}
		for _, f := range tags {
			if slices.Equal(f.at, tags[0].at) {
				all.Want = append(all.Want, choicesOf(f)...)
			}
		}
		return []fault{{tags[0].at, all}}
	case types != nil:
		slices.Sort(types)
		return []fault{{union.InstanceLocation, &kind.Type{Want: slices.Compact(types)}}}
	}
	return nil
}

func choicesOf(f fault) []any {
	switch k := f.what.(type) {
	case *kind.Const:
		return []any{k.Want}
	case *kind.Enum:
		return k.Want
	}
	return nil
}

// locate returns the value at a place, and the place as a program would write it.
func locate(value any, at []string) (path string, found any) {
	for _, key := range at {
		switch parent := value.(type) {
		case []any:
			if i, err := strconv.Atoi(key); err == nil && 0 <= i && i < len(parent) {
				path, value = path+"["+key+"]", parent[i]
			}
		case map[string]any:
			path, value = path+"."+key, parent[key]
		}
	}
	return strings.TrimPrefix(path, "."), value
}

var typeNames = map[string]string{
	"object": "an object", "array": "an array", "string": "a string", "number": "a number", "integer": "an integer",
	"boolean": "a boolean", "null": "null",
}

// requirement is the rest of a sentence that starts with the value's place.
func requirement(what jsonschema.ErrorKind, value any) string {
	must := func(want string) string { return "must be " + want + ", not " + show(value) }
	switch k := what.(type) {
	case *kind.Type:
		var names []string
		for _, name := range k.Want {
			names = append(names, typeNames[name])
		}
		return must(strings.Join(names, " or "))
	case *kind.Const:
		return must(show(k.Want))
	case *kind.Enum:
		return must(list(k.Want, "or"))
	case *kind.Required:
		return "is missing " + list(k.Missing, "and")
	case *kind.AdditionalProperties:
		return "must not have " + list(slices.Sorted(slices.Values(k.Properties)), "or")
	case *kind.Minimum:
		return must("at least " + decimal(k.Want))
	case *kind.Maximum:
		return must("at most " + decimal(k.Want))
	case *kind.ExclusiveMinimum:
		return must("more than " + decimal(k.Want))
	case *kind.ExclusiveMaximum:
		return must("less than " + decimal(k.Want))
	case *kind.MultipleOf:
		return must("a multiple of " + decimal(k.Want))
	case *kind.MinLength:
		return fmt.Sprintf("must have %d or more characters, not %d", k.Want, k.Got)
	case *kind.MaxLength:
		return fmt.Sprintf("must have %d or fewer characters, not %d", k.Want, k.Got)
	case *kind.MinItems:
		return fmt.Sprintf("must have %d or more items, not %d", k.Want, k.Got)
	case *kind.MaxItems:
		return fmt.Sprintf("must have %d or fewer items, not %d", k.Want, k.Got)
	case *kind.Pattern:
		return must("text that matches the pattern " + text.Shorten(k.Want, 200))
	case *kind.Format: // only a schema's own patterns are checked so
		return "is not a valid " + k.Want + ": " + text.Shorten(k.Err.Error(), 200)
	case *kind.FalseSchema, *kind.Not:
		return "is not allowed"
	case *kind.OneOf:
		return "fits more than one of the schema's oneOf, and must fit just one"
	}
	return "is wrong: " + text.Shorten(what.LocalizedString(message.NewPrinter(language.English)), 200)
}

func show(value any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	s := strings.TrimSuffix(b.String(), "\n")
	if cut := text.Boundary(s, 80); cut < len(s) {
		return s[:cut] + "…"
	}
	return s
}

func list[T any](values []T, conjunction string) string {
	var shown []string
	for _, value := range values[:min(len(values), maxChoices)] {
		shown = append(shown, show(value))
	}
	if len(values) > maxChoices {
		shown = append(shown, fmt.Sprintf("%d others", len(values)-maxChoices))
	}
	if last := len(shown) - 1; last > 0 {
		return strings.Join(shown[:last], ", ") + " " + conjunction + " " + shown[last]
	}
	return cmp.Or(strings.Join(shown, ""), "absent")
}

func decimal(r *big.Rat) string {
	f, _ := r.Float64()
	return show(f)
}
