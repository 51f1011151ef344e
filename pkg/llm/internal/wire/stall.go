package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/usho/usho/pkg/llm"
)

const (
	// OutputTimeout is how long a model may go without output: it may have to load, read a long
	// prompt on a CPU, or think in private. Keep-alives do not extend it.
	OutputTimeout = 10 * time.Minute
	// unseenTimeout takes its place while a model is known to be at work, and its server pings.
	unseenTimeout = time.Hour
	// maxDuration bounds a reply, however steadily it comes.
	maxDuration = 2 * time.Hour
	// fallbackDivisor shortens the timeouts of a model that has a fallback.
	fallbackDivisor = 4
	// slowAfter is the time without output after which a wait is reported.
	slowAfter = 30 * time.Second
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

// stalled marks the error of an exchange that stalled.
type stalled struct{ error }

func (s stalled) Unwrap() error { return s.error }

// Stalled reports whether err is a stall.
func Stalled(err error) bool { return errors.As(err, new(stalled)) }

// watch ends an exchange that stalls or never ends, and tells of one that is slow.
type watch struct {
	stall, slow, end *time.Timer
	timeout          time.Duration
	server           string
	began            time.Time

	mu         sync.Mutex // an SDK may read the body on a goroutine of its own
	deadline   time.Time
	lastOutput time.Time
	lastReport time.Time // of progress, to the queue
	flowing    bool      // there has been output
	unseen     bool
}

func (x *Exchange) startWatch() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.timeout, x.server, x.began, x.lastOutput = OutputTimeout, x.target.address(), time.Now(), time.Now()
	if HasFallback(x.parent) {
		x.timeout /= fallbackDivisor
	}
	x.timeout = cmp.Or(x.target.Stall, x.timeout)
	x.joinQueue()
	x.stall = time.AfterFunc(x.timeout, x.onStall)
	x.slow = time.AfterFunc(slowAfter, func() {
		x.emit(llm.EventWait, fmt.Sprintf("%s has written nothing for %v", x.target.FullName(), slowAfter))
	})
	limit := max(maxDuration, x.timeout)
	x.end = time.AfterFunc(limit, func() {
		x.Fail(llm.FaultRequest, "the reply had not ended after %v; set max_output", limit)
	})
}

func (x *Exchange) onStall() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if left := max(time.Until(x.deadline), x.timeout-time.Since(x.queueMoved())); left > 0 && x.ctx.Err() == nil {
		x.stall.Reset(left)
		return
	}
	x.abort(stalled{x.target.Errorf(llm.FaultOutage,
		"the reply stalled (if the model is only slow, raise providers.%s.stall)", x.target.Name)})
}

// stopWatch returns once no event can follow. The exchange's context must be done.
func (x *Exchange) stopWatch() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.stall.Stop()
	x.slow.Stop()
	x.end.Stop()
	x.leaveQueue(x.Complete && x.size > 0)
}

// Unseen says whether the model is now at work that its server does not stream, such as private
// reasoning. Silence is to be expected then, and a ping shows that the work goes on.
func (x *Exchange) Unseen(working bool) {
	x.mu.Lock()
	if x.unseen != working {
		x.unseen, x.lastOutput = working, time.Now()
	}
	x.mu.Unlock()
	x.heard(false)
}

// heard resets the stall timer. Keep-alives alone can do so only until the output timeout.
func (x *Exchange) heard(output bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ctx.Err() != nil {
		return
	}
	if output {
		x.lastOutput, x.flowing = time.Now(), true
		x.slow.Reset(slowAfter)
		if time.Since(x.lastReport) >= reportEvery {
			x.lastReport = x.lastOutput
			x.leaveQueue(true)
		}
	}
	silence, withoutOutput := x.timeout, x.timeout
	switch {
	case x.unseen:
		withoutOutput = max(x.timeout, unseenTimeout)
	case !x.flowing || x.target.Stall > 0:
	case HasFallback(x.parent):
		silence = x.Idle / fallbackDivisor
	default:
		silence = x.Idle
	}
	x.deadline = time.Now().Add(min(silence, withoutOutput-time.Since(x.lastOutput)))
	x.stall.Reset(time.Until(x.deadline))
}

// emit keeps a request's events from overlapping, or outlasting it.
func (x *Exchange) emit(kind llm.EventKind, text string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ctx.Err() == nil || kind != llm.EventWait {
		x.req.Emit(kind, text)
	}
}
