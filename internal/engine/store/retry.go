package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	attemptTimeout = 2 * time.Second // doubled after each attempt that runs out, for a slow disk or link
	retryLimit     = 30 * time.Second
)

// The server's error codes that nats.go has no name for.
const (
	codeAccountFull      = 10002
	codeNoPeers          = 10005
	codeNoResources      = 10023
	codeMaxStreams       = 10027
	codeStorageFull      = 10047
	codeStoreFailed      = 10077
	codeMaxBytesRequired = 10113
	codeWriteInFlight    = 10164
	codeIngestFull       = 10167
)

// Retry is a policy for operations that fail for a reason that may pass.
type Retry int

const (
	// RetryBriefly is for a caller that somebody waits for. It gives up after 30 seconds, and on a full store at once.
	RetryBriefly Retry = iota
	// RetryForever is for a process that serves. It outlasts any outage, and a full store.
	RetryForever
)

// do repeats an operation while it fails for a reason that may pass. A failed attempt may have
// taken effect all the same.
func (s *Store) do(ctx context.Context, op func(context.Context) error) error {
	forever, start, timeout := s.retry == RetryForever, time.Now(), attemptTimeout
	var noted error
	for pause := time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := s.attempt(ctx, timeout, op)
		if err == nil {
			return nil
		}
		full, transient := classify(err)
		var why error
		if full {
			why = fmt.Errorf("%w (%w)", ErrFull, err)
		} else if transient {
			why = s.diskFull()
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case why != nil && !forever:
			return why
		case !full && !transient:
			return err
		case !forever && time.Since(start) > retryLimit:
			return fmt.Errorf("the store did not answer for %v: %w", retryLimit, err)
		case errors.Is(err, context.DeadlineExceeded):
			timeout = min(2*timeout, 4*attemptTimeout)
		}
		if why == nil && time.Since(start) > silentFor {
			why = errSilent
		}
		if why != nil && (noted == nil || full && !errors.Is(noted, ErrFull)) {
			noted = why
			defer s.noteStuck(why)()
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// attempt gives up on a request as soon as the connection that carried it is gone.
func (s *Store) attempt(ctx context.Context, timeout time.Duration, op func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(s.currentLink(), cancel)()
	return op(ctx)
}

func (s *Store) currentLink() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.link
}

func classify(err error) (full, transient bool) {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch api.ErrorCode {
		case codeAccountFull, codeNoResources, codeStorageFull, codeStoreFailed:
			return true, false
		case jetstream.JSErrCodeJetStreamNotEnabledForAccount:
			return false, false
		case codeWriteInFlight, codeIngestFull, jetstream.JSErrCodeStreamNotFound:
			return false, true // a node that is catching up may not know a stream yet
		}
		return false, api.Code >= http.StatusInternalServerError || api.Code == http.StatusTooManyRequests || api.ErrorCode == codeNoPeers
	}
	for _, permanent := range []error{nats.ErrConnectionClosed, nats.ErrMaxPayload, nats.ErrBadSubject, nats.ErrPermissionViolation} {
		if errors.Is(err, permanent) {
			return false, false
		}
	}
	return false, true
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.ErrorCode == code
}
