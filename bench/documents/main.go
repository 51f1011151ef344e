// Command documents asks the built-in team of that name some questions of XQuAD, on a real model,
// with a file for each paragraph. Every third article is left out, and every third question is about one of those, so
// that it has no answer. It scores each final answer, and the first that the judge was shown, which would have stood without one.
// With -survey it asks the questions of survey.json instead, which are about every file of a folder.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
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
	Question   string
	Answers    []struct{ Text string }
	answerable bool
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
	f, err := newFolder(ctx, model, files)
	if err != nil {
		return err
	}
	defer f.close()

	unjudged, judged := map[string]int{}, map[string]int{}
	for _, q := range questions {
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
		unjudged[verdict(first, q)]++
		judged[verdict(job.Answer, q)]++
		fmt.Printf("%s\n  expected %q, which is there: %t\n  first: %q\n  %s in %v, with %d calls and %d tokens: %s%s\n  without the judge %v, and with it %v\n", q.Question, q.Answers[0].Text, q.answerable,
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
	pools := map[bool][]question{}
	for i, article := range set.Data {
		for j, p := range article.Paragraphs {
			name, kept := fmt.Sprintf("a%d-%d.txt", i, j), i%3 != 2
			if kept {
				files[name] = p.Context
			}
			for _, q := range p.Qas {
				if q.answerable = kept; i < developedOn == develop {
					pools[kept] = append(pools[kept], q)
				}
			}
		}
	}
	for _, pool := range pools {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
	}
	for i := range min(len(pools[true])/2, len(pools[false])) {
		questions = append(questions, pools[true][2*i], pools[true][2*i+1], pools[false][i])
	}
	return files, questions, err
}

// verdict judges an answer without its quotes. It is right if it has XQuAD's own words, so read those that it calls wrong.
func verdict(answer string, q question) string {
	claim, _, sourced := strings.Cut(answer, "\n\nSources:")
	switch sourced = sourced && !strings.HasPrefix(claim, "No source found."); {
	case answer == "":
		return "failed"
	case !sourced && q.answerable:
		return "missed"
	case !sourced:
		return "rightly abstained"
	case q.answerable && strings.Contains(strings.ToLower(claim), strings.ToLower(q.Answers[0].Text)):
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
