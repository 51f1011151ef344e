package usho

import (
	"context"
	"time"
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
