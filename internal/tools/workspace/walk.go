package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Files returns the sorted paths of the files in and beneath a directory, without secrets and
// without what git ignores. An ignored directory is listed when it is the one asked for.
func (w *Workspace) Files(ctx context.Context, dir string) ([]string, error) {
	if err := w.CatchUp(ctx); err != nil {
		return nil, err
	}
	dir, err := w.Resolve(dir)
	if err != nil {
		return nil, err
	}
	if info, err := w.root.Stat(dir); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, cause(err))
	} else if !info.IsDir() {
		return []string{dir}, nil
	}
	found, err := w.walk(ctx, dir, w.ignored(ctx))
	if err != nil {
		return nil, err
	}
	for _, link := range found.links {
		if info, err := w.root.Stat(link.target); err == nil && info.Mode().IsRegular() {
			found.files = append(found.files, link.name)
		}
	}
	slices.Sort(found.files)
	return found.files, nil
}

// Glob returns those of [Workspace.Files] that match a pattern, in which * stays within one
// directory and ** crosses any number.
func (w *Workspace) Glob(ctx context.Context, pattern string) ([]string, error) {
	glob := path.Clean(filepath.ToSlash(pattern))
	if filepath.IsAbs(pattern) {
		glob, _ = w.relative(pattern)
	}
	if !fs.ValidPath(glob) {
		return nil, outside(pattern)
	}
	if !doublestar.ValidatePattern(glob) {
		return nil, fmt.Errorf("%s is not a valid glob: write it like src/**/*.go", pattern)
	}
	files, err := w.Files(ctx, ".")
	return slices.DeleteFunc(files, func(name string) bool {
		return name != glob && !doublestar.MatchUnvalidated(glob, name)
	}), err
}

// Scan passes each file's content to visit, in order, until that returns false. It returns the
// files that it could not read, such as those above [MaxFileSize].
func (w *Workspace) Scan(ctx context.Context, visit func(path string, data []byte) bool) (skipped []string, err error) {
	if err := w.CatchUp(ctx); err != nil {
		return nil, err
	}
	found, err := w.walk(ctx, ".", w.ignored(ctx))
	if err != nil {
		return nil, err
	}
	return w.readEach(ctx, found.files, visit)
}

func (w *Workspace) readEach(ctx context.Context, files []string, visit func(string, []byte) bool) (skipped []string, err error) {
	// Opening a directory once for all its files halves the system calls.
	var dir *os.Root
	var dirName string
	closeDir := func() {
		if dir != nil {
			dir.Close()
		}
	}
	defer closeDir()
	for _, name := range files {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if parent := path.Dir(name); parent != dirName {
			closeDir()
			dirName = parent
			dir, _ = w.root.OpenRoot(parent)
		}
		if dir == nil {
			skipped = append(skipped, name)
		} else if data, err := read(dir, path.Base(name)); err != nil {
			skipped = append(skipped, name)
		} else if !visit(name, data) {
			break
		}
	}
	return skipped, nil
}

// tree is what a walk found.
type tree struct {
	files []string // regular files, sorted
	links []link   // symbolic links that lead to a permitted place
}

type link struct{ name, target string }

// walk finds the files beneath dir. It leaves out the paths in ignored, or if that is nil, those
// that the .gitignore files name.
func (w *Workspace) walk(ctx context.Context, dir string, ignored map[string]bool) (tree, error) {
	var rules ignoreRules
	for parent, rest := ".", dir; ignored == nil && parent != dir; {
		rules = w.addRules(rules, parent)
		var next string
		next, rest, _ = strings.Cut(rest, "/")
		parent = path.Join(parent, next)
	}
	var found tree
	err := w.walkDir(ctx, &found, dir, ignored, rules)
	slices.Sort(found.files)
	return found, err
}

func (w *Workspace) walkDir(ctx context.Context, found *tree, dir string, ignored map[string]bool, rules ignoreRules) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// Not through w.root, which would stat every entry. No link is followed to get here.
	entries, err := os.ReadDir(filepath.Join(w.dir, dir))
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", dir, cause(err))
	}
	if dir != "." && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" }) {
		ignored = nil // git's answer stops at a nested repository
	}
	if ignored == nil {
		rules = w.addRules(rules, dir)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case ignored[name] || rules.ignore(name, entry.IsDir()) || w.permit(name) != nil:
		case entry.IsDir():
			if err := w.walkDir(ctx, found, name, ignored, rules); err != nil {
				return err
			}
		case entry.Type().IsRegular():
			found.files = append(found.files, name)
		case entry.Type() == fs.ModeSymlink:
			if target, err := w.Resolve(name); err == nil {
				found.links = append(found.links, link{name, target})
			}
		}
	}
	return nil
}

func (w *Workspace) addRules(rules ignoreRules, dir string) ignoreRules {
	source, _ := read(w.root, path.Join(dir, ".gitignore")) // most directories have none
	return rules.with(dir, string(source))
}

// ignored asks git what it ignores: only git knows the user's global rules, the rules above the
// workspace and the files that are tracked in spite of a rule. It returns nil if git can't tell.
func (w *Workspace) ignored(ctx context.Context) map[string]bool {
	ignored := map[string]bool{}
	if w.replica != nil {
		return ignored // the snapshot has left them out
	}
	out, err := w.git().output(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil
	}
	for _, name := range fields(out) {
		ignored[path.Clean(name)] = true
	}
	if ignored["."] {
		return nil // a repository that ignores the whole workspace has nothing to say about it
	}
	return ignored
}
