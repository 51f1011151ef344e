package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/app/cli/term"
	"github.com/usho/usho/internal/text"
)

// askQuestion puts a question to the person at the terminal.
func (a *app) askQuestion(ctx context.Context, q usho.Question) (line string, err error) {
	a.keyboard.Discard(ctx)
	fmt.Fprint(a.stderr, "\n", describeQuestion(a.stderr, q, numbered(q.Options)))
	for line == "" && err == nil {
		line, err = a.prompt(ctx, "Your answer: ")
	}
	if n, notNumber := strconv.Atoi(line); notNumber == nil && numbered(q.Options) && 1 <= n && n <= len(q.Options) {
		return q.Options[n-1], err
	}
	return line, err
}

// numbered reports whether a number can stand for an option, which it can't if some option starts with one.
func numbered(options []string) bool {
	return !slices.ContainsFunc(options, func(option string) bool { return option != strings.TrimLeft(option, "0123456789") })
}

func describeQuestion(out *term.Output, q usho.Question, numbers bool) string {
	lines := []string{text.Printable(q.Question)}
	for i, option := range q.Options {
		mark := "-"
		if numbers {
			mark = strconv.Itoa(i+1) + "."
		}
		lines = append(lines, "  "+mark+" "+term.Line(option, 200))
	}
	return quoted(out, q.Agent+" has a question", q.ID, strings.Join(lines, "\n"))
}

// textArgs are a job and some words.
func textArgs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 || len(args) > 2 {
			return fmt.Errorf("%s needs a job and then %s, in quotes", cmd.Name(), what)
		}
		return jobArgs(2)(cmd, args)
	}
}

func (a *app) answerCommand() *cobra.Command {
	var call string
	cmd := &cobra.Command{
		Use:     "answer JOB TEXT",
		Short:   "Answer a question that a job has asked",
		Long:    "Answer a question that a job has asked. The first answer stands. To give none, use `usho deny`.",
		Example: `  usho answer 3f2a "Use the March figures"`,
		Args:    textArgs("the answer"),
	}
	cmd.Flags().StringVar(&call, "call", "", "the `ID` of the question, if several wait")
	return a.onJob(cmd, func(ctx context.Context, c *usho.Client, job usho.Job) error {
		if err := c.Answer(ctx, job.ID, call, cmd.Flags().Arg(1)); err != nil {
			return err
		}
		return a.confirm(ctx, c, job, "Answered.")
	})
}

func (a *app) tellCommand() *cobra.Command {
	var o usho.TellOptions
	cmd := &cobra.Command{
		Use:   "tell JOB TEXT",
		Short: "Give a message to a job that is going",
		Long: "Give a message to a job that is going. The coordinator reads it before its next model call, and so does\n" +
			"each subtask that is going or yet to start.",
		Example: "  usho tell 3f2a \"Leave the vendor folder alone\"\n  usho tell 3f2a --run r-1-2 \"The test is in bill_test.go\"",
		Args:    textArgs("the message"),
	}
	cmd.Flags().StringVar(&o.Run, "run", "", "the one `RUN` that is to read it; r is the coordinator")
	return a.onJob(cmd, func(ctx context.Context, c *usho.Client, job usho.Job) error {
		if err := c.Tell(ctx, job.ID, cmd.Flags().Arg(1), o); err != nil {
			return err
		}
		return a.confirm(ctx, c, job, "Told.")
	})
}
