package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/usho/usho"
)

// heartbeat keeps proxies from closing a quiet stream.
const heartbeat = 15 * time.Second

func (s *server) events(w http.ResponseWriter, r *http.Request) error {
	q := r.URL.Query()
	after, err := strconv.ParseUint(cmp.Or(r.Header.Get("Last-Event-ID"), q.Get("after"), "0"), 10, 64)
	if err != nil {
		return invalid("Last-Event-ID, or after, must be the id of an earlier event")
	}
	follow, err := strconv.ParseBool(cmp.Or(q.Get("follow"), "true"))
	if err != nil {
		return invalid("follow must be true or false")
	}
	job, err := s.client.Job(r.Context(), r.PathValue("id"))
	if err == nil && q.Get("run") != "" {
		_, err = s.client.Inspect(r.Context(), job.ID, q.Get("run"))
	}
	if err != nil {
		return err
	}
	out := openStream(w)
	defer out.close()
	for e, err := range s.client.Watch(r.Context(), job.ID, usho.WatchOptions{After: after, Run: q.Get("run"), Follow: follow}) {
		switch {
		case r.Context().Err() != nil:
		case err != nil:
			out.send("event: error\n", bodyOf(err))
		case e.State != nil:
			out.send("event: state\n", e)
		case e.Stream != nil:
			out.send("event: stream\n", e)
		default:
			out.send(fmt.Sprintf("event: record\nid: %d\n", e.Seq), e)
		}
	}
	return nil
}

// stream writes server-sent events. A write that fails ends the request's context.
type stream struct {
	mu    sync.Mutex
	w     http.ResponseWriter
	stop  context.CancelFunc
	beats sync.WaitGroup
}

func openStream(w http.ResponseWriter) *stream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	ctx, stop := context.WithCancel(context.Background())
	s := &stream{w: w, stop: stop}
	s.write("")
	s.beats.Go(func() {
		for {
			select {
			case <-time.After(heartbeat):
				s.write(": alive\n")
			case <-ctx.Done():
				return
			}
		}
	})
	return s
}

func (s *stream) close() {
	s.stop()
	s.beats.Wait()
}

func (s *stream) send(fields string, v any) {
	data, err := json.Marshal(v)
	if err != nil {
		s.send("event: error\n", bodyOf(err))
		return
	}
	s.write(fields + "data: " + string(data) + "\n\n")
}

func (s *stream) write(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = io.WriteString(s.w, text)
	_ = http.NewResponseController(s.w).Flush()
}
