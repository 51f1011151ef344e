package usho

import (
	"context"
	"time"

	"github.com/usho/usho/pkg/team"
)

// Sever ends the client's connection for good, as the death of its process would.
func (c *Client) Sever() { c.conn.Conn.Close() }

// Spent is what a job's last change counted against limits.time.
func (c *Client) Spent(ctx context.Context, id string) time.Duration {
	state, err := c.engine.Job(ctx, id)
	if err != nil {
		panic(err)
	}
	l := state.Ledger
	left, _ := l.TimeLeft(l.Updated)
	return l.Limits.Time - left
}

// Limits are those that hold for a job now.
func (c *Client) Limits(ctx context.Context, id string) team.Limits {
	state, err := c.engine.Job(ctx, id)
	if err != nil {
		panic(err)
	}
	return state.Ledger.Limits
}

// Key is a job's in the store's subjects.
func (c *Client) Key(ctx context.Context, id string) string {
	alias, err := c.store.Alias(ctx, id)
	if err != nil {
		panic(err)
	}
	return alias.Key
}

// Received counts the messages that the client has had from NATS.
func (c *Client) Received() uint64 { return c.conn.Stats().InMsgs }
