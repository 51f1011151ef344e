package usho

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/tools/workspace"
	"github.com/usho/usho/pkg/team"
)

const maxID = 128

// draft is a job that has yet to be created.
type draft struct {
	spec   store.Spec
	grants *team.Team
	dir    string
	envDir string // default: the current directory
	// identity is what must be the same for a request with the same id to be a repeat. Its JSON
	// must never change, so a new field in it is left out while it is unset.
	identity []any
	// fill writes the job's pages, and whatever it takes from another job.
	fill func(context.Context, *store.Job) error
}

// create makes a draft's job, or finds that its id has made it already. A new local job comes
// with its lock.
func (c *Client) create(ctx context.Context, d *draft) (job *store.Job, held *lock, existed bool, err error) {
	key, id := uuid.NewString(), d.spec.ID
	identity, err := json.Marshal(d.identity)
	if err != nil {
		return nil, nil, false, failure{err, ErrInvalid}
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(identity))
	if id != "" {
		if err := checkID(id); err != nil {
			return nil, nil, false, err
		}
		if job, err := c.existing(ctx, id, digest); !errors.Is(err, ErrNotFound) {
			return job, nil, true, err
		}
	}
	d.spec.ID = cmp.Or(id, key[len(key)-12:])
	ship := !d.spec.Local && d.dir != ""
	if job, err = c.store.Draft(ctx, key, ship || d.fill != nil); err != nil {
		return nil, nil, false, err
	}
	held, err = c.write(ctx, job, d, ship)
	absent := err != nil
	if !absent {
		d.spec.Created = time.Now()
		if err = job.Create(ctx, d.spec, digest); err == nil {
			return job, held, false, nil
		}
		absent = errors.Is(err, store.ErrFenced) || errors.Is(err, store.ErrFull) // after any other error, it may exist
	}
	held.release()
	job.Release()
	if absent {
		tidy, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_ = errors.Join(c.store.Remove(tidy, d.spec.ID, key), c.forget(key)) // err is what the caller needs to hear
	}
	if !errors.Is(err, store.ErrFenced) {
		return nil, nil, false, err
	}
	job, err = c.existing(ctx, d.spec.ID, digest)
	return job, nil, true, err
}

func checkID(id string) error {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if !utf8.ValidString(id) || utf8.RuneCountInString(id) > maxID || strings.ContainsFunc(id, unprintable) || strings.Trim(id, ". ") == "" {
		return fail(ErrInvalid, "%.140q is not an id: use up to %d printable characters, and not only dots", id, maxID)
	}
	return nil
}

func (c *Client) existing(ctx context.Context, id, digest string) (*store.Job, error) {
	alias, err := c.store.Alias(ctx, id)
	if err != nil {
		return nil, err
	}
	job, err := c.store.Job(ctx, alias.Key)
	if errors.Is(err, ErrNotFound) { // whoever was removing it died
		if err := c.store.SweepRemoved(ctx, alias.Key); err != nil {
			return nil, err
		}
		return nil, cmp.Or(c.store.Remove(ctx, id, alias.Key), err)
	} else if err == nil && alias.Digest != digest {
		job.Release()
		return nil, fail(ErrConflict, "the job %q has another task or team: choose another id, or remove that job", id)
	}
	return job, err
}

// write stores all that a job must have from the moment that it exists.
func (c *Client) write(ctx context.Context, job *store.Job, d *draft, ship bool) (*lock, error) {
	if d.fill != nil {
		if err := d.fill(ctx, job); err != nil {
			return nil, err
		}
	}
	if d.spec.Local {
		held, err := c.lock(job.Key)
		if err != nil {
			return nil, err
		}
		return held, c.writeNote(job.Key, d.note())
	}
	if !ship {
		return nil, nil
	}
	ws, err := c.workspace(d.dir)
	if err != nil {
		return nil, err
	}
	defer ws.Close()
	w := job.WriteSnapshot(ctx)
	if err := ws.Snapshot(ctx, w); err != nil {
		return nil, err
	}
	d.spec.Snapshot = true
	return nil, w.Close()
}

func (c *Client) workspace(dir string) (*workspace.Workspace, error) {
	ws, err := workspace.Open(cmp.Or(dir, "."), c.cfg.Home)
	if err != nil {
		return nil, failure{err, ErrInvalid}
	}
	return ws, nil
}
