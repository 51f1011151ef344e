package store

import (
	"context"
	"errors"
	"io"
)

// WriteSnapshot returns where to write a draft's workspace.
func (j *Job) WriteSnapshot(ctx context.Context) io.WriteCloser {
	return j.store.newBlob(ctx, j.Key, "snapshot")
}

// Snapshot returns the job's workspace as it was submitted, or nil.
func (j *Job) Snapshot(ctx context.Context) io.Reader {
	if !j.Spec.Snapshot {
		return nil
	}
	return j.store.newBlob(ctx, j.Key, "snapshot")
}

// CopyWorkspace gives a draft another job's snapshot and the edits that it stored before a sequence.
func (j *Job) CopyWorkspace(ctx context.Context, from *Job, before uint64) error {
	if r := from.Snapshot(ctx); r != nil {
		w := j.WriteSnapshot(ctx)
		if _, err := io.Copy(w, r); err != nil {
			return err
		}
		if err := w.Close(); err != nil {
			return err
		}
	}
	for read, written := uint64(0), uint64(0); ; {
		data, seq, err := from.Edits().Next(ctx, read)
		if seq == 0 || seq >= before || err != nil {
			return err
		}
		if written, _, err = j.Edits().Append(ctx, written, data); err != nil {
			return err
		}
		read = seq
	}
}

// Edits is the log of a job's changes to its snapshot, which all its runs share.
type Edits struct {
	store   *Store
	subject string
}

// Edits returns the job's log of edits. It outlives the handle.
func (j *Job) Edits() Edits { return Edits{j.store, j.subject("edits")} }

// Next returns the first entry after a sequence. At the end, seq is 0.
func (e Edits) Next(ctx context.Context, after uint64) (data []byte, seq uint64, err error) {
	m, err := e.store.next(ctx, e.store.journal, e.subject, after)
	if errors.Is(err, ErrNotFound) {
		return nil, 0, nil
	} else if err == nil {
		err = m.decode(&data)
	}
	return data, m.seq, err
}

// Any reports whether there is an entry.
func (e Edits) Any(ctx context.Context) (bool, error) {
	_, err := e.store.last(ctx, e.store.journal, e.subject)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Append adds an entry if the last one is still after.
func (e Edits) Append(ctx context.Context, after uint64, data []byte) (seq uint64, ok bool, err error) {
	seq, err = e.store.append(ctx, e.store.journal, e.subject, after, data)
	if errors.Is(err, ErrFenced) {
		return 0, false, nil
	}
	return seq, err == nil, err
}

// Packs holds the commits of a job that isolates.
type Packs struct {
	store *Store
	key   string
}

// Packs returns the job's. They outlive the handle.
func (j *Job) Packs() Packs { return Packs{j.store, j.Key} }

// WritePack returns where to write a commit.
func (p Packs) WritePack(ctx context.Context, commit string) io.WriteCloser {
	return p.store.newBlob(ctx, p.key, commit)
}

// ReadPack returns what was written for a commit.
func (p Packs) ReadPack(ctx context.Context, commit string) io.Reader {
	return p.store.newBlob(ctx, p.key, commit)
}
