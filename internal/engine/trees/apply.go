package trees

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usho/usho/internal/tools/workspace"
)

// ErrConflict says that the user's files or branches are in the way. Nothing has been changed.
var ErrConflict = errors.New("nothing was changed")

// Apply merges all that has landed up to head into a directory, which may have changed since the
// job began and need not be a repository. It returns the paths that it changed.
func (r *Repo) Apply(ctx context.Context, head, dir string) ([]string, error) {
	files, err := r.Files(ctx, r.base, head)
	if err != nil {
		return nil, err
	}
	// Only the files that the job touched can conflict, so the user's side is the base with just those.
	paths := slices.DeleteFunc(Paths(files), func(path string) bool {
		info, err := os.Lstat(filepath.Join(dir, path))
		return err == nil && info.IsDir()
	})
	g := r.git.on(dir, r.scratch())
	if err := g.do(ctx, "read-tree", r.base); err != nil {
		return nil, err
	}
	if err := g.stage(ctx, paths); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConflict, err)
	}
	before, err := g.output(ctx, "write-tree")
	if err != nil {
		return nil, err
	}
	user, err := r.commit(ctx, before, r.base, "The user's files")
	if err != nil {
		return nil, err
	}
	after, conflicts, err := r.merge(ctx, user, head)
	if err != nil {
		return nil, err
	} else if len(conflicts) > 0 {
		return nil, fmt.Errorf("%w, because these files have changed since the job began, in ways that conflict with it: %s. "+
			"Undo those changes, or make a branch with --branch NAME and merge that", ErrConflict, List(conflicts))
	}
	changed, err := r.git.output(ctx, "diff-tree", "-r", "--raw", "-z", before, after)
	if err != nil {
		return nil, err
	}
	if err := g.do(ctx, "read-tree", "--dry-run", "-m", "-u", before, after); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConflict, err)
	}
	// Once it has begun to write, an interrupt would leave half a change.
	return Paths(parseRaw(changed)), g.do(context.WithoutCancel(ctx), "read-tree", "-m", "-u", before, after)
}

// List names up to twenty paths on one line.
func List(paths []string) string {
	const most = 20
	names := make([]string, min(len(paths), most))
	for i := range names {
		names[i] = workspace.QuotePath(paths[i])
	}
	if len(paths) > most {
		names = append(names, fmt.Sprintf("and %d more", len(paths)-most))
	}
	return strings.Join(names, ", ")
}
