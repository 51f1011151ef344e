package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/app/cli/progress"
	"github.com/usho/usho/internal/app/cli/term"
)

// maxUndone is how many failed subtasks are listed after a job.
const maxUndone = 20

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff JOB [RUN]",
		Short: "Print a job's changes as a patch",
		Long: "Print a job's changes as a patch: those that have landed if its agents isolate, or else those that a submitted\n" +
			"job made to its snapshot. With RUN, print that subtask's change, whether it has landed or not.",
		Example: "  usho diff 3f2a\n  usho diff 3f2a r-1-2",
		Args:    jobArgs(2),
	}
	return a.onJob(cmd, func(ctx context.Context, c *usho.Client, job usho.Job) error {
		run := cmd.Flags().Arg(1)
		patch, err := c.DiffRun(ctx, job.ID, run)
		switch {
		case err != nil:
			return err
		case a.json:
			return a.printJSON(patch)
		case patch == "" && run != "":
			a.say("Run %s has changed no file.", run)
		case patch == "":
			a.say("Job %s has changed no file.", job.ID)
		case term.IsTerminal(os.Stdout): // elsewhere it must stay exact
			patch = a.stdout.Diff(patch)
		}
		_, err = io.WriteString(a.stdout, patch)
		return err
	})
}

func (a *app) applyCommand() *cobra.Command {
	var o usho.ApplyOptions
	cmd := &cobra.Command{
		Use:   "apply JOB",
		Short: "Bring a job's checked changes into your files, or onto a branch",
		Long: "Merge the changes that have landed in a job into your files. If yours have changed in ways that conflict, nothing\n" +
			"is changed. With --branch, make a new branch with a commit for each subtask, and leave the checkout alone.",
		Example: "  usho apply 3f2a\n  usho apply 3f2a --branch new-logger",
	}
	cmd.Flags().StringVar(&o.Branch, "branch", "", "make a new branch of this `NAME` instead")
	cmd.Flags().StringVarP(&o.Dir, "directory", "C", "", "the `DIR` to apply to (default: a local job's workspace, else the current directory)")
	completeFlag(cmd, "directory", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	return a.onJob(cmd, func(ctx context.Context, c *usho.Client, job usho.Job) error {
		if o.Branch == "" && cmd.Flags().Changed("branch") {
			return usagef("--branch needs a name")
		}
		done, err := c.Apply(ctx, job.ID, o)
		switch {
		case err != nil:
			return err
		case a.json:
			return a.printJSON(done)
		case done.Uncommitted:
			a.say("Made the branch %s with %s, after one for the uncommitted work that the job started from.", done.Branch, progress.Plural(done.Commits, "commit"))
		case done.Branch != "":
			a.say("Made the branch %s with %s.", done.Branch, progress.Plural(done.Commits, "commit"))
		case len(done.Files) == 0:
			a.say("%s has the job's changes already.", done.Dir)
		default:
			for _, file := range done.Files {
				fmt.Fprintln(a.stdout, term.Line(file, 1000))
			}
			a.say("Changed %s in %s.", progress.Plural(len(done.Files), "file"), done.Dir)
		}
		if job.Status != usho.Done {
			a.warn("the job is %s, so these are only the changes that have landed so far", job.Status)
		}
		return a.listConcerns(ctx, c, job)
	})
}

// explainChanges says what a job that isolates has landed, what it has not, and how to get it.
func (a *app) explainChanges(ctx context.Context, c *usho.Client, job usho.Job) error {
	if job.Changes == nil || job.Status != usho.Done && job.Status != usho.Failed {
		return nil
	}
	if err := a.listConcerns(ctx, c, job); err != nil {
		return err
	}
	if job.Changes.Landed == 0 {
		a.say("No change landed, and your files are as they were.")
		return nil
	}
	a.say("%s landed, and your files are as they were.\nTo read the patch: %s\nTo take it: %s, or add --branch NAME",
		progress.Plural(job.Changes.Landed, "change"), a.jobCommand("diff", job), a.jobCommand("apply", job))
	return nil
}

// listConcerns names what a reader of the job's change should know: the subtasks that failed, and the tests that it touches.
func (a *app) listConcerns(ctx context.Context, c *usho.Client, job usho.Job) error {
	failed := 0
	for r, err := range c.Results(ctx, job.ID) {
		if err != nil {
			return err
		} else if r.Status != usho.Failed {
			continue
		}
		if failed++; failed == 1 {
			a.say("Not done:")
		} else if failed > maxUndone {
			a.say("  and more: %s lists them all", a.jobCommand("results", job))
			break
		}
		a.say("  %s %s\n    %s", r.Run, term.Line(r.Task, 100), briefError(r.Error))
	}
	if tests := job.Changes.Tests; len(tests) > 0 {
		a.warn("the change edits or deletes tests, so read these before you trust its check: %s", term.Line(strings.Join(tests, ", "), 2000))
	}
	return nil
}

// briefError is an error's first line and its end, where a check says how it went.
func briefError(message string) string {
	lines := strings.Split(strings.TrimSpace(message), "\n")
	if len(lines) > 4 {
		lines = append([]string{lines[0], "…"}, lines[len(lines)-3:]...)
	}
	return term.Line(strings.Join(lines, " "), 400)
}
