package web

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"time"
)

// maxSilence is below the minute after which proxies commonly give up on a reply.
const maxSilence = 50 * time.Second

// silence is how long a client can be left without a byte. OpenAI's clients say when they would give up.
func silence(r *http.Request) time.Duration {
	seconds := cmp.Or(r.Header.Get("X-Stainless-Read-Timeout"), r.Header.Get("X-Stainless-Timeout"))
	if timeout, err := time.ParseDuration(seconds + "s"); err == nil && timeout > 0 {
		return min(max(timeout/2, 10*time.Millisecond), maxSilence)
	}
	return maxSilence
}

// replyWhenReady sends what wait returns as JSON. A client that timed out would start its job
// again, so a slow reply begins early, with white space. An error can then only be its body.
func (s *server) replyWhenReady(w http.ResponseWriter, r *http.Request, wait func() (any, error)) error {
	var body any
	done := make(chan error, 1)
	go func() {
		var err error
		body, err = wait()
		done <- err
	}()
	for begun, pause := false, silence(r); ; begun, pause = true, min(pause, heartbeat) {
		select {
		case <-time.After(pause):
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("X-Accel-Buffering", "no")
			_, _ = io.WriteString(w, "\n") // a write that fails ends the request's context
			_ = http.NewResponseController(w).Flush()
		case err := <-done:
			switch {
			case !begun && err != nil:
				return err
			case !begun:
				return writeJSON(w, http.StatusOK, body)
			case err != nil && s.life.Err() != nil:
				body = bodyOf(errStopping)
			case err != nil:
				body = bodyOf(err)
			}
			_ = json.NewEncoder(w).Encode(body) // a client that has gone can't be told
			return nil
		}
	}
}
