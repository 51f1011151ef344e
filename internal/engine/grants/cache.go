package grants

import (
	"sync"

	"github.com/usho/usho/internal/engine/models"
	"github.com/usho/usho/internal/secret"
	"github.com/usho/usho/pkg/team"
)

// cacheSize is how many teams' grants are kept while none of their jobs is running.
const cacheSize = 8

// Cache lets the jobs of one team share its MCP servers, and those of all teams the endpoints' limits.
type Cache struct {
	Lists     Lists
	Home      string // where sign-ins to MCP servers, and the index of documents, are kept
	Endpoints models.Endpoints

	mu  sync.Mutex
	all map[cacheKey]*cached
}

type cacheKey struct {
	team   *team.Team
	envDir string
}

type cached struct {
	*Grants
	users int
}

// Get returns a team's grants, with the keys of the .env file in a directory.
func (c *Cache) Get(t *team.Team, envDir string) (_ *Grants, release func(), err error) {
	key := cacheKey{t, envDir}
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.all[key]
	if entry == nil {
		env, err := secret.Load(envDir)
		if err != nil {
			return nil, nil, err
		}
		entry = &cached{}
		if entry.Grants, err = New(t, env, &c.Endpoints, c.Lists, c.Home); err != nil {
			return nil, nil, err
		}
		if c.all == nil {
			c.all = map[cacheKey]*cached{}
		}
		c.all[key] = entry
	}
	entry.users++
	return entry.Grants, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if entry.users--; entry.users == 0 && len(c.all) > cacheSize {
			delete(c.all, key)
			entry.Close()
		}
	}, nil
}

// Close stops every team's MCP servers.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range c.all {
		entry.Close()
	}
	c.all = nil
}
