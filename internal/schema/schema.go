// Package schema derives JSON Schemas from Go types and checks JSON against them.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// For derives the schema of T, with properties in the order of its fields.
func For[T any]() (json.RawMessage, error) {
	s, err := jsonschema.For[T](nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(s)
}

// Check reports whether raw is a schema that [Validate] can use.
func Check(raw json.RawMessage) error {
	_, err := cached(raw)
	return err
}

// Validate says, in words for a model or a person, why doc does not match the schema.
// An empty schema matches any JSON.
func Validate(raw json.RawMessage, doc []byte) error {
	var v *validator
	var err error
	if len(raw) > 0 {
		if v, err = cached(raw); err == nil && v.passed.has(doc) {
			return nil
		}
	}
	var value any
	if err := json.Unmarshal(doc, &value); err != nil {
		return fmt.Errorf("not JSON: %w", err)
	}
	if v == nil || err != nil {
		return err
	}
	depth, _, values := measure(value)
	if depth > maxDepth {
		return fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	mismatch, err := v.validate(value, values)
	if mismatch != nil {
		return errors.New(describe(mismatch, value))
	} else if err == nil {
		v.passed.add(doc)
	}
	return err
}

// maxCached bounds the cache in a process that sees ever new schemas.
const maxCached = 1024

var cache = struct {
	sync.Mutex
	bySource map[string]*validator
}{bySource: map[string]*validator{}}

func cached(raw json.RawMessage) (*validator, error) {
	cache.Lock()
	v, ok := cache.bySource[string(raw)]
	cache.Unlock()
	if ok {
		return v, nil
	}
	v, err := compile(raw)
	if err != nil {
		return nil, err
	}
	cache.Lock()
	defer cache.Unlock()
	if len(cache.bySource) >= maxCached {
		clear(cache.bySource)
	}
	cache.bySource[string(raw)] = v
	return v, nil
}
