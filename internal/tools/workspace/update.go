package workspace

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"
)

// Edit computes a file's new content from its present one, which it must leave as it is. It may
// be called more than once.
type Edit func(old []byte, exists bool) ([]byte, error)

// Update replaces a file, or creates it, in one step: no other Update comes between reading the
// old content and writing the new, in this process or another.
func (w *Workspace) Update(ctx context.Context, path string, edit Edit) error {
	if w.replica != nil {
		return w.updateLog(ctx, path, edit)
	}
	lock := lockFor(w.dir)
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return fmt.Errorf("lock the workspace: %w", err)
	}
	defer lock.Close()
	name, data, changed, err := w.try(path, edit)
	if err != nil || !changed {
		return err
	}
	return w.write(name, data)
}

// try works out what an edit would do.
func (w *Workspace) try(path string, edit Edit) (name string, data []byte, changed bool, err error) {
	if name, err = w.Resolve(path); err != nil {
		return "", nil, false, err
	}
	old, err := read(w.root, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, false, err
	}
	exists := err == nil
	if data, err = edit(old, exists); err != nil {
		return "", nil, false, err
	}
	if len(data) > MaxFileSize {
		return "", nil, false, fmt.Errorf("%s would be %w", name, ErrTooLarge)
	}
	return name, data, !exists || !bytes.Equal(old, data), nil
}

// write renames a finished file into place, so that a reader or a crash never sees half of it.
func (w *Workspace) write(name string, data []byte) error {
	if err := w.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return fmt.Errorf("%s: %w", name, cause(err))
	}
	temp := path.Join(path.Dir(name), ".usho-"+rand.Text())
	f, err := w.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("%s: %w", name, cause(err))
	}
	if info, missing := w.root.Stat(name); missing == nil {
		keepOwner(f, info)
		err = f.Chmod(info.Mode().Perm())
	}
	if err == nil {
		_, err = f.Write(data)
	}
	if err == nil && w.replica == nil { // a replica's log is what lasts
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = w.root.Rename(temp, name)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", name, cause(err)), w.root.Remove(temp))
	}
	return nil
}
