package team

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usho/usho/examples"
)

// Load reads a team file, or the built-in team of that name. A built-in name never means a
// file, so that no stray file can grant commands: write ./review for a file named review.
func Load(fileOrName string) (*Team, error) {
	if data, err := examples.Teams.ReadFile(fileOrName + ".yaml"); err == nil {
		t, err := parse(fileOrName, data)
		if err != nil {
			return nil, err
		}
		t.Source = fileOrName
		return t, nil
	}
	data, err := readFile(fileOrName)
	if err != nil {
		return nil, err
	}
	t, err := parse(fileOrName, data)
	if err != nil {
		return nil, err
	}
	if t.Source, err = filepath.Abs(fileOrName); err != nil {
		return nil, err
	}
	t.Dir = filepath.Dir(t.Source)
	return t, nil
}

// Builtins lists the names of the built-in teams.
func Builtins() []string {
	names, _ := fs.Glob(examples.Teams, "*.yaml") // only a bad pattern fails
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}

func readFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		near, _ := filepath.Glob(filepath.Join(filepath.Dir(name), "*.y*ml")) // only a hint
		return nil, fmt.Errorf("no team file or built-in team %q; %s", name, suggest(name, slices.Concat(Builtins(), near)))
	}
	if err != nil {
		return nil, fmt.Errorf("team file: %w", err)
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory: name the team file, such as %s", name, filepath.Join(name, "team.yaml"))
	}
	return io.ReadAll(io.LimitReader(f, maxFileSize+1))
}
