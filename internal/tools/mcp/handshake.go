package mcp

import (
	"context"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Since 2026-07-28 a session starts with server/discover, and before that with initialize. The SDK
// tries one and then the other, but only if an older server refuses the first. Many ignore it, or exit.

// lastLegacy is the last version of the protocol that has initialize.
const lastLegacy = "2025-11-25"

// handshake is one way to start a session. The zero value waits for an answer to server/discover.
type handshake struct {
	probe   time.Duration // unless 0, how long to wait for that answer before sending initialize
	version string        // unless "", the version to ask for
}

// handshakeTimeouts bound the first attempt: its server/discover, and that and initialize together.
type handshakeTimeouts struct{ discover, both time.Duration }

var defaultTimeouts = handshakeTimeouts{discover: 3 * time.Second, both: 30 * time.Second}

// start finds the handshake that the server takes, and keeps to it from then on. The caller holds the lock.
func (s *Server) start(ctx context.Context) (*link, error) {
	if s.handshake != nil {
		return s.open(ctx, *s.handshake)
	}
	first, cancel := s.bound(ctx, s.timeouts.both)
	l, err := s.open(first, handshake{probe: s.timeouts.discover})
	cancel()
	if err != nil && ctx.Err() == nil && !needsSignIn(err) {
		l, err = s.open(ctx, handshake{version: lastLegacy})
	}
	if unsupported(err) && ctx.Err() == nil { // a new server that was only slow to start
		l, err = s.open(ctx, handshake{})
	}
	if err == nil {
		s.handshake = &handshake{}
		if l.session.InitializeResult().ProtocolVersion <= lastLegacy {
			s.handshake.version = lastLegacy
		}
	}
	return l, err
}

func unsupported(err error) bool {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return refusal(err) || ok && (answer.Code == sdk.CodeUnsupportedProtocolVersion || answer.Code == jsonrpc.CodeInvalidRequest)
}

// limitProbe fails a server/discover that gets no answer, which makes the SDK send initialize.
func (h handshake) limitProbe(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if method == "server/discover" && h.probe > 0 {
			var cancel func()
			ctx, cancel = context.WithTimeout(ctx, h.probe)
			defer cancel()
		}
		return next(ctx, method, req)
	}
}
