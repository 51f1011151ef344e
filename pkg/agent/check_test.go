package agent_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/usho/usho/pkg/agent"
)

func polite(_ context.Context, answer *agent.Answer) error {
	if !strings.Contains(answer.Text, "please") {
		return &agent.Objection{Reason: "it lacks a please"}
	}
	answer.Text += "!"
	return nil
}

func TestAnObjectionGoesBackToTheModel(t *testing.T) {
	model, j := script(t, say("go"), say("go, please")), newJournal("task")
	equal(t, "answer", j.run(t, &agent.Agent{Model: model, Checks: []agent.Check{polite}}).Answer, "go, please!")
	contains(t, last(last(model.requests).Messages).Text, "it lacks a please")
	equal(t, "journalled objections", len(j.entries(agent.KindNote)), 1)
}

func TestACheckThatCannotRunStopsTheLoopAndLosesNothing(t *testing.T) {
	model, j := script(t, say("please")), newJournal("task")
	broken := func(context.Context, *agent.Answer) error { return errCrash }
	if _, err := (&agent.Agent{Model: model, Checks: []agent.Check{broken}}).Run(t.Context(), j.history()); !errors.Is(err, errCrash) {
		t.Fatal(err)
	}
	equal(t, "answer", j.run(t, &agent.Agent{Model: model, Checks: []agent.Check{polite}}).Answer, "please!")
	equal(t, "model calls", len(model.requests), 1)
}
