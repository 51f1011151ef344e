package usho

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/pkg/team"
)

// note is what a local job needs that must not enter the store. It is kept under the home.
type note struct {
	Dir    string `json:"dir"`     // the workspace
	EnvDir string `json:"env_dir"` // where .env is
	Team   string `json:"team,omitempty"`
	Yes    bool   `json:"yes,omitempty"`
}

func (d *draft) note() note {
	// Without a current directory these stay empty, and opening the workspace says so.
	dir, _ := filepath.Abs(d.dir)
	cwd, _ := os.Getwd()
	return note{Dir: dir, EnvDir: cmp.Or(d.envDir, cwd), Team: d.grants.Source, Yes: d.spec.Yes}
}

func (c *Client) notePath(key, ext string) string { return filepath.Join(c.cfg.Home, "jobs", key+ext) }

func (c *Client) writeNote(key string, n note) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	next := c.notePath(key, ".new")
	if err := os.WriteFile(next, data, 0o600); err != nil {
		return err
	}
	return os.Rename(next, c.notePath(key, ".json"))
}

func (c *Client) readNote(key string) (n note, err error) {
	data, err := os.ReadFile(c.notePath(key, ".json"))
	if err == nil {
		err = json.Unmarshal(data, &n)
	}
	return n, err
}

// recall returns a local job's note, and its grants: t, or else the team that it last had.
// A team that was made in Go can't be read again, so the job's spec stands in for it.
func (c *Client) recall(job *store.Job, t *team.Team) (note, *team.Team, error) {
	n, err := c.readNote(job.Key)
	switch {
	case err != nil:
		err = fmt.Errorf("the job was started on another machine or home: go on there, or repeat its run command with --id (%w)", err)
	case t != nil:
		n.Team = t.Source
	case n.Team != "":
		t, err = team.Load(n.Team)
	}
	if err != nil {
		return n, nil, failure{err, ErrInvalid}
	}
	return n, cmp.Or(t, job.Spec.Team), nil
}

func (c *Client) forget(key string) error {
	_ = os.Remove(c.notePath(key, ".lock")) // an empty file, which Windows keeps while it is held
	if err := os.Remove(c.notePath(key, ".json")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// lock is the right to serve a local job. The system takes it back when its process dies.
type lock struct{ file *flock.Flock }

// lock returns nil if somebody else holds it.
func (c *Client) lock(key string) (*lock, error) {
	file := flock.New(c.notePath(key, ".lock"))
	if err := os.MkdirAll(filepath.Dir(file.Path()), 0o700); err != nil {
		return nil, err
	}
	if ok, err := file.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the job: %w", err)
	} else if !ok {
		return nil, nil
	}
	return &lock{file}, nil
}

func (l *lock) release() {
	if l != nil {
		l.file.Close()
	}
}

// abandoned reports whether a local job of this home has no process.
func (c *Client) abandoned(key string) bool {
	file := flock.New(c.notePath(key, ".lock"), flock.SetFlag(os.O_RDONLY))
	defer file.Close()
	free, _ := file.TryRLock() // with no file, it is another home's
	return free
}
