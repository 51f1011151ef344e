package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/files/workspace"
	"github.com/usho/usho/internal/rows"
)

// MaxItems bounds one each_file or each_row.
const MaxItems = 10_000_000

var (
	errNoRows  = errors.New("the file has no rows")
	errTooMany = fmt.Errorf("there are more than %d items: split them", MaxItems)
)

// filled is a row and the task made from it.
type filled struct {
	rows.Row
	task     string
	document *store.Document
}

// files yields a row for each file that a glob matches. Warn, which may be nil, hears of those that are left out.
func files(ctx context.Context, ws *workspace.Workspace, glob string, warn func(string)) iter.Seq2[rows.Row, error] {
	return func(yield func(rows.Row, error) bool) {
		paths, err := ws.Glob(ctx, glob)
		if !workspace.IsLitter(glob) {
			paths = slices.DeleteFunc(paths, workspace.IsLitter)
		}
		var leftOut string
		if err == nil && (warn != nil || len(paths) == 0) {
			leftOut, err = ws.LeftOut(ctx, glob)
		}
		if err == nil && len(paths) == 0 {
			err = fmt.Errorf("no file matches %q: %s", glob, cmp.Or(leftOut, "* stays within a directory, and **/ crosses any number"))
		} else if len(paths) > MaxItems {
			err = errTooMany
		}
		if err != nil {
			yield(rows.Row{}, err)
			return
		}
		if leftOut != "" {
			warn(leftOut)
		}
		columns := []string{fileColumn}
		for _, path := range paths {
			if !yield(rows.Row{Columns: columns, Values: []string{path}}, nil) {
				return
			}
		}
	}
}

const fileColumn, textColumn = "file", "text"

// InputError is a fault in the rows or the task, and not in the store.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// Expand completes a plan with an item for each row, in its latest group.
func Expand(ctx context.Context, p *store.Planner, task string, all iter.Seq2[rows.Row, error]) (*store.Plan, error) {
	if err := add(ctx, p, fillRows(task, all)); err != nil {
		return nil, err
	}
	return p.Finish(ctx)
}

func add(ctx context.Context, p *store.Planner, items iter.Seq2[filled, error]) error {
	for item, err := range items {
		if err != nil {
			return InputError{err}
		}
		p.Group().Columns = item.Columns
		if err := p.Add(ctx, store.Item{Worker: p.Group().Worker, Task: item.task, Values: item.Values, Cells: item.Cells, Document: item.document}); err != nil {
			return err
		}
	}
	return nil
}

// items yields a task's subtasks: itself, or one for each of its files or rows. Warn, which may be
// nil, hears what was assumed about the file of rows.
func (p *Parent) items(ctx context.Context, task task, warn func(string)) iter.Seq2[filled, error] {
	return func(yield func(filled, error) bool) {
		if task.EachFile+task.EachRow == "" {
			yield(filled{task: task.Task}, nil)
			return
		}
		ws, err := p.Workspace(ctx)
		if err != nil {
			yield(filled{}, err)
			return
		}
		if task.EachFile != "" {
			fillFiles(task.Task, files(ctx, ws, task.EachFile, warn))(yield)
			return
		}
		f, err := ws.OpenFile(ctx, task.EachRow)
		if err != nil {
			yield(filled{}, err)
			return
		}
		defer f.Close()
		fillRows(task.Task, rows.Options{Encoding: p.Job.Spec.Encoding, Task: task.Task, Warn: warn}.Read(task.EachRow, f))(yield)
	}
}

func fillRows(task string, all iter.Seq2[rows.Row, error]) iter.Seq2[filled, error] {
	return func(yield func(filled, error) bool) {
		n, template := 0, rows.NewTemplate(task)
		for row, err := range all {
			item := filled{Row: row}
			if n++; n == 1 && len(row.Columns) == 1 && row.Columns[0] == fileColumn {
				template = rows.NewTemplate(strings.ReplaceAll(task, "{path}", "{file}")) // as models often write it
			}
			if err == nil && task != "" { // or else they are only a table
				item.task, err = template.Fill(row)
			}
			if n > MaxItems {
				err = errTooMany
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
		if n == 0 {
			yield(filled{}, errNoRows)
		} else if err := template.Finish(); err != nil {
			yield(filled{}, err)
		}
	}
}

// fillFiles yields a task for each row that names a file. A {text} stays in it, and its place
// is noted: the run reads its own file, so a bad one fails no other, and a plan stays small.
func fillFiles(task string, all iter.Seq2[rows.Row, error]) iter.Seq2[filled, error] {
	return func(yield func(filled, error) bool) {
		mark := uuid.NewString()                             // which no task or path holds
		task := strings.ReplaceAll(task, "{path}", "{file}") // as models often write it
		template, plain := rows.NewTemplate(task), rows.NewTemplate(task)
		for row, err := range all {
			var marked string
			if err == nil {
				marked, err = template.Replace(rows.Row{Columns: append(slices.Clip(row.Columns), textColumn), Values: append(slices.Clip(row.Values), mark)})
			}
			if err != nil {
				yield(filled{}, err)
				return
			}
			item := filled{Row: row, document: &store.Document{Path: row.Values[rows.FindColumn(fileColumn, row.Columns)]}}
			if pieces := strings.Split(marked, mark); len(pieces) > 1 {
				for _, piece := range pieces[:len(pieces)-1] {
					item.document.At = append(item.document.At, len(item.task)+len(piece))
					item.task += piece + store.TextPlaceholder
				}
				item.task += pieces[len(pieces)-1]
			} else {
				item.task, err = plain.Fill(row)
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
		if err := template.Finish(); err != nil {
			yield(filled{}, err)
		}
	}
}

// ExpandFiles completes a plan with an item for each file that a glob matches, in its latest group.
func ExpandFiles(ctx context.Context, p *store.Planner, task string, ws *workspace.Workspace, glob string, warn func(string)) (*store.Plan, error) {
	fill := fillFiles
	if task == "" {
		fill = fillRows
	}
	if err := add(ctx, p, fill(task, files(ctx, ws, glob, warn))); err != nil {
		return nil, err
	}
	return p.Finish(ctx)
}
