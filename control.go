package usho

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/usho/usho/internal/engine/ledger"
	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/tools/workspace"
)

// Cancel stops every run of a job, with its model calls and child processes. It can be resumed.
func (c *Client) Cancel(ctx context.Context, id string) error {
	job, err := c.open(ctx, id)
	if err != nil {
		return err
	}
	defer job.Release()
	return cmp.Or(c.rewind(ctx, job), cancel(ctx, job))
}

// rewind comes before a change to a local job that nobody serves, so that its idle time does not count.
func (c *Client) rewind(ctx context.Context, job *store.Job) (err error) {
	if l, _ := job.Ledger(); c.status(l) == Interrupted {
		_, err = job.Swap(ctx, (*ledger.Ledger).TakeBack)
	}
	return err
}

func cancel(ctx context.Context, job *store.Job) error {
	l, err := job.Ledger()
	if err == nil && l.End == nil {
		l, err = job.Swap(ctx, (*ledger.Ledger).Cancel)
	}
	if err == nil && l.End != nil {
		return fail(ErrConflict, "the job %q has ended already", job.Spec.ID)
	}
	return err
}

// Remove deletes a job and all that it stored, even while it runs or the store is full.
func (c *Client) Remove(ctx context.Context, id string) error {
	id, key, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	// A cancel only gets the news out sooner, so it may fail.
	soon, stop := context.WithTimeout(ctx, time.Second)
	defer stop()
	if job, err := c.store.Job(soon, key); err == nil {
		_ = cancel(soon, job)
		job.Release()
	}
	if err := c.store.Remove(ctx, id, key); err != nil {
		return err
	}
	return c.forget(key)
}

// Diff returns what a submitted job has changed in its snapshot, as a patch that git apply takes.
func (c *Client) Diff(ctx context.Context, id string) (string, error) {
	job, err := c.open(ctx, id)
	if err != nil {
		return "", err
	}
	defer job.Release()
	if job.Spec.Local {
		return "", fail(ErrInvalid, "the job %q ran locally and changed its workspace in place: use git diff there", job.Spec.ID)
	}
	ws, err := workspace.Replica(ctx, job.Snapshot(ctx), job.Edits())
	if err != nil {
		return "", err
	}
	patch, err := ws.Diff(ctx)
	return patch, errors.Join(err, ws.Close())
}
