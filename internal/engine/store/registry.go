package store

import "sync"

// registry counts the handles on each open job. A job stays open for a second or two after its
// last release, since its next run is usually about to come.
type registry struct {
	mu   sync.Mutex
	open map[string]*registered
}

type registered struct {
	job   *openJob
	users int
	idle  bool // nobody has used it since the last sweep
}

func (r *registry) acquire(key string) *openJob {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := r.open[key]
	if entry == nil {
		entry = &registered{job: &openJob{Key: key}}
		entry.job.init()
		r.open[key] = entry
	}
	entry.users++
	entry.idle = false
	return entry.job
}

func (r *registry) release(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open[key].users--
}

// sweep closes the jobs that have been idle since the last sweep, and returns those in use.
func (r *registry) sweep() (used []*openJob) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, entry := range r.open {
		switch {
		case entry.users > 0:
			used = append(used, entry.job)
		case entry.idle:
			delete(r.open, key)
			entry.job.unsubscribe()
		default:
			entry.idle = true
		}
	}
	return used
}
