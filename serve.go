package usho

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/usho/usho/internal/engine/grants"
	"github.com/usho/usho/internal/engine/store"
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

func (c *Client) workerConfig(k *grants.Grants, yes bool) worker.Config {
	cfg := worker.Config{Store: c.store, Kit: k, Name: c.name, Home: c.cfg.Home, Yes: yes, Log: c.cfg.Log}
	if c.cfg.OnRecord != nil {
		cfg.OnRecord = func(job *store.Job, r store.Record) { c.cfg.OnRecord(eventOf(job, r)) }
	}
	return cfg
}
