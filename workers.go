package usho

import (
	"context"
	"slices"
	"strings"
	"time"
)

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
