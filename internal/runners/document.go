package runners

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/usho/usho/coordinator"
	"github.com/usho/usho/internal/caller"
	"github.com/usho/usho/internal/checks"
	"github.com/usho/usho/internal/documents"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/files/workspace"
	"github.com/usho/usho/internal/learn/examples"
	"github.com/usho/usho/pkg/llm"
)

const (
	// partOverhead is the room kept for what a part's instructions and heading add, in bytes.
	partOverhead = 600
	minTextRoom  = 1000
)

// openDocument is the first step of a run that is about a file. If its task brings the text along,
// that begins the history, or is read in parts first.
func (l *loop) openDocument(ctx context.Context) (*store.Close, error) {
	switch r := l.run; {
	case r.Item.Long() != "" && r.History.Empty():
		return l.fitValue(ctx)
	case r.Item.Document == nil:
	case r.Item.Inline() && r.History.Empty():
		if end := l.passEmpty(ctx); end != nil {
			return end, nil
		}
		return l.fillText(ctx)
	case !r.Item.Inline() && r.History.Step() == 0:
		return nil, l.requireReadable(ctx, false)
	}
	return nil, nil
}

// sawDocument comes with an answer, since some models turn out not to see only when they are sent an image.
func (l *loop) sawDocument(ctx context.Context) error {
	if item := l.run.Item; item.Document == nil || item.Inline() {
		return nil
	}
	return l.requireReadable(ctx, true)
}

// requireReadable fails a run whose tools can't read the file that it is about, before a model can call that done.
func (l *loop) requireReadable(ctx context.Context, onlyBinary bool) error {
	r := l.run
	if !r.Grants.MustRead(r.Agent) {
		return nil
	}
	ws, err := r.Files.Open(ctx)
	if err != nil || onlyBinary && !documents.IsBinary(ctx, ws, r.Item.Document.Path) {
		return err
	}
	info, err := l.agent.Model.Info(ctx)
	if err != nil {
		return err
	}
	return r.Grants.Library().Readable(ctx, ws, r.Item.Document.Path, info)
}

func (l *loop) fillText(ctx context.Context) (*store.Close, error) {
	r, doc := l.run, l.run.Item.Document
	if r.Item.Kind == ledger.Parts {
		return nil, l.begin(ctx, r.Item.Task, doc.Pictures)
	}
	info, err := l.agent.Model.Info(ctx)
	if err != nil {
		return nil, err
	}
	room := &caller.Run{Model: info, Room: (l.agent.Room(info) - len(r.Item.Task) - len(doc.Path) - partOverhead) / len(doc.At)}
	if r.Agent.Examples != "" {
		room.Room -= examples.MaxShown
	}
	if room.Room < minTextRoom {
		return nil, fmt.Errorf("the instructions and the task leave no room for {text} in a window of %d tokens: shorten them, or raise the provider's context", info.Context)
	}
	read := func(ctx context.Context) ([]documents.Part, error) {
		file, err := l.document(ctx)
		if err != nil {
			return nil, err
		}
		pieces, err := file.Pieces(room)
		for i := range pieces {
			pieces[i].Text = r.Grants.Redact(pieces[i].Text)
		}
		return pieces, err
	}
	begin := func(ctx context.Context, all documents.Part) error {
		if checks.Of(r.Agent).Sources {
			all.Text = fmt.Sprintf("(The file %s.)\n%s", workspace.QuotePath(doc.Path), all.Text)
		}
		return l.begin(ctx, r.Item.WithText(all.Text), all.Pictures)
	}
	return coordinator.Parts{Room: room, Name: workspace.QuotePath(doc.Path), With: r.Item.WithText, Read: read, Begin: begin}.Next(ctx, r.Parent)
}

// fitValue begins a run whose row has a long value, which is read in parts if the task is too long with it.
func (l *loop) fitValue(ctx context.Context) (*store.Close, error) {
	r, long := l.run, l.run.Item.Long()
	info, err := l.agent.Model.Info(ctx)
	if err != nil {
		return nil, err
	}
	with := func(text string) string { return strings.ReplaceAll(r.Item.Task, long, text) }
	room := &caller.Run{Model: info, Room: (l.agent.Room(info) - len(with("")) - partOverhead) / strings.Count(r.Item.Task, long)}
	if r.Agent.Examples != "" {
		room.Room -= examples.MaxShown
	}
	if len(long) <= room.Room || room.Room < minTextRoom { // in which case parts would not help
		return nil, l.begin(ctx, r.Item.Task, nil)
	}
	read := func(context.Context) (parts []documents.Part, _ error) {
		items := []gjson.Result{{Raw: long}}
		if list := gjson.Parse(long); list.IsArray() && gjson.Valid(long) { // so that no item is cut in two
			items = list.Array()
		}
		for _, item := range items {
			for _, piece := range documents.Divide(item.Raw, room.Room-partOverhead) {
				parts = append(parts, documents.Part{Text: piece})
			}
		}
		return parts, nil
	}
	begin := func(ctx context.Context, all documents.Part) error { return l.begin(ctx, with(all.Text), nil) }
	return coordinator.Parts{Room: room, Name: "a long value", With: with, Read: read, Begin: begin}.Next(ctx, r.Parent)
}

func (l *loop) document(ctx context.Context) (*documents.File, error) {
	ws, err := l.run.Files.Open(ctx)
	if err != nil {
		return nil, err
	}
	return l.run.Grants.Library().Read(ctx, ws, l.run.Item.Document.Path)
}

// begin journals the run's task, with some pages of its document as images.
func (l *loop) begin(ctx context.Context, task string, pictures []int) error {
	var images []llm.Part
	if len(pictures) > 0 {
		file, err := l.document(ctx)
		if err != nil {
			return err
		}
		if images, err = file.Images(ctx, pictures); err != nil {
			return err
		}
	}
	return l.run.History.Begin(ctx, task, images)
}
