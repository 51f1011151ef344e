package web

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// field is a part of an answer, for somebody who writes no schema.
type field struct {
	Name        string   `json:"name"`
	Type        string   `json:"type"`
	Labels      []string `json:"labels"`
	Description string   `json:"description"`
}

// schemaOf describes an object with all of the fields, or is nil. A field that a form has left blank does not count.
func schemaOf(fields []field) (json.RawMessage, error) {
	object := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	for i, f := range fields {
		switch f.Name = strings.TrimSpace(f.Name); {
		case f.Name == "" && len(f.Labels) == 0 && f.Description == "":
			continue
		case f.Name == "":
			return nil, invalid("field %d needs a name", i+1)
		case object.Properties[f.Name] != nil:
			return nil, invalid("two fields are called %.80q: rename one", f.Name)
		}
		property, err := f.schema()
		if err != nil {
			return nil, err
		}
		property.Description = f.Description
		object.Properties[f.Name], object.Required = property, append(object.Required, f.Name)
	}
	if object.PropertyOrder = object.Required; len(object.Required) == 0 {
		return nil, nil
	}
	return json.Marshal(object)
}

func (f field) schema() (*jsonschema.Schema, error) {
	label := &jsonschema.Schema{Type: "string"}
	for _, l := range f.Labels {
		if l = strings.TrimSpace(l); l != "" && !slices.Contains(label.Enum, any(l)) {
			label.Enum = append(label.Enum, l)
		}
	}
	switch kind := cmp.Or(f.Type, "label"); {
	case !slices.Contains([]string{"label", "labels", "text", "number", "boolean"}, kind):
		return nil, invalid("the type of the field %.80q must be label, labels, text, number or boolean", f.Name)
	case strings.HasPrefix(kind, "label") && len(label.Enum) < 2:
		return nil, invalid("the field %.80q needs two or more labels to choose from, or another type", f.Name)
	case kind == "label":
		return label, nil
	case kind == "labels":
		return &jsonschema.Schema{Type: "array", Items: label}, nil
	case len(label.Enum) > 0:
		return nil, invalid("the field %.80q has labels, but the type %s: remove them, or choose a type with labels", f.Name, kind)
	case kind == "text":
		return &jsonschema.Schema{Type: "string"}, nil
	default:
		return &jsonschema.Schema{Type: kind}, nil
	}
}
