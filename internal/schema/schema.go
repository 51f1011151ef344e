// Package schema derives JSON Schemas from Go types and checks JSON against them.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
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
	_, err := compile(raw)
	return err
}

// Validate says, in words for a model or a person, why doc does not match the schema.
// An empty schema matches any JSON.
func Validate(raw json.RawMessage, doc []byte) error {
	var value any
	if err := json.Unmarshal(doc, &value); err != nil {
		return fmt.Errorf("not JSON: %w", err)
	}
	if len(raw) == 0 {
		return nil
	}
	s, err := compile(raw)
	if err != nil {
		return err
	}
	if err := s.Validate(value); err != nil {
		return errors.New(noise.ReplaceAllString(err.Error(), ""))
	}
	return nil
}

var noise = regexp.MustCompile(`validating root: |validating |/properties/`)

// maxCached bounds the cache in a process that sees ever new schemas.
const maxCached = 1024

var cache = struct {
	sync.Mutex
	bySource map[string]*jsonschema.Resolved
}{bySource: map[string]*jsonschema.Resolved{}}

func compile(raw json.RawMessage) (*jsonschema.Resolved, error) {
	cache.Lock()
	defer cache.Unlock()
	if r, ok := cache.bySource[string(raw)]; ok {
		return r, nil
	}
	var s jsonschema.Schema
	if err := json.Unmarshal(raw, &s); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	r, err := s.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	if len(cache.bySource) >= maxCached {
		clear(cache.bySource)
	}
	cache.bySource[string(raw)] = r
	return r, nil
}
