package worker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/usho/usho/coordinator"
	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/reuse"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/agent"
)

// reuse ends a run with its answer from an older job, if that still holds. It may also park the
// run, for leave to run its checks. It returns nil if the work must be done.
func (t *turn) reuse(ctx context.Context, l *ledger.Ledger, files *files, delegation *coordinator.Turn) (*store.Close, error) {
	spec := t.spec()
	if !t.job.Spec.Candidates || t.seat.Run == ledger.Root || t.told() || !reuse.Eligible(spec, t.item) {
		return nil, nil
	}
	c, err := t.job.Candidate(ctx, reuse.KeyOf(spec, t.item).String())
	if c == nil || err != nil {
		return nil, err
	}
	if waiting, err := t.prepareChecks(ctx, l, files); err != nil {
		return nil, err
	} else if waiting != nil {
		return new(waiting.Close()), nil
	}
	if err := files.checkout(ctx); err != nil {
		return nil, err
	}
	a, _, err := t.agent(ctx, l, files, delegation)
	if err != nil || c.Given != "" && c.Given != t.given(ctx, a, files) {
		return nil, err
	}
	if holds, err := reuse.Holds(ctx, *a, c); !holds || err != nil {
		return nil, err
	}
	return new(c.Close()), nil
}

// given is a digest of what a subtask has besides its team's words and its task, or "" if nothing.
// The date is left out, so that tonight's job can reuse last night's.
func (t *turn) given(ctx context.Context, a *agent.Agent, files *files) string {
	doc := t.item.Document
	if t.seat.Run == ledger.Root || len(a.Tools) == 0 && !doc.Inline() {
		return ""
	}
	h := sha256.New()
	fmt.Fprintln(h, strings.Replace(a.Instructions, t.job.Spec.Created.Format(time.DateOnly), "", 1))
	for _, tool := range a.Tools {
		fmt.Fprintln(h, tool.Name, tool.Description)
		h.Write(tool.Parameters)
	}
	if doc.Inline() && !doc.Part {
		fmt.Fprintln(h, t.job.Spec.Encoding)
		if err := hashFile(ctx, h, files, doc.Path); err != nil {
			return "unreadable " + t.job.Key // which is like no other job's
		}
	}
	return fmt.Sprintf("%.8x", h.Sum(nil))
}

func hashFile(ctx context.Context, h io.Writer, files *files, path string) error {
	ws, err := files.open(ctx)
	if err != nil {
		return err
	}
	f, err := ws.OpenFile(ctx, path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(h, f)
	return err
}
