package retry

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/wire"
)

// rest is how long a model that is down is passed over, so that not every step waits for it.
const rest = time.Minute

// Fallback returns a model that asks the next of the models when one is down: out, unreachable
// or not set up. Any other error is returned as it is. A model that was down is asked last for
// the next minute. Info is that of the first model that answers.
func Fallback(models ...llm.Model) llm.Model {
	if len(models) == 1 {
		return models[0]
	}
	f := make(fallback, len(models))
	for i, m := range models {
		f[i] = &member{Model: m}
	}
	return f
}

type fallback []*member

type member struct {
	llm.Model
	down atomic.Pointer[outage]
}

type outage struct {
	err   *llm.Error
	until time.Time
	told  atomic.Bool // some request has emitted it
}

func (f fallback) Info(ctx context.Context) (info llm.Info, err error) {
	err = f.try(ctx, func(*outage, string) {}, func(ctx context.Context, m llm.Model) error {
		info, err = m.Info(ctx)
		return err
	})
	return info, err
}

func (f fallback) Generate(ctx context.Context, req llm.Request) (total llm.Reply, err error) {
	tell := func(o *outage, next string) {
		why := o.err.Message + "; " + next
		total.Notes = append(total.Notes, llm.Note{Kind: llm.NoteFallback, Text: why})
		if !o.told.Swap(true) {
			req.Emit(llm.EventWait, why)
		}
	}
	err = f.try(ctx, tell, func(ctx context.Context, m llm.Model) error {
		return attempt(ctx, m, req, &total)
	})
	return total, err
}

// order returns the models to ask, of which the first so many may be up, and the outages of
// those that it passes over.
func (f fallback) order() (queue fallback, up int, skipped []*outage) {
	var resting fallback
	for _, m := range f {
		if o := m.down.Load(); o == nil || !time.Now().Before(o.until) {
			queue = append(queue, m)
		} else if resting = append(resting, m); len(queue) == 0 {
			skipped = append(skipped, o)
		}
	}
	if len(queue) == 0 {
		return f, len(f), nil
	}
	return append(queue, resting...), len(queue), skipped
}

// try asks one model after another, until one is not down.
func (f fallback) try(ctx context.Context, tell func(o *outage, next string), ask func(context.Context, llm.Model) error) error {
	const passOver = "using the next model"
	queue, up, skipped := f.order()
	for _, o := range skipped {
		tell(o, passOver)
	}
	var failures []*llm.Error
	for i, m := range queue {
		mctx := ctx
		if i != up-1 { // only the last that may be up is worth a long wait
			mctx = wire.WithFallback(ctx)
		}
		err := ask(mctx, m.Model)
		o := m.note(err)
		if o == nil {
			return err
		}
		if failures = append(failures, o.err); i < len(queue)-1 {
			tell(o, passOver)
		}
	}

	// If the long wait went to a model that had no use for it, one that may recover gets it after
	// all. Otherwise a fallback without a key would be worse than none.
	i := slices.IndexFunc(failures, func(e *llm.Error) bool {
		return e.Fault == llm.FaultOutage && e.RetryAfter <= retryTimeIfAsked
	})
	if i >= 0 && failures[up-1].Fault != llm.FaultOutage {
		tell(&outage{err: failures[i]}, "waiting for it, as no other model answers")
		if err := sleep(ctx, failures[i].RetryAfter); err != nil {
			return err
		}
		err := ask(ctx, queue[i].Model)
		o := queue[i].note(err)
		if o == nil {
			return err
		}
		failures[i] = o.err
	}
	return allDown(failures)
}

// note remembers how a request ended, and returns the outage if the model is down.
func (m *member) note(err error) *outage {
	e, _ := errors.AsType[*llm.Error](err)
	if e == nil || e.Fault != llm.FaultOutage && e.Fault != llm.FaultUnreachable && e.Fault != llm.FaultSetup {
		if err == nil {
			m.down.Store(nil)
		}
		return nil
	}
	o := &outage{err: e, until: time.Now().Add(max(rest, min(e.RetryAfter, retryTimeIfAsked)))}
	m.down.Store(o)
	return o
}

func allDown(failures []*llm.Error) error {
	all := &llm.Error{Fault: llm.FaultSetup, Message: "no model answered"}
	for _, e := range failures {
		if all.Message += "\n  " + e.Message; all.Fault == llm.FaultSetup { // if any may recover, so may the list
			all.Fault, all.RetryAfter = e.Fault, e.RetryAfter
		}
	}
	return all
}
