package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/usho/usho/internal/secret"
	"github.com/usho/usho/internal/tools/proc"
	"github.com/usho/usho/internal/version"
	"github.com/usho/usho/pkg/team"
)

const (
	maxStderr = 4 << 10
	// grace is how long a server has to finish once it is told to.
	grace = 2 * time.Second
)

// link is one session with a server.
type link struct {
	session *sdk.ClientSession
	child   *child        // nil over HTTP
	ended   chan struct{} // closed when the session is
}

func open(ctx context.Context, cfg team.MCPServer, dir string, env *secret.Env) (_ *link, err error) {
	l := &link{ended: make(chan struct{})}
	var transport sdk.Transport
	if cfg.URL != "" {
		extra, err := env.ExpandAll(cfg.Headers)
		if err != nil {
			return nil, err
		}
		// The SDK follows redirects only within the origin, so the headers stay there.
		transport = &sdk.StreamableClientTransport{
			Endpoint: cfg.URL, HTTPClient: &http.Client{Transport: headers(extra)}, DisableStandaloneSSE: true,
		}
	} else {
		if l.child, err = startChild(cfg, dir, env); err != nil {
			return nil, err
		}
		transport = &sdk.IOTransport{Reader: l.child.stdout, Writer: l.child.stdin}
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "usho", Version: version.String()},
		&sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if l.session, err = client.Connect(ctx, transport, nil); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if l.child != nil {
			err = l.child.postMortem(err)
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

// explain adds to err what a server process said, if that has broken the session.
func (l *link) explain(err error) error {
	var answer *jsonrpc.Error
	if l.child == nil || errors.As(err, &answer) && !errors.Is(err, sdk.ErrConnectionClosed) {
		return err
	}
	select {
	case <-l.ended:
		return l.child.postMortem(err)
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

type headers map[string]string

func (h headers) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range h {
		req.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(req)
}

// child is a server process. The SDK's own transport would let its descendants outlive it.
type child struct {
	stdin  io.WriteCloser
	stdout io.ReadCloser
	stderr proc.Output
	exited chan struct{}
	exit   error // valid once exited is closed
	stop   func()
}

func startChild(cfg team.MCPServer, dir string, env *secret.Env) (*child, error) {
	vars, err := env.ExpandAll(cfg.Env)
	if err != nil {
		return nil, err
	}
	cmd, err := proc.Command(cfg.Command, dir, vars)
	if err != nil {
		return nil, err
	}
	stdout, written := io.Pipe() // unlike StdoutPipe, it is read to the end before Wait returns
	c := &child{stdout: stdout, stderr: proc.Output{Limit: maxStderr}, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = written, &c.stderr, grace
	if c.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	kill, err := proc.Start(cmd)
	if err != nil {
		return nil, err
	}
	go func() {
		c.exit = cmd.Wait()
		kill()
		close(c.exited)
		written.Close()
	}()
	c.stop = sync.OnceFunc(func() {
		c.stdin.Close() // the protocol's way to ask a server to exit
		select {
		case <-c.exited:
		case <-time.After(grace):
		}
		kill()
		stdout.Close()
		<-c.exited
	})
	return c, nil
}

func (c *child) gone() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

// postMortem stops the process, and adds its exit status and its stderr to err.
func (c *child) postMortem(err error) error {
	c.stop()
	if c.exit != nil {
		err = fmt.Errorf("%w (%w)", err, c.exit)
	}
	if stderr := strings.TrimSpace(c.stderr.String()); stderr != "" {
		err = fmt.Errorf("%w; its stderr:\n%s", err, stderr)
	}
	return err
}
