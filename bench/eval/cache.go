package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/usho/usho/pkg/llm"
)

// cost is what a model spent. A cached reply costs what it did when it was new.
type cost struct {
	Calls, Input, Output int
	Time                 time.Duration
}

func (c *cost) add(more cost) {
	c.Calls += more.Calls
	c.Input += more.Input
	c.Output += more.Output
	c.Time += more.Time
}

// meter is a model that keeps its replies on disk, by request, and adds up their cost.
type meter struct {
	llm.Model
	name, dir string
	trace     io.Writer

	mu    sync.Mutex // one request at a time, so that none is timed while it queues
	spent cost
	down  error // a failure that says nothing about either loop
}

type cached struct {
	Reply llm.Reply
	Time  time.Duration
}

func (m *meter) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c, err := m.reply(ctx, req)
	if err != nil {
		if f := llm.FaultOf(err); f != llm.FaultMalformed && f != llm.FaultOverflow {
			m.down = err
		}
		return c.Reply, err
	}
	for _, u := range c.Reply.Usage {
		m.spent.add(cost{Calls: 1, Input: u.Input, Output: u.Output})
	}
	m.spent.Time += c.Time
	fmt.Fprintf(m.trace, "    > %q\n    < %s", req.Messages[len(req.Messages)-1].Text, c.Reply.Message.Text)
	for _, call := range c.Reply.Message.Calls {
		fmt.Fprintf(m.trace, " %s%s", call.Name, call.Arguments)
	}
	fmt.Fprintln(m.trace)
	return c.Reply, nil
}

func (m *meter) reply(ctx context.Context, req llm.Request) (c cached, err error) {
	path, err := m.path(req)
	if err != nil {
		return c, err
	}
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &c) == nil {
		return c, nil
	}
	start := time.Now()
	if c.Reply, err = m.Model.Generate(ctx, req); err != nil {
		return c, err
	}
	c.Time = time.Since(start)
	data, err := json.Marshal(c)
	if err != nil {
		return c, err
	}
	return c, os.WriteFile(path, data, 0o600)
}

// path names a request by all that decides its reply. The ids of calls differ from run to run.
func (m *meter) path(req llm.Request) (string, error) {
	messages := slices.Clone(req.Messages)
	for i := range messages {
		messages[i].CallID, messages[i].Calls = "", slices.Clone(messages[i].Calls)
		for j := range messages[i].Calls {
			messages[i].Calls[j].ID = ""
		}
	}
	key, err := json.Marshal([]any{m.name, req.System, messages, req.Tools, req.NoCalls, req.Output, req.Settings})
	return filepath.Join(m.dir, fmt.Sprintf("%x.json", sha256.Sum256(key))), err
}

// take returns the cost since it was last called.
func (m *meter) take() (spent cost, down error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	spent, m.spent = m.spent, cost{}
	return spent, m.down
}
