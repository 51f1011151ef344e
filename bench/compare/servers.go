package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// nobody owns the database when the benchmark runs as root, which PostgreSQL refuses to be.
const nobody = 65534

// postgres is the directory of PostgreSQL's programs.
type postgres string

func (bin postgres) start(ctx context.Context, dir string, fsync bool) (address string, stop func(), err error) {
	// A socket's path has to be short.
	sockets, err := os.MkdirTemp("", "pg")
	if err != nil {
		return "", nil, err
	}
	root := os.Geteuid() == 0
	program := func(name string, args ...string) *exec.Cmd {
		cmd := isolated(ctx, dir, append([]string{filepath.Join(string(bin), name)}, args...)...)
		if root {
			cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		}
		return cmd
	}
	if root {
		err = errors.Join(os.Chown(dir, nobody, nobody), os.Chown(sockets, nobody, nobody))
	}
	if err == nil {
		err = do(program("initdb", "-D", "pg", "-U", "bench", "-A", "trust", "--no-sync", "--no-data-checksums"))
	}
	if root && errors.Is(err, os.ErrPermission) {
		err = fmt.Errorf("%w: set USHO_CACHE to a directory that every user can reach", err)
	}
	var halt func()
	if err == nil {
		sync := onOff(fsync)
		halt, err = serve(
			program("postgres", "-D", "pg", "-h", "", "-k", sockets, "-c", "shared_buffers=512MB", "-c", "jit=off",
				"-c", "fsync="+sync, "-c", "synchronous_commit="+sync, "-c", "full_page_writes="+sync),
			func() *exec.Cmd { return program("pg_isready", "-h", sockets, "-U", "bench", "-d", "postgres") },
		)
	}
	if err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(sockets))
	}
	return "postgres://bench@/postgres?host=" + url.QueryEscape(sockets), func() {
		halt()
		_ = os.RemoveAll(sockets) // it is empty and temporary
	}, nil
}

// devServer is the directory of Temporal's command.
type devServer string

func (bin devServer) start(ctx context.Context, dir string, fsync bool) (address string, stop func(), err error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	free.Close()
	address, port := free.Addr().String(), strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	temporal, synchronous := filepath.Join(string(bin), "temporal"), "OFF"
	if fsync {
		synchronous = "FULL"
	}
	server := isolated(ctx, dir, temporal, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
		"--log-level", "error", "--db-filename", "temporal.db",
		"--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous="+synchronous,
		"--dynamic-config-value", "system.enableActivityEagerExecution=true",
		"--dynamic-config-value", "system.enableEagerWorkflowStart=true")
	server.Env = append(server.Env, "TEMPORAL_VERSION_CHECK_DISABLED=1")
	stop, err = serve(server, func() *exec.Cmd {
		return isolated(ctx, dir, temporal, "operator", "namespace", "describe", "-n", "default", "--address", address)
	})
	return address, stop, err
}

// serve starts a server, and waits until a probe succeeds or the server ends.
func serve(server *exec.Cmd, probe func() *exec.Cmd) (stop func(), err error) {
	var said bytes.Buffer
	server.Stdout, server.Stderr = &said, &said
	// On this signal PostgreSQL ends its children and frees its shared memory, with no checkpoint.
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGQUIT) }
	if err := server.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Wait() }()
	for probe().Run() != nil {
		select {
		case <-ended:
			return nil, fmt.Errorf("%s did not start (%v)\n%s", filepath.Base(server.Path), server.ProcessState, tail(said.Bytes()))
		case <-time.After(200 * time.Millisecond):
		}
	}
	return func() {
		_ = server.Cancel() // it may have ended
		<-ended
	}, nil
}
