package retry

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/usho/usho/pkg/llm"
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

// fallbackKey tells a retrying model, through whatever wraps it, not to try for long.
type fallbackKey struct{}

func hasFallback(ctx context.Context) bool { return ctx.Value(fallbackKey{}) != nil }

func (f fallback) Info(ctx context.Context) (info llm.Info, err error) {
	err = f.try(ctx, func(*outage) {}, func(ctx context.Context, m llm.Model) error {
		info, err = m.Info(ctx)
		return err
	})
	return info, err
}

func (f fallback) Generate(ctx context.Context, req llm.Request) (total llm.Reply, err error) {
	passOver := func(o *outage) {
		why := o.err.Message + "; using the next model"
		total.Notes = append(total.Notes, llm.Note{Kind: llm.NoteFallback, Text: why})
		if !o.told.Swap(true) {
			req.Emit(llm.EventWait, why)
		}
	}
	err = f.try(ctx, passOver, func(ctx context.Context, m llm.Model) error {
		return attempt(ctx, m, req, &total)
	})
	return total, err
}

// try asks one model after another, until one is not down.
func (f fallback) try(ctx context.Context, passOver func(*outage), ask func(context.Context, llm.Model) error) error {
	var up, resting fallback
	var skipped []*outage // those ahead of the first model that is up
	for _, m := range f {
		if o := m.down.Load(); o != nil && time.Now().Before(o.until) {
			if resting = append(resting, m); len(up) == 0 {
				skipped = append(skipped, o)
			}
		} else {
			up = append(up, m)
		}
	}
	if len(up) == 0 {
		up, resting, skipped = resting, nil, nil
	}
	for _, o := range skipped {
		passOver(o)
	}

	all := &llm.Error{Fault: llm.FaultSetup}
	var reasons []string
	for i, m := range append(up, resting...) {
		mctx := ctx
		if i != len(up)-1 { // only the last that may be up is worth a long wait
			mctx = context.WithValue(ctx, fallbackKey{}, true)
		}
		err := ask(mctx, m.Model)
		e, _ := errors.AsType[*llm.Error](err)
		if e == nil || e.Fault != llm.FaultOutage && e.Fault != llm.FaultUnreachable && e.Fault != llm.FaultSetup {
			if err == nil && i >= len(up) {
				m.down.Store(nil)
			}
			return err
		}
		o := &outage{err: e, until: time.Now().Add(max(rest, min(e.RetryAfter, patienceIfAsked)))}
		m.down.Store(o)
		if i < len(f)-1 {
			passOver(o)
		}
		if reasons = append(reasons, e.Message); all.Fault == llm.FaultSetup { // if any may recover, so may the list
			all.Fault, all.RetryAfter = e.Fault, e.RetryAfter
		}
	}
	all.Message = strings.Join(append([]string{"no model answered"}, reasons...), "\n  ")
	return all
}
