package worker

import (
	"context"
	"fmt"

	"github.com/usho/usho/coordinator"
	"github.com/usho/usho/internal/caller"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/tools/documents"
	"github.com/usho/usho/internal/tools/workspace"
	"github.com/usho/usho/pkg/agent"
)

const (
	// partOverhead is the room kept for what a part's instructions and heading add, in bytes.
	partOverhead = 600
	minTextRoom  = 1000
)

// openDocument comes before the first step of a run that is about a file. It fails the run if the
// file can't be read. If the task has {text}, it journals the task with the text in place, or
// returns a plan to wait for, whose subtasks each read a part.
func (t *turn) openDocument(ctx context.Context, a *agent.Agent, files *files, delegation *coordinator.Turn) (*store.Plan, error) {
	doc := t.item.Document
	if inline := doc.Inline(); inline && len(t.journal.Entries()) > 0 || !inline && !t.Grants.MustRead(t.spec()) {
		return nil, nil
	}
	info, err := a.Model.Info(ctx)
	if err != nil {
		return nil, err
	}
	ws, err := files.open(ctx)
	if err != nil {
		return nil, err
	}
	run, library := caller.Run{Model: info, Room: minTextRoom}, t.Grants.Library()
	switch {
	case !doc.Inline():
		return nil, library.Readable(ctx, ws, doc.Path, &run)
	case doc.Part:
		return nil, t.begin(ctx, ws, t.item.Task, doc.Pictures)
	}
	if run.Room = (a.Room(info) - len(t.item.Task) - len(doc.Path) - partOverhead) / len(doc.At); run.Room < minTextRoom {
		return nil, fmt.Errorf("the instructions and the task leave no room for {text} in a window of %d tokens: shorten them, or raise the provider's context", info.Context)
	}
	var parts []documents.Part
	last := t.journal.LastPlan()
	if last != nil {
		parts, err = delegation.Gather(ctx, last, run)
	} else if file, readErr := library.Read(ctx, ws, doc.Path); readErr != nil {
		err = readErr
	} else {
		parts, err = file.Parts(&run)
	}
	if err != nil {
		return nil, err
	}
	for i := range parts {
		parts[i].Text = t.Grants.Redact(parts[i].Text)
	}
	if len(parts) > 1 {
		return delegation.Divide(ctx, t.item, parts, last)
	}
	if t.spec().Cite { // a citation has to name the file
		parts[0].Text = fmt.Sprintf("(The file %s.)\n%s", workspace.QuotePath(doc.Path), parts[0].Text)
	}
	return nil, t.begin(ctx, ws, t.item.WithText(parts[0].Text), parts[0].Pictures)
}

// begin journals the run's task, with some pages of its document as images.
func (t *turn) begin(ctx context.Context, ws *workspace.Workspace, task string, pictures []int) error {
	entry := agent.Entry{Kind: agent.KindTask, Text: task}
	if len(pictures) > 0 {
		file, err := t.Grants.Library().Read(ctx, ws, t.item.Document.Path)
		if err != nil {
			return err
		}
		if entry.Parts, err = file.Images(ctx, pictures); err != nil {
			return err
		}
	}
	return t.recorder.Append(ctx, entry)
}
