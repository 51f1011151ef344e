package agent

import (
	"errors"
	"fmt"
	"strings"

	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/pkg/llm"
)

// Everything that the loop itself says to a model.

// A stored history is recognised by these two, so their wording is part of its format.
const (
	outcomeUnknown = "error: this call was interrupted and its outcome is unknown: it may or may not have taken effect. " +
		"Check before you go on. Making the same call again needs a person's approval."
	summaryHeading = "Summary of the earlier steps:\n"
)

const (
	lastStep       = "You have no steps left. Call no tool, and give your best answer from what you have."
	repeating      = "You have repeated the same call and learned nothing new. Do something else, or give your answer."
	stopRepeating  = "You keep repeating the same call. Call no tool, and give your best answer from what you have."
	messageHeading = "The user adds this, and it overrides the task where they differ: "
	answerEmpty    = "That reply was empty. Give your answer."
	answerCut      = "That reply was cut short by the output limit. Give a shorter answer."
	noOutput       = "(no output)"
	summaryCut     = " [the rest of the summary did not fit]"
	resultEnds     = "\n[It ends with:]\n"
	readResult     = "Read on in a long result, or read one subtask's result, by its id."
)

var errBeforeAnswer = errors.New("this call was not run, since you wrote it before the user had answered. If it is still needed, make it again with their answer in mind")

func systemPrompt(a *Agent) string {
	prompt := strings.TrimSpace(a.Instructions)
	if len(a.Output) > 0 {
		prompt += fmt.Sprintf("\nYour final answer is only JSON that matches this schema: %s", a.Output)
	} else {
		prompt += "\nAnswer in the language of the task."
	}
	return strings.TrimSpace(prompt)
}

// taskAgain follows the results of calls that the model did not make. A small one overlooks them otherwise.
func taskAgain(task, advice string, asJSON bool) string {
	note := "Use those results for the task: " + text.Shorten(task, 500)
	if asJSON {
		note += "\nWhen you answer, write only the JSON."
	}
	return strings.TrimSpace(note + "\n" + advice)
}

func answerMalformed(fault error) string {
	return fmt.Sprintf("That answer can't be used: %v. Reply with only JSON that matches the schema.", fault)
}

func answerRefused(reason string) string {
	return "That answer was refused: " + reason + "\n\nPut that right, and then answer again."
}

func readOn(id string, offset, total int) string {
	return fmt.Sprintf("\n[%d more bytes: to read on, call read_result with id %q and offset %d]", total-offset, id, offset)
}

func unknownTool(name string, valid []string) error {
	if len(valid) == 0 {
		return fmt.Errorf("there is no tool named %q, nor any other: answer without one", name)
	}
	return fmt.Errorf("there is no tool named %q. The tools are: %s", name, strings.Join(valid, ", "))
}

func denied(reason string) error {
	if reason == "" {
		return errors.New("the user denied this call")
	}
	return fmt.Errorf("the user denied this call: %s", reason)
}

func summaryRequest(task, soFar, steps string, room int) llm.Request {
	text := "The task:\n" + task + "\n\n"
	if soFar != "" {
		text += "The summary so far:\n" + soFar + "\n\n"
	}
	return llm.Request{
		System: fmt.Sprintf("Summarise an agent's steps, so that it can go on from the summary alone. "+
			"Keep what was done, what is left, and every name, number and id that the task needs. Use at most %d words.", min(room/10, 1500)),
		Messages: []llm.Message{{Role: llm.RoleUser, Text: text + "The steps:\n" + steps}},
	}
}
