package cli

import (
	"bufio"
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/app/results"
)

func (a *app) resultsCommand() *cobra.Command {
	var asCSV, bom, raw bool
	cmd := &cobra.Command{
		Use:   "results JOB",
		Short: "Print a record for each subtask, in input order",
		Long: "Print a record for each of the coordinator's subtasks, in input order, as JSON Lines or CSV.\n" +
			"It works while the job runs.",
		Example: "  usho results labels | jq .output\n  usho results labels --csv --bom > labelled.csv",
	}
	cmd.Flags().BoolVar(&asCSV, "csv", false, "write the input's columns and the answer's fields, safe to open in a spreadsheet")
	cmd.Flags().BoolVar(&bom, "bom", false, "start the CSV with a byte-order mark, which Excel needs to read UTF-8")
	cmd.Flags().BoolVar(&raw, "raw", false, "leave the CSV's cells as they are, even those that a spreadsheet would run as formulas")
	return a.onJob(cmd, func(ctx context.Context, c *usho.Client, job usho.Job) error {
		write := results.JSONLines
		switch {
		case asCSV && a.json:
			return usagef("give --csv or --json, not both")
		case bom && !asCSV:
			return usagef("--bom goes with --csv")
		case asCSV && raw && a.stdout.Terminal:
			write = results.TerminalCSV
		case asCSV && raw:
			write = results.RawCSV
		case asCSV:
			write = results.CSV
		}
		out := bufio.NewWriter(a.stdout)
		if bom {
			_, _ = out.WriteRune('\ufeff') // Flush has the error
		}
		return cmp.Or(write(out, c.Results(ctx, job.ID)), out.Flush())
	})
}
