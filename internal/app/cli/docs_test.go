package cli

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"
)

func manual(t *testing.T) string {
	data, err := os.ReadFile("../../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestManualListsEveryCommandAndFlag(t *testing.T) {
	commands, rest, _ := strings.Cut(manual(t), "## Flags")
	flags, _, _ := strings.Cut(rest, "\n## ")
	find := func(pattern, s string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(s, -1) {
			found = append(found, match[1])
		}
		return slices.Compact(slices.Sorted(slices.Values(found)))
	}
	spell := func(set *pflag.FlagSet) (names []string) {
		set.VisitAll(func(f *pflag.Flag) {
			if strings.Contains(flags, "\n| `-"+f.Shorthand) && f.Shorthand != "" {
				names = append(names, "-"+f.Shorthand)
			} else {
				names = append(names, "--"+f.Name)
			}
		})
		return slices.Sorted(slices.Values(names))
	}

	root := new(app).root()
	var uses []string
	all := spell(root.PersistentFlags())
	for _, cmd := range root.Commands() {
		own := spell(cmd.LocalNonPersistentFlags())
		uses, all = append(uses, cmd.Use), append(all, own...)
		row := find("(?m)^\\| `"+regexp.QuoteMeta(cmd.Use)+"` \\|[^|]*\\|(.*)\\|$", commands)
		if listed := find("`([^`]*)`", strings.Join(row, "")); !slices.Equal(listed, own) {
			t.Errorf("%s takes %v, and the manual says %v", cmd.Name(), own, listed)
		}
	}
	if listed := find("(?m)^\\| `([^`]*)`", commands); !slices.Equal(listed, slices.Sorted(slices.Values(uses))) {
		t.Errorf("the commands are %q, and the manual says %q", uses, listed)
	}
	slices.Sort(all)
	if listed, all := find("(?m)^\\| `(-[^` ]*)", flags), slices.Compact(all); !slices.Equal(listed, all) {
		t.Errorf("the flags are %v, and the manual explains %v", all, listed)
	}
}

func TestExamplesAreValidCommands(t *testing.T) {
	root := new(app).root()
	var examples []string
	for _, cmd := range append(root.Commands(), root) {
		if examples = append(examples, cmd.Example); cmd.Example == "" {
			t.Errorf("%s has no example", cmd.Name())
		}
	}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(manual(t), -1) {
		examples = append(examples, block[1])
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(strings.Join(examples, "\n")), "")
	if err != nil {
		t.Fatal(err)
	}
	syntax.Walk(script, func(n syntax.Node) bool {
		if call, ok := n.(*syntax.CallExpr); ok && call.Args[0].Lit() == "usho" {
			var args []string
			for _, word := range call.Args[1:] {
				args = append(args, cmp.Or(word.Lit(), "quoted"))
			}
			if err := parse(new(app).root(), args); err != nil {
				t.Errorf("usho %v: %v", args, err)
			}
		}
		return true
	})
}

func parse(root *cobra.Command, args []string) error {
	cmd, args, err := root.Find(args)
	if err != nil {
		return err
	}
	return cmp.Or(cmd.ParseFlags(args), cmd.ValidateArgs(cmd.Flags().Args()))
}
