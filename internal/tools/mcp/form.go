package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/usho/usho/internal/caller"
	"github.com/usho/usho/internal/schema"
)

// form is what a server asks for: a flat object of strings, numbers, booleans and choices.
type form struct {
	Properties map[string]field `json:"properties"`
	Required   []string         `json:"required"`

	message string
	schema  json.RawMessage
}

type field struct {
	Type        string   `json:"type"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Enum        []string `json:"enum"`
	OneOf       []struct {
		Const string `json:"const"`
	} `json:"oneOf"`
}

func formOf(params *sdk.ElicitParams) form {
	f := form{message: cmp.Or(strings.TrimSpace(params.Message), "The tool asks:")}
	if params.RequestedSchema != nil {
		f.schema, _ = usableSchema(params.RequestedSchema)
		_ = json.Unmarshal(f.schema, &f) // what does not fit is left for the schema to check
	}
	return f
}

// fill asks until an answer fits the form, or is declined.
func (f form) fill(ask func(question string, options []string) (caller.Answer, error)) (*sdk.ElicitResult, error) {
	question, options := f.question()
	for try, complaint := 2, ""; ; try++ {
		answer, err := ask(complaint+question, options)
		if err != nil {
			return nil, err
		} else if answer.Declined || len(f.Properties) == 0 && isNo(answer.Text) {
			return &sdk.ElicitResult{Action: "decline"}, nil
		}
		content, err := f.content(strings.TrimSpace(answer.Text))
		if err == nil {
			return &sdk.ElicitResult{Action: "accept", Content: content}, nil
		}
		complaint = fmt.Sprintf("That answer can't be used: %v. This is try %d.\n", err, try)
	}
}

// main is the field that a plain answer fills, or "" if several are needed.
func (f form) main() string {
	if len(f.Properties) == 1 {
		return slices.Collect(maps.Keys(f.Properties))[0]
	} else if len(f.Required) == 1 {
		return f.Required[0]
	}
	return ""
}

func (f form) question() (text string, options []string) {
	if len(f.Properties) == 0 {
		return f.message, field{Type: "boolean"}.options()
	}
	lines := []string{f.message}
	for _, name := range slices.Sorted(maps.Keys(f.Properties)) {
		p, need := f.Properties[name], "optional"
		if slices.Contains(f.Required, name) {
			need = "needed"
		}
		kind := cmp.Or(strings.Join(p.options(), "|"), p.Type)
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("- %s (%s, %s): %s", name, kind, need, cmp.Or(p.Description, p.Title)), ": "))
	}
	if main := f.main(); main == "" {
		lines = append(lines, "Answer with a JSON object of those fields.")
	} else if len(f.Properties) > 1 {
		lines = append(lines, "Answer with the "+main+", or with a JSON object of those fields.")
	}
	return strings.Join(lines, "\n"), f.Properties[f.main()].options()
}

func (p field) options() []string {
	if p.Type == "boolean" {
		return []string{"yes", "no"}
	}
	options := slices.Clip(p.Enum)
	for _, choice := range p.OneOf {
		options = append(options, choice.Const)
	}
	return options
}

func isYes(s string) bool { return slices.Contains([]string{"y", "yes", "true"}, strings.ToLower(s)) }
func isNo(s string) bool  { return slices.Contains([]string{"n", "no", "false"}, strings.ToLower(s)) }

// content reads an answer as the whole object, or else as the value of the main field.
func (f form) content(answer string) (content map[string]any, err error) {
	main := f.main()
	switch whole := json.Unmarshal([]byte(answer), &content) == nil && content != nil; {
	case len(f.Properties) == 0 && isYes(answer):
		return map[string]any{}, nil
	case len(f.Properties) == 0:
		return nil, errors.New("say yes or no")
	case !whole && main == "":
		return nil, errors.New("it is not a JSON object")
	case !whole:
		content = map[string]any{main: f.Properties[main].value(answer)}
	}
	data, _ := json.Marshal(content) // it came from JSON
	return content, schema.Validate(f.schema, data)
}

func (p field) value(answer string) (value any) {
	if p.Type == "boolean" && (isYes(answer) || isNo(answer)) {
		return isYes(answer)
	} else if p.Type == "string" || json.Unmarshal([]byte(answer), &value) != nil {
		return answer
	}
	return value
}
