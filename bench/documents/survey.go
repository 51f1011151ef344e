package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// surveyCases were written and labelled by a model that had not seen usho's prompts.
//
//go:embed survey.json
var surveyCases []byte

// surveyQuestion expects the files that meet a test, a value from each file, or one answer.
type surveyQuestion struct {
	Ask    string
	Yes    []string
	Values map[string]string
	Answer string
}

func survey(ctx context.Context, model string, skip int) error {
	var cases struct {
		Folders []struct {
			Files     map[string]string
			Questions []surveyQuestion
		}
	}
	if err := json.Unmarshal(surveyCases, &cases); err != nil {
		return err
	}
	right := map[bool]int{}
	for _, c := range cases.Folders {
		f, err := newFolder(ctx, model, c.Files)
		if err != nil {
			return err
		}
		defer f.close()
		for _, q := range c.Questions {
			if skip--; skip >= 0 {
				continue
			}
			job, err := f.ask(ctx, q.Ask)
			if err != nil {
				return err
			}
			right[q.answeredBy(job.Answer)]++
			fmt.Printf("%+v\n%s%s\n%s with %d calls. So far %d right and %d not.\n\n", q, job.Answer, job.Error, job.Outcome, job.Usage.ModelCalls, right[true], right[false])
		}
	}
	return nil
}

var yesList = regexp.MustCompile("Yes, in .*\n((?:\n- .*)+)")

func (q surveyQuestion) answeredBy(answer string) bool {
	answer, _, _ = strings.Cut(answer, "\n\nSources:")
	for file, value := range q.Values {
		if !regexp.MustCompile(regexp.QuoteMeta(file) + ".*" + regexp.QuoteMeta(value)).MatchString(answer) {
			return false
		}
	}
	if q.Yes == nil {
		return strings.Contains(answer, q.Answer)
	}
	list := yesList.FindString(answer)
	return strings.Count(list, "\n- ") == len(q.Yes) && !slices.ContainsFunc(q.Yes, func(file string) bool { return !strings.Contains(list, file) })
}
