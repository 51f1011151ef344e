// Package usho runs teams of agents durably. A coordinator plans subtasks, workers do them, and
// every step is journalled, so that a job goes on from where it was after any crash.
//
// [Open] a [Client], then [Client.Run] a job in this process, or [Client.Submit] it to the
// processes that [Client.Serve] its pools. Teams are made with package team, and tools with
// package tool.
package usho

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/usho/usho/internal/engine/broker"
	"github.com/usho/usho/internal/engine/store"
)

// Errors to test with errors.Is.
var (
	// ErrNotFound says that there is no such job, run or approval.
	ErrNotFound = store.ErrNotFound
	// ErrInvalid is wrong usage, such as a bad team, id or file of rows.
	ErrInvalid = errors.New("invalid request")
	// ErrConflict says that an id has another task, a call was decided otherwise, or a job has ended.
	ErrConflict = errors.New("conflict")
)

// failure is one of those errors in its own words.
type failure struct {
	error
	kind error
}

func (f failure) Unwrap() []error { return []error{f.kind, f.error} }

func fail(kind error, format string, args ...any) error {
	return failure{fmt.Errorf(format, args...), kind}
}

// Config says where jobs are kept. The zero value is ready to use.
type Config struct {
	// Home holds the embedded broker's data. The default is USHO_HOME, else ~/.usho.
	Home string
	// Server is a comma-separated list of NATS URLs. The default is NATS_URL, else the embedded broker.
	Server string
	// Listen hosts the embedded broker on this address, for other machines.
	Listen string
	// NoSync, like USHO_FSYNC=off, lets the embedded broker ack before fsync. That is safe
	// when a process is killed, but not when the power fails.
	NoSync bool
	// Wait keeps trying to connect until the context ends.
	Wait bool
	Log  *slog.Logger
	// OnRecord hears of each record that this process writes, on the run's goroutine.
	OnRecord func(Event)
}

// Client is safe for concurrent use. Wherever it takes a job's id, a unique prefix will do.
type Client struct {
	cfg   Config
	name  string // of this process, in claims
	conn  *broker.Conn
	store *store.Store
	kits  kits
}

// Open connects to the broker, starting the embedded one if need be. The context bounds only that.
func Open(ctx context.Context, cfg Config) (c *Client, err error) {
	if cfg.Home, err = home(cfg.Home); err != nil {
		return nil, err
	}
	switch fsync := os.Getenv("USHO_FSYNC"); fsync {
	case "off":
		cfg.NoSync = true
	case "", "on":
	default:
		return nil, fail(ErrInvalid, "USHO_FSYNC is %q: it must be on or off", fsync)
	}
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	host, _ := os.Hostname() // the name is unique without it
	c = &Client{cfg: cfg, name: fmt.Sprintf("%s-%d-%s", cmp.Or(host, "usho"), os.Getpid(), uuid.NewString()[:4])}
	c.conn, err = broker.Connect(ctx, broker.Config{
		Home: cfg.Home, Server: cmp.Or(cfg.Server, os.Getenv("NATS_URL")), Listen: cfg.Listen,
		NoSync: cfg.NoSync, Wait: cfg.Wait, Log: cfg.Log,
	})
	if err != nil {
		return nil, err
	}
	if cfg.Wait {
		ctx = store.Persist(ctx)
	}
	if c.store, err = store.Open(ctx, c.conn.Conn); err != nil {
		c.conn.Close()
		return nil, err
	}
	return c, nil
}

func home(dir string) (string, error) {
	if dir = cmp.Or(dir, os.Getenv("USHO_HOME")); dir != "" {
		return filepath.Abs(dir)
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w: set USHO_HOME", err)
	}
	return filepath.Join(user, ".usho"), nil
}

// Close stops the MCP servers and disconnects. Call it after the client's other calls have returned.
func (c *Client) Close() error {
	c.kits.close()
	c.store.Close()
	c.conn.Close()
	return nil
}

// Home is the directory in use.
func (c *Client) Home() string { return c.cfg.Home }

// Address is the broker's HOST:PORT.
func (c *Client) Address() string { return c.conn.Address() }

// Ping checks that the store answers.
func (c *Client) Ping(ctx context.Context) error { return c.store.Ping(ctx) }
