package web

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/app/telemetry"
	"github.com/usho/usho/internal/test/testteam"
)

// site is a server with a store and workers behind it.
type site struct {
	*testteam.Crew
	t          testing.TB
	client     *usho.Client
	link       string
	url, token string
	stop       func()
}

func newSite(t testing.TB) *site {
	t.Setenv("USHO_TOKEN", "")
	t.Setenv("USHO_URL", "")
	s := &site{Crew: testteam.New(), t: t, client: testteam.Open(t, usho.Config{})}
	s.Serve(t, s.client)
	s.listen("127.0.0.1:0")
	return s
}

func (s *site) listen(addr string) {
	s.t.Setenv("OTEL_SDK_DISABLED", "true")
	counters := must(telemetry.New(s.t.Context()))
	ready, dir := make(chan string, 1), s.t.TempDir()
	s.stop = testteam.Go(s.t, func(ctx context.Context) error {
		defer close(ready)
		return Serve(ctx, s.client, Config{Addr: addr, Teams: []usho.Request{{Team: s.Team, Dir: dir}}, Metrics: counters.Metrics(s.client), Ready: func(link string) { ready <- link }})
	})
	if s.link = <-ready; s.link == "" {
		s.t.FailNow()
	}
	s.url, s.token, _ = strings.Cut(s.link, "/?token=")
	s.url = strings.TrimSuffix(s.url, "/")
}

func (s *site) addr() string { return strings.TrimPrefix(s.url, "http://") }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// start submits a job and waits until it has a status.
func (s *site) start(id, task string, status usho.Status) usho.Job {
	s.t.Helper()
	s.want(http.StatusCreated, "POST /api/jobs", string(must(json.Marshal(map[string]string{"id": id, "task": task}))))
	return s.await(id, status)
}

func (s *site) await(id string, status usho.Status) usho.Job {
	s.t.Helper()
	return testteam.Await(s.t, s.client, id, status)
}

// open sends "METHOD /path" with the token. Headers are names and values in turn.
func (s *site) open(request, body string, headers ...string) *http.Response {
	method, path, _ := strings.Cut(request, " ")
	ctx, cancel := context.WithTimeout(s.t.Context(), testteam.Patience)
	s.t.Cleanup(cancel)
	req := must(http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	return must((&http.Transport{DisableKeepAlives: true}).RoundTrip(req))
}

// reply is a whole response.
type reply struct {
	header http.Header
	body   string
}

// want checks the status, and that the response is as the OpenAPI document says.
func (s *site) want(status int, request, body string, headers ...string) reply {
	s.t.Helper()
	resp := s.open(request, body, headers...)
	defer resp.Body.Close()
	r := reply{resp.Header, string(must(io.ReadAll(resp.Body)))}
	if resp.StatusCode != status {
		s.t.Fatalf("%s %.200s %v: status %d, want %d: %.500s", request, body, headers, resp.StatusCode, status, r.body)
	}
	checkAgainstDocument(s.t, resp, body, r.body)
	return r
}

func decode[T any](text string) (v T) {
	err := json.Unmarshal([]byte(text), &v)
	return must(v, err)
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.3000s", part, text)
		}
	}
}

type sse struct{ event, id, data string }

func eventsIn(r io.Reader) iter.Seq[sse] {
	return func(yield func(sse) bool) {
		var e sse
		for lines := bufio.NewScanner(r); lines.Scan(); {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
			case "event":
				e.event = value
			case "id":
				e.id = value
			case "data":
				e.data = value
				if !yield(e) {
					return
				}
				e = sse{}
			}
		}
	}
}
