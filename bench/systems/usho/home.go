package main

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/usho/usho"
	"github.com/usho/usho/bench/internal/harness"
	"github.com/usho/usho/internal/engine/broker"
	"github.com/usho/usho/pkg/team"
)

// home is a client with its embedded broker, and a second connection that only counts what is stored.
type home struct {
	*usho.Client
	dir     string
	counter *broker.Conn
}

func homeIn(dir string) string { return filepath.Join(dir, "home") }

func open(ctx context.Context, o harness.Options) (*home, error) {
	c, err := usho.Open(ctx, usho.Config{Home: homeIn(o.Dir), NoSync: !o.Fsync})
	if err != nil {
		return nil, err
	}
	counter, err := broker.Connect(ctx, broker.Config{Home: c.Home()})
	if err != nil {
		c.Close()
		return nil, err
	}
	return &home{c, o.Dir, counter}, nil
}

func (h *home) close() {
	h.counter.Close()
	h.Close()
}

// serve serves a team's pools until stop is called. The context ends if serving fails.
func (h *home) serve(ctx context.Context, t *team.Team, slots int) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var wg sync.WaitGroup
	wg.Go(func() { cancel(h.Serve(ctx, usho.ServeOptions{Team: t, Slots: slots})) })
	return ctx, func() {
		cancel(nil)
		wg.Wait()
	}
}

// submit hands a job to the pools, and waits until it rests.
func (h *home) submit(ctx context.Context, req usho.Request) (usho.Job, error) {
	job, err := h.Submit(ctx, req)
	if err == nil {
		job, err = h.Wait(ctx, job.ID, usho.Observer{})
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return job, err
}

// finished checks that a job is done, and all of its subtasks.
func finished(job usho.Job, subtasks int) error {
	if job.Status != usho.Done || job.Counts.Done != subtasks {
		return fmt.Errorf("the job %s is %s with %d of %d subtasks done: %s", job.ID, job.Status, job.Counts.Done, subtasks, job.Error)
	}
	return nil
}

// times calls f with 0 to n-1, several at once.
func times(ctx context.Context, n int, f func(ctx context.Context, i int) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(32)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		g.Go(func() error { return f(ctx, i) })
	}
	return g.Wait()
}

// census is the sum of all streams.
type census struct{ writes, bytes, consumers, queued int }

func (h *home) census(ctx context.Context) (c census, err error) {
	js, err := jetstream.New(h.counter.Conn)
	if err != nil {
		return c, err
	}
	streams := js.ListStreams(ctx)
	for s := range streams.Info() {
		c.writes += int(s.State.LastSeq)
		c.bytes += int(s.State.Bytes)
		c.consumers += s.State.Consumers
		if s.Config.Retention == jetstream.WorkQueuePolicy {
			c.queued += int(s.State.Msgs)
		}
	}
	return c, streams.Err()
}

// since is the cost of each of the n things that were done after an earlier census.
func (c census) since(earlier census, n int) harness.Cost {
	return harness.Cost{Writes: float64(c.writes-earlier.writes) / float64(n), Bytes: float64(c.bytes-earlier.bytes) / float64(n)}
}
