package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// lab installs, builds and runs the measured programs. Each measurement is a process of its
// own on an empty directory, so that none can slow or break the next.
type lab struct {
	plan
	root, cache string
	built       map[string]bool
	failures    []error
}

func newLab(ctx context.Context, p plan) (*lab, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/usho/usho").Output()
	if err != nil {
		return nil, fmt.Errorf("find usho's source (run this from the directory bench): %w", err)
	}
	l := &lab{plan: p, root: strings.TrimSpace(string(root)), built: map[string]bool{}}
	if l.cache, err = filepath.Abs(filepath.Join(cmp.Or(os.Getenv("USHO_CACHE"), filepath.Join(l.root, ".cache")), "bench")); err != nil {
		return nil, err
	}
	if l.profile != "" {
		if l.profile, err = filepath.Abs(l.profile); err != nil {
			return nil, err
		}
		if err := os.MkdirAll(l.profile, 0o755); err != nil {
			return nil, err
		}
	}
	return l, os.MkdirAll(l.cache, 0o755)
}

// failed keeps an error for the end, so that the other measurements go on.
func (l *lab) failed(err error, what string) bool {
	if err != nil {
		log.Printf("%s: failed", what)
		l.failures = append(l.failures, fmt.Errorf("%s: %w", what, err))
	}
	return err != nil
}

// command ends with the context, and takes its children along.
func command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// isolated is a command that can't see the user's servers, keys or tracing.
func isolated(ctx context.Context, dir string, argv ...string) *exec.Cmd {
	cmd := command(ctx, argv...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// do runs a command, and puts the end of what it said into its error.
func do(cmd *exec.Cmd) error {
	var said bytes.Buffer
	if cmd.Stderr = &said; cmd.Stdout == nil {
		cmd.Stdout = &said
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, tail(said.Bytes()))
	}
	return nil
}

func tail(text []byte) []byte { return bytes.TrimSpace(text[max(0, len(text)-2000):]) }

// build compiles the program in a directory of the repository, once.
func (l *lab) build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(l.cache, "bin", strings.ReplaceAll(dir, "/", "-"))
	if l.built[dir] {
		return binary, nil
	}
	log.Printf("building %s", dir)
	cmd := command(ctx, "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", binary, ".")
	cmd.Dir = filepath.Join(l.root, dir)
	err := do(cmd)
	l.built[dir] = err == nil
	return binary, err
}

// install fills a directory of the cache, unless it holds those pins already, and returns its bin.
func (l *lab) install(name, pins string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(l.cache, name)
	bin, stamp := filepath.Join(dir, "bin"), filepath.Join(dir, "pins")
	if have, _ := os.ReadFile(stamp); string(have) == pins {
		return bin, nil
	}
	log.Printf("installing %s", pins)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("install %s: %w", pins, err)
	}
	return bin, os.WriteFile(stamp, []byte(pins), 0o644)
}

func (l *lab) conda(ctx context.Context, name, pin string) (string, error) {
	return l.install(name, pin, func(dir string) error {
		return do(command(ctx, "micromamba", "create", "-q", "-y", "-p", dir, "-c", "conda-forge", pin))
	})
}

func (l *lab) pip(ctx context.Context, name string, pins ...string) (string, error) {
	return l.install(name, strings.Join(pins, " "), func(dir string) error {
		if err := do(command(ctx, "python3", "-m", "venv", dir)); err != nil {
			return err
		}
		return do(command(ctx, append([]string{filepath.Join(dir, "bin", "pip"), "install", "-q"}, pins...)...))
	})
}

// program is a measured program, ready to run, with the server that it needs, if any.
type program struct {
	argv   []string
	server func(ctx context.Context, dir string, fsync bool) (address string, stop func(), err error)
}

// trial makes one measurement, and returns the peak memory of its process too.
func (l *lab) trial(ctx context.Context, p program, fsync bool, figures any) (peakMB float64, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, l.timeout, fmt.Errorf("it took more than %v: raise -timeout", l.timeout))
	defer cancel()
	// The system's temporary directory may be in memory, where fsync costs nothing.
	dir, err := os.MkdirTemp(l.cache, "data")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it is in a cache
	cmd := isolated(ctx, dir, p.argv...)
	cmd.Args = append(cmd.Args, "-dir", dir, "-seconds", fmt.Sprint(l.seconds), "-in-flight", fmt.Sprint(l.inFlight))
	if fsync {
		cmd.Args = append(cmd.Args, "-fsync")
	}
	if p.server != nil {
		address, stop, err := p.server(ctx, dir, fsync)
		if err != nil {
			return 0, err
		}
		defer stop()
		cmd.Args = append(cmd.Args, "-server", address)
	}
	var out bytes.Buffer
	cmd.Stdout = &out
	if err := do(cmd); err != nil {
		return 0, cmp.Or(context.Cause(ctx), err)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // which alone counts in bytes
		peak *= 1024
	}
	return peak / 1e6, json.Unmarshal(out.Bytes(), figures)
}
