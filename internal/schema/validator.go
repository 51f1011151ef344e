package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/usho/usho/internal/text"
)

const (
	maxDepth   = 256    // of objects and arrays, in a schema or in what is checked
	maxObjects = 10_000 // in a schema

	// A step applies one subschema to one value.
	baseSteps     = 100_000
	stepsPerValue = 50
	patternTime   = time.Second
)

// base is the address that the library knows a schema by.
const base = "usho://schema/"

// stepFormat is a format that every subschema is given, because the library has no other hook that
// can count its work and stop it. It replaces the schema's own format, which is only a note.
const stepFormat = "step"

var errTooCostly = errors.New("checking takes too many steps: simplify the schema's anyOf, oneOf, allOf or pattern, or nest the value less deeply")

// validator is a compiled schema, with a bound on its work: a few unions that refer to each other
// can take exponential time.
type validator struct {
	mu     sync.Mutex
	schema *jsonschema.Schema
	steps  int // left in the present check
	passed recent
}

func compile(raw json.RawMessage) (*validator, error) {
	var doc any
	if err := json.Unmarshal(raw, &doc); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	v := &validator{}
	if err := v.load(doc); err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	return v, nil
}

func (v *validator) load(doc any) (err error) {
	switch depth, objects, _ := measure(doc); {
	case depth > maxDepth:
		return fmt.Errorf("it is nested %d deep, and the limit is %d; flatten it", depth, maxDepth)
	case objects > maxObjects:
		return fmt.Errorf("it has %d objects, and the limit is %d; leave out the definitions that are not needed", objects, maxObjects)
	}
	c := jsonschema.NewCompiler()
	c.DefaultDraft(normalize(doc))
	c.UseLoader(jsonschema.SchemeURLLoader{}) // it has no scheme, so a $ref reads no file and no URL
	c.UseRegexpEngine(v.compilePattern)
	c.RegisterFormat(&jsonschema.Format{Name: stepFormat, Validate: v.step})
	c.AssertFormat()
	if err := c.AddResource(base, doc); err != nil {
		return err
	}
	if v.schema, err = c.Compile(base); err != nil {
		return explain(err, doc)
	}
	// What would fail on any value should fail now, before a model is paid for one.
	mismatch, err := v.validate(nil, 1)
	if mismatch != nil && hasCycle(mismatch) {
		return errors.New("a $ref leads back to itself; refer to an enclosing schema only from its properties or items")
	}
	return err
}

// explain puts the library's refusal of a schema into plain words.
func explain(err error, doc any) error {
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("the $ref %q points outside the schema, and no file or URL is loaded; copy what it names into $defs", strings.TrimPrefix(load.URL, base))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if mismatch, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			return errors.New(describe(mismatch, doc))
		}
	}
	return errors.New(text.Shorten(strings.ReplaceAll(err.Error(), base, ""), 300))
}

func hasCycle(e *jsonschema.ValidationError) bool {
	_, cycle := e.ErrorKind.(*kind.RefCycle)
	return cycle || slices.ContainsFunc(e.Causes, hasCycle)
}

// validate returns how a value of that many parts fails to match, or an error if it can't tell.
func (v *validator) validate(value any, parts int) (*jsonschema.ValidationError, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.steps = baseSteps + stepsPerValue*parts
	err := v.schema.Validate(value)
	if v.steps < 0 {
		return nil, errTooCostly
	}
	if mismatch, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return mismatch, nil
	}
	return nil, err
}

func (v *validator) step(any) error {
	if v.steps--; v.steps < 0 {
		return errTooCostly
	}
	return nil
}

// compilePattern prefers Go's engine, which takes linear time. It lacks the look-aheads, \u escapes
// and emoji classes of JavaScript, which Zod and Pydantic write.
func (v *validator) compilePattern(source string) (jsonschema.Regexp, error) {
	if re, err := regexp.Compile(source); err == nil {
		return re, nil
	}
	re, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil { // the Unicode mode refuses needless escapes, such as \_
		re, err = regexp2.Compile(source, regexp2.ECMAScript)
	}
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = patternTime
	return ecmaPattern{re, v}, nil
}

type ecmaPattern struct {
	*regexp2.Regexp
	v *validator
}

func (p ecmaPattern) MatchString(s string) bool {
	if p.v.steps < 0 {
		return false
	}
	matched, err := p.Regexp.MatchString(s)
	if err != nil {
		p.v.steps = -1
	}
	return matched
}

// measure returns how deeply a decoded value is nested, and how many objects and values it has.
func measure(value any) (depth, objects, values int) {
	var children []any
	switch value := value.(type) {
	case map[string]any:
		children, objects = slices.Collect(maps.Values(value)), 1
	case []any:
		children = value
	default:
		return 0, 0, 1
	}
	for _, child := range children {
		d, o, n := measure(child)
		depth, objects, values = max(depth, d), objects+o, values+n
	}
	return depth + 1, objects, values + 1
}
