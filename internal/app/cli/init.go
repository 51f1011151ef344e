package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/usho/usho/pkg/team"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented team file that runs as it is",
		Long: "Write a commented team file that runs as it is: team.yaml, unless FILE names another.\n" +
			"team.schema.json goes beside it, and gives editors completion.",
		Example: "  usho init && usho run --team team.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, _ []string) error {
			path := cmp.Or(cmd.Flags().Arg(0), "team.yaml")
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				path = filepath.Join(path, "team.yaml")
			}
			f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
			if errors.Is(err, fs.ErrExist) {
				return usagef("%s is there already; name another file, as `usho init other.yaml`", path)
			} else if err != nil {
				return err
			}
			_, err = f.WriteString(team.Starter)
			schema := filepath.Join(filepath.Dir(path), "team.schema.json")
			if err := errors.Join(err, f.Close(), os.WriteFile(schema, team.Schema(), 0o666)); err != nil {
				return err
			}
			a.say("Wrote %s and %s. To run the team: %s", path, schema, a.command("run", "--team", path))
			return nil
		},
	}
}
