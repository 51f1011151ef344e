package wire

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/usho/usho/pkg/llm"
)

const (
	// Patience is how long a model may go without output: it may have to load, read a long
	// prompt on a CPU, or think in private. Keep-alives do not extend it.
	Patience = 10 * time.Minute
	// haste divides the waits for a model that has another behind it.
	haste = 4
	// quiet is the time without output that is not worth an event.
	quiet = 30 * time.Second
)

// Transport carries every exchange, so that connections are reused. Its probes tell a slow
// model from a host that is gone, within 15 seconds.
var Transport http.RoundTripper = &http.Transport{
	Proxy: http.ProxyFromEnvironment,
	DialContext: (&net.Dialer{
		Timeout:         10 * time.Second,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 5},
	}).DialContext,
	ForceAttemptHTTP2:   true,
	TLSHandshakeTimeout: 10 * time.Second,
	MaxIdleConnsPerHost: 64,
	IdleConnTimeout:     90 * time.Second,
}

type fallbackKey struct{}

// WithFallback tells a model, through whatever wraps it, that another is there to take over.
func WithFallback(ctx context.Context) context.Context {
	return context.WithValue(ctx, fallbackKey{}, true)
}

// HasFallback reports whether ctx comes from [WithFallback].
func HasFallback(ctx context.Context) bool { return ctx.Value(fallbackKey{}) != nil }

// watch ends an exchange that stalls, and tells of one that is slow.
type watch struct {
	stall, slow *time.Timer
	patience    time.Duration

	mu         sync.Mutex // an SDK may read the body on a goroutine of its own
	lastOutput time.Time
	flowing    bool // there has been output
}

func (x *Exchange) startWatch() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.patience, x.lastOutput = Patience, time.Now()
	if HasFallback(x.parent) {
		x.patience /= haste
	}
	x.patience = cmp.Or(x.target.Stall, x.patience)
	x.stall = time.AfterFunc(x.patience, func() {
		x.Fail(llm.FaultOutage, "the reply stalled (if the model is only slow, raise providers.%s.stall)", x.target.Name)
	})
	x.slow = time.AfterFunc(quiet, func() {
		x.emit(llm.EventWait, fmt.Sprintf("%s has written nothing for %v", x.target.FullName(), quiet))
	})
}

// stopWatch returns once no event can follow. The exchange's context must be done.
func (x *Exchange) stopWatch() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.stall.Stop()
	x.slow.Stop()
}

// heard puts off the stall. Output does so for longer than a keep-alive can.
func (x *Exchange) heard(output bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ctx.Err() != nil {
		return
	}
	if output {
		x.lastOutput, x.flowing = time.Now(), true
		x.slow.Reset(quiet)
	}
	idle := x.Idle
	if x.flowing && HasFallback(x.parent) {
		idle /= haste
	}
	x.stall.Reset(min(cmp.Or(x.target.Stall, idle), x.patience-time.Since(x.lastOutput)))
}

// emit keeps a request's events from overlapping, or outlasting it.
func (x *Exchange) emit(kind llm.EventKind, text string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ctx.Err() == nil || kind != llm.EventWait {
		x.req.Emit(kind, text)
	}
}
