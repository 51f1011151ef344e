package usho

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/usho/usho/internal/kit"
	"github.com/usho/usho/internal/store"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/worker"
)

const (
	defaultSlots = 16
	maxSlots     = 4096
	defaultGrace = 20 * time.Second
	minLease     = 100 * time.Millisecond
)

// ServeOptions are optional.
type ServeOptions struct {
	// Team has the grants: the tools and providers that jobs may name.
	Team *team.Team
	// Pools defaults to coordinator, workers, and every pool that Team names.
	Pools []string
	// Slots is how many runs of each pool go at once. The default is 16.
	Slots int
	// Lease is how long a silent process keeps a run. It is set for the whole pool, and starts at 10 s.
	Lease time.Duration
	// Yes approves every call of the jobs that ask for that.
	Yes bool
	// Grace is how long the steps in flight may last once the context ends. The default is 20 s.
	Grace time.Duration
}

// Serve does the work of some pools until the context ends. It then finishes or hands back the
// steps in flight, and returns nil.
func (c *Client) Serve(ctx context.Context, o ServeOptions) error {
	t, err := orDefault(o.Team)
	if err != nil {
		return err
	}
	if err := o.check(t); err != nil {
		return err
	}
	cwd, _ := os.Getwd() // "" is the same directory
	k, release, err := c.kit(t, cwd)
	if err != nil {
		return err
	}
	defer release()
	cfg := c.workerConfig(k, o.Yes)
	cfg.Slots, cfg.Lease, cfg.Grace = cmp.Or(o.Slots, defaultSlots), o.Lease, cmp.Or(o.Grace, defaultGrace)
	if cfg.Pools = o.Pools; len(o.Pools) == 0 {
		cfg.Pools = []string{team.Coordinator, team.DefaultPool}
		for _, name := range t.Names() {
			a, _ := t.Agent(name)
			cfg.Pools = append(cfg.Pools, a.Pool)
		}
	}
	cfg.Pools = slices.Compact(slices.Sorted(slices.Values(cfg.Pools)))
	return worker.Serve(ctx, cfg)
}

func (o ServeOptions) check(t *team.Team) error {
	for _, pool := range o.Pools {
		if pool == "" || (&team.Team{Coordinator: team.Agent{Pool: pool}}).Validate() != nil {
			return fail(ErrInvalid, "%.80q is not a pool's name: use letters, digits, _ and -", pool)
		}
	}
	switch err := t.Validate(); {
	case err != nil:
		return failure{err, ErrInvalid}
	case o.Slots < 0 || o.Slots > maxSlots:
		return fail(ErrInvalid, "slots must be from 1 to %d", maxSlots)
	case o.Lease != 0 && o.Lease < minLease:
		return fail(ErrInvalid, "a lease must be at least %v", minLease)
	}
	return nil
}

func (c *Client) workerConfig(k *kit.Kit, yes bool) worker.Config {
	cfg := worker.Config{Store: c.store, Kit: k, Name: c.name, Home: c.cfg.Home, Yes: yes, Log: c.cfg.Log}
	if c.cfg.OnRecord != nil {
		cfg.OnRecord = func(job *store.Job, r store.Record) { c.cfg.OnRecord(eventOf(job, r)) }
	}
	return cfg
}

// Worker is a live process that serves pools.
type Worker struct {
	Name    string    `json:"name"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	Pools   []Slots   `json:"pools"`
	// Paused says why it takes no runs.
	Paused string `json:"paused,omitempty"`
	// Self marks this client's own.
	Self bool `json:"-"`
}

// Slots is a worker's capacity in one pool.
type Slots struct {
	Pool  string `json:"pool"`
	Slots int    `json:"slots"`
	Busy  int    `json:"busy"`
}

// Workers asks who is alive, which takes up to a quarter of a second.
func (c *Client) Workers(ctx context.Context) ([]Worker, error) {
	present, err := c.store.Present(ctx)
	workers := make([]Worker, len(present))
	for i, p := range present {
		workers[i] = Worker{Name: p.Name, Version: p.Version, Started: p.Started, Paused: p.Paused, Self: p.Name == c.name}
		for _, s := range p.Pools {
			workers[i].Pools = append(workers[i].Pools, Slots(s))
		}
	}
	slices.SortFunc(workers, func(a, b Worker) int { return strings.Compare(a.Name, b.Name) })
	return workers, err
}

// Pool is a work queue.
type Pool struct {
	Name    string    `json:"name"`
	Queued  int       `json:"queued"`
	Running int       `json:"running"`
	Oldest  time.Time `json:"oldest,omitzero"` // when the first of the queued was put there
}

// Pools lists the pools that have work, or have ever been served.
func (c *Client) Pools(ctx context.Context) ([]Pool, error) {
	stored, err := c.store.Pools(ctx)
	pools := make([]Pool, len(stored))
	for i, p := range stored {
		pools[i] = Pool(p)
	}
	return pools, err
}
