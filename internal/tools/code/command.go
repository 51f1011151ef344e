package code

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/usho/usho/internal/secret"
	"github.com/usho/usho/internal/tools/sandbox"
	"github.com/usho/usho/pkg/tool"
)

const (
	defaultTimeout = 10 * time.Minute
	maxCommand     = 16 << 10
)

type commandArgs struct {
	Command string `json:"command"`
}

func (a commandArgs) check() error {
	if strings.TrimSpace(a.Command) == "" || len(a.Command) > maxCommand || strings.Contains(a.Command, "\x00") {
		return fmt.Errorf("command must be 1 to %d bytes of text: put a longer script in a file", maxCommand)
	}
	return nil
}

func (b toolbox) previewCommand(_ context.Context, args commandArgs) (tool.Preview, error) {
	preview := tool.Preview{Text: args.Command}
	if ok, why := sandbox.Describe(); !ok {
		preview.Text += "\n# This runs with all your rights: " + why
	}
	return preview, args.check()
}

func (b toolbox) runCommand(ctx context.Context, args commandArgs) (string, error) {
	if err := args.check(); err != nil {
		return "", err
	}
	timeout := cmp.Or(b.sandbox.Timeout, defaultTimeout)
	var out string
	discarded, err := b.ws.InDir(ctx, func(dir string) error {
		secrets, err := secret.Load(dir)
		if err != nil {
			return fmt.Errorf("no command runs while its output can't be cleared of secrets: %w", err)
		}
		var env map[string]string
		if b.sandbox.Env != nil {
			env = *b.sandbox.Env
		}
		result, err := sandbox.Run(ctx, sandbox.Command{
			Line: args.Command, Dir: dir, Hidden: slices.Concat(b.ws.Hidden(), ownKeys(dir)),
			Network: b.sandbox.Network, Timeout: timeout, Env: env,
		})
		if out = secrets.Redact(result.Stdout); out != "" && !strings.HasSuffix(out, "\n") {
			out += "\n"
		}
		if result.TimedOut {
			out += fmt.Sprintf("[Killed after %s, the team's sandbox.timeout.]", timeout)
		} else {
			out += fmt.Sprintf("[exit status %d]", result.ExitCode)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	if len(discarded) > 0 {
		out += fmt.Sprintf("\n[The command ran on a copy, and its changes to these files were discarded: %s. Use edit_file or write_file to change files.]", some(discarded))
	}
	return out, nil
}

// ownKeys is the .env that usho itself reads its keys from, unless that is the workspace's.
func ownKeys(workspace string) []string {
	cwd, err := os.Getwd()
	if err != nil {
		return nil
	}
	path, err := filepath.EvalSymlinks(filepath.Join(cwd, ".env"))
	if err != nil || strings.HasPrefix(path, workspace+string(filepath.Separator)) {
		return nil
	}
	return []string{path}
}
