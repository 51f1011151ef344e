package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/usho/usho/internal/version"
)

// grace is how long a server has to finish once it is told to.
const grace = 2 * time.Second

// link is one session with a server.
type link struct {
	session *sdk.ClientSession
	child   *child        // nil over HTTP
	ended   chan struct{} // closed when the session is
	replies recorder
}

func (s *Server) open(ctx context.Context, h handshake) (*link, error) {
	if s.hasOwnAuthorization() {
		return s.openWith(ctx, h, nil)
	}
	return s.openWith(ctx, h, s.tokens())
}

func (s *Server) hasOwnAuthorization() bool {
	for name := range s.cfg.Headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	return false
}

func (s *Server) openWith(ctx context.Context, h handshake, oauth auth.OAuthHandler) (_ *link, err error) {
	l := &link{ended: make(chan struct{})}
	var transport sdk.Transport
	if s.cfg.URL != "" {
		headers, err := s.env.ExpandAll(s.cfg.Headers)
		if err != nil {
			return nil, err
		}
		// The SDK follows redirects only within the origin, so the headers stay there.
		transport = &sdk.StreamableClientTransport{
			Endpoint: s.cfg.URL, HTTPClient: &http.Client{Transport: roundTripper{headers, &l.replies}},
			OAuthHandler: oauth, DisableStandaloneSSE: true,
		}
	} else {
		if l.child, err = startChild(s.cfg, s.dir, s.env); err != nil {
			return nil, err
		}
		transport = &sdk.IOTransport{Reader: recorded(l.child.stdout, &l.replies), Writer: l.child.stdin}
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "usho", Version: version.String()},
		&sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}, ElicitationHandler: s.elicit})
	client.AddSendingMiddleware(h.limitProbe, sendEmptyCursor)
	if l.session, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: h.version}); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if l.child != nil {
			err = l.child.withExitReport(err)
		}
		return nil, err
	}
	go func() {
		_ = l.session.Wait()
		close(l.ended)
	}()
	return l, nil
}

// alive is asked before each call, because a call that fails can't always be sent again.
func (l *link) alive(ctx context.Context) bool {
	select {
	case <-l.ended:
		return false
	default:
	}
	if l.child != nil {
		return !l.child.gone()
	}
	if l.session.ID() == "" { // a stateless server has no session to lose
		return true
	}
	err := l.session.Ping(ctx, nil)
	return err == nil || refusal(err)
}

// call returns when ctx ends, even if the SDK is stuck writing to a server that has stopped reading.
func (l *link) call(ctx context.Context, name string, args json.RawMessage) (*sdk.CallToolResult, error) {
	var result *sdk.CallToolResult
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = l.session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: args})
		done <- err
	}()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return result, err
		}
	case <-ctx.Done():
	}
	return nil, context.Cause(ctx)
}

// refusal reports whether the server answered that it would not do what was asked.
func refusal(err error) bool {
	var answer *jsonrpc.Error
	return errors.As(err, &answer) && (answer.Code == jsonrpc.CodeInvalidParams || answer.Code == jsonrpc.CodeMethodNotFound)
}

// answered reports whether err is in JSON-RPC's own form, and has left the session whole.
func answered(err error) bool {
	var answer *jsonrpc.Error
	return errors.As(err, &answer) && !errors.Is(err, sdk.ErrConnectionClosed)
}

// explain adds to err what a server process said, if that has broken the session.
func (l *link) explain(err error) error {
	if l.child == nil || answered(err) {
		return err
	}
	select {
	case <-l.ended:
		return l.child.withExitReport(err)
	case <-time.After(grace):
		return err
	}
}

func (l *link) close() {
	if l.child != nil {
		l.child.stop()
	}
	go l.session.Close() // it waits for calls in flight
	select {
	case <-l.ended:
	case <-time.After(grace):
	}
}

type roundTripper struct {
	headers map[string]string
	replies *recorder
}

func (t roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range t.headers {
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err == nil {
		resp.Body = recorded(resp.Body, t.replies)
	}
	return resp, err
}

func recorded(r io.ReadCloser, to *recorder) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(r, to), r}
}
