package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

//go:embed tasks.jsonl
var tasks []byte

// task is a job for one of the teams. Its id starts with its kind.
type task struct {
	ID, Team, Task string
	// Want are patterns that the answer must hold, each as a whole word or number.
	Want []string
	// Effects are patterns for the changes that the job must make: one each, and no other.
	Effects []string
}

func teamTrials() ([]trial, error) {
	var trials []trial
	for line := range bytes.Lines(tasks) {
		var t task
		if err := json.Unmarshal(line, &t); err != nil {
			return nil, err
		}
		kind, _, _ := strings.Cut(t.ID, "-")
		suite := "team"
		if kind == "held" {
			suite, kind = "held back", ""
		}
		trials = append(trials, trial{id: t.ID, suite: suite, kind: kind, run: t.run})
	}
	return trials, nil
}

func (t task) run(ctx context.Context, l loop) error {
	spec := teams[t.Team]
	var w world
	spec.Funcs = w.tools()
	answer, err := l.answer(ctx, t.Task, &spec)
	if err != nil {
		return err
	}
	return t.check(answer, w.effects)
}

var thousands = regexp.MustCompile(`(\d),(\d{3})`)

func (t task) check(answer string, effects []string) error {
	bare := thousands.ReplaceAllString(thousands.ReplaceAllString(answer, "$1$2"), "$1$2")
	for _, want := range t.Want {
		if !regexp.MustCompile(`(?i)(?:^|[^\w.-])(?:` + want + `)(?:\.0+)?(?:$|[^\w.]|\.(?:$|\D))`).MatchString(bare) {
			return fmt.Errorf("%s is not in the answer %q", want, answer)
		}
	}
	left := slices.Clone(effects)
	for _, want := range t.Effects {
		i := slices.IndexFunc(left, regexp.MustCompile("(?i)"+want).MatchString)
		if i < 0 {
			return fmt.Errorf("%s is not among the changes %q", want, effects)
		}
		left = slices.Delete(left, i, i+1)
	}
	if len(left) > 0 {
		return fmt.Errorf("nobody asked for the changes %q", left)
	}
	if strings.TrimSpace(answer) == "" {
		return fmt.Errorf("there is no answer after the changes %q", effects)
	}
	return nil
}
