package jobs

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/usho/usho/internal/engine/store"
	"github.com/usho/usho/internal/engine/trees"
	"github.com/usho/usho/internal/tools/workspace"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/worker"
)

const (
	defaultSlots = 16
	maxSlots     = 4096
	defaultGrace = 20 * time.Second
	maxTakeovers = 5
	minLease     = 100 * time.Millisecond
)

// Service is usho.ServeOptions.
type Service struct {
	Team  *team.Team
	Pools []string
	Slots int
	Lease time.Duration
	Yes   bool
	Grace time.Duration
}

// Serve does the work of some of a cluster's pools until the context ends.
func (e *Engine) Serve(ctx context.Context, o Service) error {
	t, err := orDefault(o.Team)
	if err != nil {
		return err
	}
	if err := o.check(t); err != nil {
		return err
	}
	cwd, _ := os.Getwd() // "" is the same directory
	g, release, err := e.grants.Get(t, cwd)
	if err != nil {
		return Invalid(err)
	}
	defer release()
	replicas, repos := &perJob[*workspace.Workspace]{make: onCluster{e}.replica}, &perJob[*trees.Repo]{make: e.repo}
	defer replicas.drop("")
	defer repos.drop("")
	cfg := e.workerConfig(g)
	cfg.Shared, cfg.MaxTakeovers, cfg.Workspace, cfg.Trees = true, maxTakeovers, replicas.open, repos.open
	cfg.Yes = func(job *store.Job) bool { return o.Yes && job.Spec.Yes }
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

func (o Service) check(t *team.Team) error {
	for _, pool := range o.Pools {
		if pool == "" || (&team.Team{Coordinator: team.Agent{Pool: pool}}).Validate() != nil {
			return fail(ErrInvalid, "%.80q is not a pool's name: use letters, digits, _ and -", pool)
		}
	}
	switch err := t.Validate(); {
	case err != nil:
		return Invalid(err)
	case o.Slots < 0 || o.Slots > maxSlots:
		return fail(ErrInvalid, "slots must be from 1 to %d", maxSlots)
	case o.Lease != 0 && o.Lease < minLease:
		return fail(ErrInvalid, "a lease must be at least %v", minLease)
	}
	return nil
}
