// Package mcp offers the tools of an MCP server, on stdio or streamable HTTP.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/usho/usho/internal/secret"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

const (
	defaultTimeout = 2 * time.Minute
	startTimeout   = 150 * time.Second // npx and uvx may download the server first
)

// Server is one server of a team file. It is safe for concurrent use.
type Server struct {
	// Home is where sign-ins are kept. Set it before the server is used.
	Home string

	timeouts  handshakeTimeouts
	name, dir string
	cfg       team.MCPServer
	env       *secret.Env

	life      context.Context // ends at Close
	end       context.CancelFunc
	turn      chan struct{} // a mutex for the fields below, which a cancelled caller need not wait for
	link      *link
	handshake *handshake // nil until one has worked
	tools     []tool.Tool

	askers askers
}

// New does not start or contact the server. A command runs in dir, the team's directory.
func New(name string, cfg team.MCPServer, dir string, env *secret.Env) *Server {
	life, end := context.WithCancel(context.Background())
	return &Server{
		name: name, dir: dir, cfg: cfg, env: env, timeouts: defaultTimeouts, life: life, end: end,
		turn: make(chan struct{}, 1), askers: askers{turn: make(chan struct{}, 1)},
	}
}

// Tools returns the tools that pass the team's filter, by name. The list is read once,
// since a model must see the same tools all through a run.
func (s *Server) Tools(ctx context.Context) ([]tool.Tool, error) {
	if err := s.lock(ctx); err != nil {
		return nil, err
	}
	defer s.unlock()
	if s.tools == nil {
		ctx, cancel := s.bound(ctx, startTimeout)
		defer cancel()
		l, err := s.connect(ctx)
		if err != nil {
			return nil, s.failure(err)
		}
		if s.tools, err = s.list(ctx, l); err != nil {
			return nil, s.failure(err)
		}
	}
	return slices.Clone(s.tools), nil
}

// Close ends the calls in flight, and the server's processes.
func (s *Server) Close() {
	s.end()
	s.turn <- struct{}{}
	defer s.unlock()
	if s.link != nil {
		s.link.close()
		s.link = nil
	}
}

func (s *Server) list(ctx context.Context, l *link) ([]tool.Tool, error) {
	listed, err := l.listTools(ctx)
	if err != nil {
		return nil, err
	}
	var tools []tool.Tool
	var names []string
	for _, t := range listed {
		if offered(s.cfg.Tools, t.Name) {
			tools = append(tools, s.adapt(t))
		}
		names = append(names, t.Name)
	}
	if len(tools) == 0 {
		return nil, fmt.Errorf("it has no tool to offer: check mcp.%s.tools against its tools, %v", s.name, names)
	}
	slices.SortFunc(tools, func(a, b tool.Tool) int { return strings.Compare(a.Name, b.Name) })
	return tools, nil
}

func (s *Server) call(ctx context.Context, name string, effect tool.Effect, args json.RawMessage) (string, error) {
	for attempt := 1; ; attempt++ {
		l, err := s.acquire(ctx)
		if err != nil {
			return "", s.failure(err)
		}
		asking, end, err := s.askers.begin(ctx, effect, l.session.InitializeResult().ProtocolVersion <= lastLegacy)
		if err != nil {
			return "", err
		}
		callCtx, cancel := s.bound(asking, cmp.Or(s.cfg.Timeout, defaultTimeout))
		result, err := l.call(callCtx, name, args)
		interrupted := callCtx.Err() != nil
		cancel()
		switch call := end(); {
		case call.question != nil:
			return "", call.question
		case call.unsure && effect == tool.Read && attempt == 1:
			continue // alone this time
		case err == nil && result.IsError:
			return "", errors.New(cmp.Or(s.env.Redact(render(result)), "the tool failed and gave no reason"))
		case err == nil:
			return s.env.Redact(render(result)), nil
		case ctx.Err() != nil:
			return "", ctx.Err()
		case refusal(err), needsSignIn(err):
			return "", s.failure(err)
		case !interrupted:
			err = l.explain(err)
		}
		if effect != tool.Read {
			return "", s.failure(fmt.Errorf("the call may or may not have taken effect, and was not sent again: %w", err))
		}
		if interrupted || attempt == 2 {
			return "", s.failure(err)
		}
	}
}

func (s *Server) acquire(ctx context.Context) (*link, error) {
	if err := s.lock(ctx); err != nil {
		return nil, err
	}
	defer s.unlock()
	ctx, cancel := s.bound(ctx, startTimeout)
	defer cancel()
	return s.connect(ctx)
}

// connect returns a live link, and starts the server again if it has died. The caller holds the lock.
func (s *Server) connect(ctx context.Context) (_ *link, err error) {
	if s.life.Err() != nil {
		return nil, errClosed
	}
	if s.link != nil {
		if s.link.alive(ctx) {
			return s.link, nil
		}
		if ctx.Err() != nil { // which says nothing about the link
			return nil, context.Cause(ctx)
		}
		s.link.close()
	}
	s.link, err = s.start(ctx)
	return s.link, err
}

func (s *Server) lock(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Server) unlock() { <-s.turn }

var errClosed = errors.New("it has been closed")

// bound returns a context that also ends after the timeout, and at Close.
func (s *Server) bound(ctx context.Context, timeout time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("no answer in %s", timeout)) })
	unwatch := context.AfterFunc(s.life, func() { cancel(errClosed) })
	return ctx, func() {
		timer.Stop()
		unwatch()
		cancel(nil)
	}
}

// failure names the server and hides secrets, including any in the URL that net/http quotes.
func (s *Server) failure(err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if refused, ok := errors.AsType[signInError](err); ok {
		err = refused // without the steps of the protocol that led to it
	} else if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && len(answer.Data) > 0 { // often the real reason
		err = fmt.Errorf("%w: %s", err, answer.Data)
	}
	quotedURL := regexp.MustCompile(`"(https?://)(?:[^/"]*@)?([^/?"]*)[^"]*"`)
	return fmt.Errorf("MCP server %s: %s", s.name, s.env.Redact(quotedURL.ReplaceAllString(err.Error(), "$1$2")))
}
