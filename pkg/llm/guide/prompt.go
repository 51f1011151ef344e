package guide

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
)

// Everything that guidance says to a model. What never changes comes first, where a server can
// cache it. The JSON has no spaces: they cost tokens, and some tokenizers split them badly.

const callsPrompt = `You turn a request into tool calls, as JSON. Take every argument from the request or from what is known. Make no call if no tool fits.

Examples, with the tools find_book(title) and send_mail(to, text):
Request: Look up Emma and Dracula.
{"calls":[{"name":"find_book","arguments":{"title":"Emma"}},{"name":"find_book","arguments":{"title":"Dracula"}}]}
Request: How deep is the Nile?
{"calls":[]}
Known: find_book(Emma): by Austen
Request: Mail Sam the name of that author.
{"calls":[{"name":"send_mail","arguments":{"to":"Sam","text":"Austen"}}]}
`

var exampleNames = tokens("Emma Dracula Austen Sam")

const planPrompt = `Split the request into simple steps, and give each step to the right worker, as JSON. Keep the words of the request. If a step needs a fact that must be looked up, look it up first.

Examples, with the workers library, mail, maps, sums and general:
Request: How far is Leeds from York? Also email Sam that I am late.
{"steps":[{"task":"How far is Leeds from York?","worker":"maps"},{"task":"Email Sam that I am late.","worker":"mail"}]}
Request: Email the author of Emma a thank-you.
{"steps":[{"task":"Who is the author of Emma?","worker":"library"},{"task":"Email that author a thank-you.","worker":"mail"}]}
Request: What colour is grass?
{"steps":[{"task":"What colour is grass?","worker":"general"}]}
Request: How many pages do 6 copies of Dracula have?
{"steps":[{"task":"How many pages does Dracula have?","worker":"library"},{"task":"Multiply that number of pages by 6.","worker":"sums"}]}
`

// generalist is no worker. It gives a model somewhere to put the steps that it can answer itself.
var generalist = llm.Tool{Name: "general", Description: smallTalk, Skills: []llm.Tool{
	{Name: "general_knowledge", Description: smallTalk, Parameters: []byte(`{"properties":{"question":{}}}`)},
}}

const (
	smallTalk    = "Common knowledge, language and small talk."
	choosePrompt = "Choose the tool for the request, as JSON.\nYour tools:"
	lookOnly     = "\nOnly look this up, and change nothing."
	nothingFound = "No tool of mine can find that."
	eachPrompt   = `To repeat a step for many items, add "each_file" with a glob, or "each_row" with the name of a file of rows.`
	givenHeading = "\n\nResults of the earlier steps:\n"
	goOn         = `If the request is now done, reply {"calls":[]}. Otherwise make the next call.`
	onlyJSON     = "That could not be read (%v). Reply with only the JSON, in the form of the examples."
	answerPrompt = "Reply to the request in plain sentences, with a sentence for each result. Copy names and numbers exactly."
	briefly      = "Answer in one sentence."
)

// question is a task, after what is known about it.
func question(known, task string) string {
	if known != "" {
		known = "Known: " + known
	}
	return lines(known, "Request: "+task)
}

// signature shows a tool as a function, in far fewer tokens than its schema takes.
func signature(t llm.Tool) string {
	p := parametersOf(t)
	if p.refers {
		return fmt.Sprintf("%s(%s): %s", t.Name, compact(t.Parameters), t.Description)
	}
	var params, notes []string
	for _, m := range p.properties {
		name := m.Key
		if !slices.Contains(p.required, name) {
			name += "?"
		}
		kind, description := describe(m.Value)
		params = append(params, name+": "+kind)
		if description != "" {
			notes = append(notes, " "+m.Key+": "+description)
		}
	}
	return lines(fmt.Sprintf("%s(%s): %s", t.Name, strings.Join(params, ", "), t.Description), lines(notes...))
}

// outline is a signature with only the names of the parameters.
func outline(t llm.Tool) string {
	var names []string
	for _, m := range parametersOf(t).properties {
		names = append(names, m.Key)
	}
	return fmt.Sprintf("%s(%s): %s", t.Name, strings.Join(names, ", "), shorten(t.Description))
}

// describe splits a schema into its description and the rest, in brief where it is simple.
func describe(schema json.RawMessage) (kind, description string) {
	members, _ := loose.AsObject(schema)
	description, _ = loose.AsString(members.Get("description"))
	members = slices.DeleteFunc(members, func(m loose.Member) bool { return m.Key == "description" })
	kind, simple := loose.AsString(members.Get("type"))
	switch {
	case members.Get("enum") != nil:
		kind = strings.Join(values(members.Get("enum")), "|")
	case !simple || len(members) > 1:
		kind = compact(members.JSON())
	}
	return kind, description
}

func compact(raw json.RawMessage) string {
	var b bytes.Buffer
	if json.Compact(&b, raw) != nil {
		return string(raw)
	}
	return b.String()
}
