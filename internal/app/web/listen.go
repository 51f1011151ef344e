package web

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/usho/usho"
)

// The limits in docs/http.md.
const (
	maxBody        = 4 << 20
	maxHeader      = 64 << 10
	maxConnections = 1024
	maxWaiting     = 256
	headerTimeout  = 10 * time.Second
	readTimeout    = time.Minute
	idleTimeout    = time.Minute
	stallTimeout   = 30 * time.Second
	stopTimeout    = 2 * time.Second
)

// listenAndServe puts the routes and /metrics behind the guard, and /healthz in front of it, with the routes of mux.
func listenAndServe(ctx context.Context, c *usho.Client, cfg Config, routes, mux *http.ServeMux) error {
	addr := cmp.Or(cfg.Addr, DefaultAddr)
	if strings.HasPrefix(addr, ":") {
		addr = "127.0.0.1" + addr
	}
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return fmt.Errorf("can't serve HTTP: %w; give --http another HOST:PORT", err)
	}
	defer l.Close()
	g, err := newGuard(addr, l.Addr().(*net.TCPAddr), c.Home(), cfg.Log)
	if err != nil {
		return err
	}
	if cfg.Metrics != nil {
		routes.Handle("GET /metrics", cfg.Metrics)
	}
	mux.Handle("GET /healthz", health(c))
	mux.Handle("/", g.protect(routes))

	srv := &http.Server{
		Handler: mux, MaxHeaderBytes: maxHeader,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(cfg.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- srv.Serve(netutil.LimitListener(stallListener{l}, maxConnections)) }()
	if cfg.Ready != nil {
		cfg.Ready(g.link())
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	if srv.Shutdown(grace) != nil {
		srv.Close()
	}
	<-failed
	return nil
}

// stallListener drops a client that stops reading. A deadline for the whole response would cut off streams.
type stallListener struct{ net.Listener }

func (l stallListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return stallConn{c}, nil
}

type stallConn struct{ net.Conn }

func (c stallConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
