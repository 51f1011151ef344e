package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/app/cli/term"
	"github.com/usho/usho/internal/schema"
	"github.com/usho/usho/internal/text"
)

// maxInput bounds a task on stdin, and a schema.
const maxInput = 16 << 20

func taskArgs(_ *cobra.Command, args []string) error {
	if len(args) > 2 || len(args) == 2 && args[1] != "-" {
		return fmt.Errorf("the task must be one argument; put it in quotes, as %s", quote(text.Shorten(strings.Join(args, " "), 60)))
	}
	return nil
}

// taskRequest adds the task to the flags' request: the argument, else the team's own, else stdin.
// A last argument of - adds stdin to it.
func (f *jobFlags) taskRequest(ctx context.Context, args []string) (usho.Request, error) {
	req, err := f.request()
	if err != nil {
		return req, err
	}
	dash := len(args) > 0 && args[len(args)-1] == "-"
	if len(args) > 0 && args[0] != "-" {
		req.Task = args[0]
	} else if !dash {
		req.Task = req.Team.Task
	}
	if dash || len(args) == 0 && req.Task == "" && !term.IsTerminal(os.Stdin) {
		piped, err := readStdin(ctx)
		if err != nil {
			return req, err
		}
		req.Task = strings.Trim(req.Task+"\n\n"+piped, "\n")
	}
	if strings.TrimSpace(req.Task) == "" {
		return req, usagef(`there is no task: give it as an argument, as "What is 6 times 7?", or on stdin`)
	}
	return req, nil
}

func readStdin(ctx context.Context) (string, error) {
	var s string
	read := make(chan error, 1)
	go func() { // a read can't be interrupted, so it is left behind
		var err error
		s, err = readText(os.Stdin)
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-read:
		if err != nil {
			return "", usagef("stdin: %w", err)
		}
		return s, nil
	}
}

var plainLineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxInput+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxInput {
		return "", fmt.Errorf("more than %d MiB; put it in the workspace, or split it with --each-row", maxInput>>20)
	}
	s, _, err := text.Decode(data)
	return plainLineEnds.Replace(s), err
}

func readSchema(path string) (json.RawMessage, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--output-schema: %w", err)
	}
	defer f.Close()
	s, err := readText(f)
	var raw json.RawMessage
	if err == nil {
		err = json.Unmarshal([]byte(s), &raw)
	}
	if err == nil {
		err = schema.Check(raw)
	}
	if err != nil {
		return nil, fmt.Errorf("--output-schema %s is not a JSON Schema: %w", path, err)
	}
	return raw, nil
}
