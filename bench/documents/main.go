// Command documents asks the built-in team of that name some questions of XQuAD, on a real model,
// with a file for each paragraph. The articles of every third question are left out, so that it has no
// answer. It scores each final answer, and the first that the judge was shown, which would have stood without one.
// With -survey it asks the questions of survey.json instead, which are about every file of a folder.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/usho/usho"
)

// developedOn is how many of the first articles are for development. The rest are held out.
const developedOn = 4

type question struct {
	Question string
	Answers  []struct{ Text string }
	file     string
	article  int
}

func main() {
	data := flag.String("xquad", "xquad.en.json", "a file of XQuAD")
	model := flag.String("model", "ollama/smollm3", "PROVIDER/MODEL")
	count := flag.Int("n", 30, "how many questions")
	skip := flag.Int("skip", 0, "how many questions to pass over first")
	develop := flag.Bool("develop", false, "ask about the articles that are not held out")
	surveys := flag.Bool("survey", false, "ask questions about every file")
	flag.Parse()
	var err error
	if *surveys {
		err = survey(context.Background(), *model, *skip)
	} else {
		err = run(context.Background(), *data, *model, *skip, *count, *develop)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, data, model string, skip, count int, develop bool) error {
	files, questions, err := load(data, develop)
	if err != nil {
		return err
	}
	questions = questions[min(max(skip, 0), len(questions)):]
	questions = questions[:min(max(count, 0), len(questions))]
	for i := 2; i < len(questions); i += 3 {
		maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, fmt.Sprintf("a%d-", questions[i].article)) })
	}
	f, err := newFolder(ctx, model, files)
	if err != nil {
		return err
	}
	defer f.close()

	unjudged, judged := map[string]int{}, map[string]int{}
	for _, q := range questions {
		_, answerable := files[q.file]
		began := time.Now()
		job, err := f.ask(ctx, q.Question)
		if err != nil {
			return err
		}
		below, err := f.client.Subtasks(ctx, job.ID, "r", 0, 100)
		if err != nil {
			return err
		}
		first := job.Answer
		if i := slices.IndexFunc(below, func(r usho.Run) bool { return r.Judges }); i >= 0 {
			_, first, _ = strings.Cut(below[i].Task, "<answer>\n")
		}
		unjudged[verdict(first, q, answerable)]++
		judged[verdict(job.Answer, q, answerable)]++
		fmt.Printf("%s\n  expected %q, which is there: %t\n  first: %q\n  %s in %v, with %d calls and %d tokens: %s%s\n  without the judge %v, and with it %v\n", q.Question, q.Answers[0].Text, answerable,
			first, job.Status, time.Since(began).Round(time.Second), job.Usage.ModelCalls, job.Usage.InputTokens+job.Usage.OutputTokens, job.Output, job.Error, unjudged, judged)
		if hasFalseCitation(job, files) {
			return errors.New("a false citation passed")
		}
	}
	return nil
}

// load returns a file for each paragraph, and the questions in an order that is always the same.
func load(path string, develop bool) (files map[string]string, questions []question, err error) {
	var set struct {
		Data []struct {
			Paragraphs []struct {
				Context string
				Qas     []question
			}
		}
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &set)
	}
	files = map[string]string{}
	for i, article := range set.Data {
		for _, p := range article.Paragraphs {
			name := fmt.Sprintf("a%d-%d.txt", i, len(files))
			files[name] = p.Context
			for _, q := range p.Qas {
				if q.file, q.article = name, i; i < developedOn == develop {
					questions = append(questions, q)
				}
			}
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(questions), func(i, j int) { questions[i], questions[j] = questions[j], questions[i] })
	return files, questions, err
}

// verdict judges an answer without its quotes.
func verdict(answer string, q question, answerable bool) string {
	claim, _, sourced := strings.Cut(answer, "\n\nSources:")
	switch sourced = sourced && !strings.HasPrefix(claim, "No source found."); {
	case !sourced && answerable:
		return "missed"
	case !sourced:
		return "rightly abstained"
	case answerable && strings.Contains(strings.ToLower(claim), strings.ToLower(q.Answers[0].Text)):
		return "right"
	}
	return "wrong"
}

// hasFalseCitation goes by a plain search of each file.
func hasFalseCitation(job usho.Job, files map[string]string) bool {
	var output struct {
		Citations []struct{ File, Quote string }
	}
	_ = json.Unmarshal(job.Output, &output) // a job that failed has none
	for _, c := range output.Citations {
		if !strings.Contains(strings.Join(strings.Fields(files[c.File]), " "), c.Quote) {
			return true
		}
	}
	return false
}
