package jobs

import (
	"context"
	"sync"
	"time"

	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/tools/workspace"
)

// replicaIdle is how long an unused replica is kept for its job's next run.
const replicaIdle = time.Minute

// replicas are this process's copies of submitted jobs' workspaces.
type replicas struct {
	hidden string
	mu     sync.Mutex
	byJob  map[string]*replica
}

type replica struct {
	users  int // under replicas.mu, as is expiry
	expiry *time.Timer

	mu sync.Mutex
	ws *workspace.Workspace
}

func (r *replicas) open(ctx context.Context, job *store.Job) (ws *workspace.Workspace, release func(), err error) {
	r.mu.Lock()
	rep := r.byJob[job.Key]
	if rep == nil {
		rep = &replica{expiry: time.AfterFunc(replicaIdle, func() { r.drop(job.Key) })}
		r.byJob[job.Key] = rep
	}
	rep.users++
	r.mu.Unlock()

	rep.mu.Lock()
	defer rep.mu.Unlock()
	if rep.ws == nil {
		if rep.ws, err = workspace.Replica(ctx, job.Snapshot(ctx), job.Edits(), r.hidden); err == nil {
			rep.ws.Encoding = job.Spec.Encoding
		}
	}
	return rep.ws, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		rep.users--
		rep.expiry.Reset(replicaIdle)
	}, err
}

// drop deletes the unused replica of a job or, with no key, of every job.
func (r *replicas) drop(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for k, rep := range r.byJob {
		if rep.users == 0 && (key == "" || key == k) {
			rep.expiry.Stop()
			delete(r.byJob, k)
			if rep.ws != nil {
				rep.ws.Close()
			}
		}
	}
}
