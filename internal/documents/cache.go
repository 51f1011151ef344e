package documents

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/usho/usho/internal/documents/extract"
	"github.com/usho/usho/internal/formats/ocr"
	"github.com/usho/usho/internal/kept"
)

// cacheVersion is part of every key. Raise it when the same file would give other text or other terms.
const cacheVersion = 6

// readers is the rest of what decides a file's text: what was left out may be read once LibreOffice or Tesseract is there.
var readers = sync.OnceValue(func() string { return fmt.Sprint(cacheVersion, extract.LibreOffice() != "", ocr.Languages()) })

const (
	engineDir = "engine"
	day       = 24 * time.Hour
	keepFor   = 30 * day // since a file of the cache was last used
)

// cache is files under the home, each of which can be made again. So to lose one, or to fail to
// write one, costs only time, and any number of processes can share them without a lock.
type cache struct {
	dir   string // "" keeps nothing
	sweep func()
}

func newCache(home string) cache {
	if home == "" {
		return cache{}
	}
	dir := filepath.Join(home, "documents")
	return cache{dir, sync.OnceFunc(func() { sweep(dir) })}
}

func (c cache) path(name string) string {
	if c.dir == "" {
		return ""
	}
	return filepath.Join(c.dir, name)
}

// load reports whether it found a sound value.
func (c cache) load(ctx context.Context, name string, value any) bool {
	data, err := os.ReadFile(c.path(name))
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return false
	}
	_ = errors.Join(os.Chtimes(c.path(name), time.Time{}, time.Now()), c.note(ctx, name))
	return gob.NewDecoder(bytes.NewReader(data[:end])).Decode(value) == nil
}

func (c cache) save(ctx context.Context, name string, value any) {
	var data bytes.Buffer
	path := c.path(name)
	if path == "" || gob.NewEncoder(&data).Encode(value) != nil || os.MkdirAll(filepath.Dir(path), 0o700) != nil || c.note(ctx, name) != nil {
		return
	}
	c.sweep()
	f, err := os.CreateTemp(filepath.Dir(path), "new-")
	if err != nil {
		return
	}
	_, err = f.Write(binary.BigEndian.AppendUint32(data.Bytes(), crc32.ChecksumIEEE(data.Bytes())))
	if errors.Join(err, f.Close()) != nil || os.Rename(f.Name(), path) != nil {
		_ = os.Remove(f.Name())
	}
}

// note ties an entry to the job that uses it.
func (c cache) note(ctx context.Context, name string) error {
	return kept.Note(ctx, filepath.Dir(c.dir), c.path(name))
}

// Forget removes what is kept about documents under a home, but for the paths that are used.
func Forget(home string, used map[string]bool) (err error) {
	c := newCache(home)
	entries, _ := fs.Glob(os.DirFS(c.dir), "*/*") // the pattern is sound
	for _, name := range entries {
		if !used[c.path(name)] && filepath.Dir(name) != engineDir {
			err = errors.Join(err, os.RemoveAll(c.path(name)))
		}
	}
	return err
}

// sweep calls Expire, unless some process has done so today.
func sweep(dir string) {
	mark := filepath.Join(dir, "swept")
	if info, err := os.Stat(mark); err == nil && time.Since(info.ModTime()) < day || os.WriteFile(mark, nil, 0o600) != nil {
		return
	}
	Expire(filepath.Dir(dir))
}

// Expire removes what has long been unused under a home.
func Expire(home string) {
	_ = filepath.WalkDir(newCache(home).dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepFor {
				_ = os.Remove(path)
			}
		}
		return nil
	})
}
