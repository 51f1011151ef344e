// Package code gives an agent seven tools to read, change and test the files of a workspace.
package code

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/internal/tools/workspace"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

// maxResult bounds a result, give or take its last line.
const maxResult = 1 << 20

type toolbox struct {
	ws      *workspace.Workspace
	sandbox team.Sandbox
}

// Tools returns the code tools for a workspace.
func Tools(ws *workspace.Workspace, sb team.Sandbox) []tool.Tool {
	b := toolbox{ws, sb}
	tools := slices.Clone(definitions())
	for i := range tools {
		switch t := &tools[i]; t.Name {
		case "list_files":
			t.Run = typed(b.listFiles)
		case "read_file":
			t.Run = typed(b.readFile)
		case "search_files":
			t.Run = typed(b.searchFiles)
		case "git_diff":
			t.Run = typed(b.gitDiff)
		case "write_file":
			guard(t, change[writeArgs](b), previewChange[writeArgs](b), b.pathAllowed)
		case "edit_file":
			guard(t, change[editArgs](b), previewChange[editArgs](b), b.pathAllowed)
		case "run_command":
			guard(t, b.runCommand, b.previewCommand, commandAllowed)
		}
	}
	return tools
}

// definitions are made once, because deriving a schema is slow and every job asks for its tools.
var definitions = sync.OnceValue(func() []tool.Tool {
	return []tool.Tool{
		tool.New[listArgs]("list_files", "List the files in the workspace, or in one directory.", tool.Read, nil),
		tool.New[readArgs]("read_file", "Read a text file, with line numbers.", tool.Read, nil),
		tool.New[searchArgs]("search_files", "Find the lines in all files that match a pattern.", tool.Read, nil),
		tool.New[diffArgs]("git_diff", "Show the changed files and their diffs.", tool.Read, nil),
		tool.New[writeArgs]("write_file", "Create a file, or replace all of it.", tool.Idempotent, nil),
		tool.New[editArgs]("edit_file", "Replace one piece of text in a file.", tool.Write, nil),
		tool.New[commandArgs]("run_command", "Run a shell command in the workspace.", tool.Write, nil),
	}
})

// guard completes a tool that changes something, and so waits for a person.
func guard[Args, Subject any](t *tool.Tool,
	run func(context.Context, Args) (string, error),
	preview func(context.Context, Args) (tool.Preview, error),
	allowed func([]string, Subject) bool,
) {
	t.Approve, t.Run, t.Preview = true, typed(run), typed(preview)
	t.Allowed = func(patterns []string, raw json.RawMessage) bool {
		var subject Subject
		return json.Unmarshal(raw, &subject) == nil && allowed(patterns, subject)
	}
}

func typed[Args, Result any](f func(context.Context, Args) (Result, error)) func(context.Context, json.RawMessage) (Result, error) {
	return func(ctx context.Context, raw json.RawMessage) (result Result, err error) {
		var args Args
		if err := json.Unmarshal(raw, &args); err != nil {
			return result, fmt.Errorf("bad arguments: %w", err)
		}
		return f(ctx, args)
	}
}

// decode reads a file's content as text.
func decode(path string, data []byte) (string, text.Encoding, error) {
	content, encoding, err := text.Decode(data)
	if errors.Is(err, text.ErrBinary) {
		err = fmt.Errorf("%s is a binary file of %d bytes", path, len(data))
	} else if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return content, encoding, err
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
