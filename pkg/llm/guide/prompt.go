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

const planPrompt = `Split the request into steps, one for each use of a tool, as JSON. Keep the names and numbers of the request. If a tool needs a value that the request does not give, look it up first.

Examples, with the tools find_book(title), find_address(name), send_mail(to, text) and compute(a, b):
Request: Where does Kim live? Also email Sam that I am late.
{"steps":[{"task":"Where does Kim live?","tool":"find_address"},{"task":"Email Sam that I am late.","tool":"send_mail"}]}
Request: Email the author of Emma a thank-you.
{"steps":[{"task":"Who is the author of Emma?","tool":"find_book"},{"task":"Email that author a thank-you.","tool":"send_mail"}]}
Request: What colour is grass?
{"steps":[{"task":"What colour is grass?","tool":"general_knowledge"}]}
Request: Wer hat Ulysses geschrieben?
{"steps":[{"task":"Wer hat Ulysses geschrieben?","tool":"find_book"}]}
Request: What is the address of the publisher of Beloved?
{"steps":[{"task":"Who is the publisher of Beloved?","tool":"find_book"},{"task":"What is the address of that publisher?","tool":"find_address"}]}
Request: How many pages do 6 copies of Dracula have?
{"steps":[{"task":"How many pages does Dracula have?","tool":"find_book"},{"task":"Multiply that number of pages by 6.","tool":"compute"}]}
`

// A weak model answers "no" to most questions, so these two have it choose between names.

const explainPrompt = `Is the request a job to do or a fact to find, or is it about the syntax of tool calls? Reply as JSON.
Request: Email Sam that I am late.
{"asks":"job"}
Request: Show me what a call to send_mail looks like.
{"asks":"syntax"}
Request: How much do 6 copies of Dracula weigh?
{"asks":"job"}
Request: Which tool would you use to find a book, and how? Don't run it.
{"asks":"syntax"}`

const changePrompt = `Does the request ask only for information, or for a change to be made? Reply as JSON.
Request: Who wrote Emma?
{"asks":"information"}
Request: Find the author of Emma and write to her.
{"asks":"change"}
Request: I have sold Dracula, so take it off my shelf.
{"asks":"change"}
Request: Show me my shelf.
{"asks":"information"}`

const (
	choosePrompt = "Choose the tool for the request, as JSON."
	whichFinds   = "Which tool finds the %s?"
	noSource     = " is in neither the request nor a result"
	eachPrompt   = `To repeat a step for many items, add "each_file" with a glob, or "each_row" with the name of a file of rows.`
	goOn         = `If the request is now done, reply {"calls":[]}. Otherwise make the next call.`
	onlyJSON     = "That could not be read (%v). Reply with only the JSON, in the form of the examples."
	callAgain    = "Nothing was run: %s. Write the call again."
	answerPrompt = "Request: %s\n\nResults:\n%s\n\nThe work is done. Tell the user the outcome of each part of the request, in short full sentences."
	answerAgain  = "%s is in none of the results. Reply again, and copy their numbers exactly."
)

// general is no tool. It gives a plan somewhere to put the steps that the model can answer by itself.
var general = option{Tool: llm.Tool{
	Name: "general_knowledge", Description: "Facts that everyone knows, and small talk.", Parameters: []byte(`{"properties":{"question":{}}}`),
}}

// Stored tasks are read back by these, so their wording is part of the format.
const (
	toolHeading  = "\nStart with the tool "
	givenHeading = "\n\nResults of the earlier steps:\n"
	lookOnly     = "\nOnly look this up, and change nothing." // only in older stored jobs
)

// roster lists what a plan may choose, under the description of each worker.
func roster(options []option) string {
	list := []string{"Your tools:"}
	for i, o := range options {
		if len(o.worker.Skills) > 0 && (i == 0 || options[i-1].worker.Name != o.worker.Name) {
			list = append(list, "# "+o.worker.Name+": "+o.worker.Description)
		}
		list = append(list, outline(o.Tool))
	}
	return lines(list...)
}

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
	if !isWorker(t) {
		t.Description = shorten(t.Description)
	}
	return fmt.Sprintf("%s(%s): %s", t.Name, strings.Join(names, ", "), t.Description)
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
