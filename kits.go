package usho

import (
	"sync"

	"github.com/usho/usho/internal/engine/grants"
	"github.com/usho/usho/internal/secret"
	"github.com/usho/usho/pkg/team"
)

// keptKits is how many teams' kits a client keeps while none of their jobs is running.
const keptKits = 8

// kits lets the jobs of one team share its MCP servers and its endpoints' limits.
type kits struct {
	mu  sync.Mutex
	all map[kitKey]*sharedKit
}

type kitKey struct {
	team   *team.Team
	envDir string
}

type sharedKit struct {
	*grants.Grants
	users int
}

// kit returns a team's grants, with the keys of the .env file in a directory.
func (c *Client) kit(t *team.Team, envDir string) (_ *grants.Grants, release func(), err error) {
	ks, key := &c.kits, kitKey{t, envDir}
	ks.mu.Lock()
	defer ks.mu.Unlock()
	k := ks.all[key]
	if k == nil {
		env, err := secret.Load(envDir)
		if err != nil {
			return nil, nil, failure{err, ErrInvalid}
		}
		k = &sharedKit{}
		if k.Grants, err = grants.New(t, env, c.store.Todos()); err != nil {
			return nil, nil, failure{err, ErrInvalid}
		}
		if ks.all == nil {
			ks.all = map[kitKey]*sharedKit{}
		}
		ks.all[key] = k
	}
	k.users++
	return k.Grants, func() {
		ks.mu.Lock()
		defer ks.mu.Unlock()
		if k.users--; k.users == 0 && len(ks.all) > keptKits {
			delete(ks.all, key)
			k.Close()
		}
	}, nil
}

func (ks *kits) close() {
	ks.mu.Lock()
	defer ks.mu.Unlock()
	for _, k := range ks.all {
		k.Close()
	}
	ks.all = nil
}

var defaultTeam = sync.OnceValues(func() (*team.Team, error) { return team.Load("default") })

func orDefault(t *team.Team) (*team.Team, error) {
	if t == nil {
		return defaultTeam()
	}
	return t, nil
}
