//go:build unix

package broker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

func TestMain(m *testing.M) {
	home := os.Getenv("BROKER_TEST_HOME")
	if home == "" {
		os.Exit(m.Run())
	}
	// A child stores each line of its input, and echoes it once it is safe.
	c, err := Connect(context.Background(), Config{Home: home, NoSync: true})
	if err != nil {
		panic(err)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if err := put(c, lines.Text()); err != nil {
			panic(err)
		}
		fmt.Println(lines.Text())
	}
	c.Close()
}

// retry repeats what timed out, as any user of a Conn must.
func retry(c *Conn, do func(context.Context, jetstream.JetStream) error) error {
	js, err := jetstream.New(c.Conn)
	if err != nil {
		return err
	}
	for range 60 {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		err = do(ctx, js)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return err
}

func put(c *Conn, key string) error {
	return retry(c, func(ctx context.Context, js jetstream.JetStream) error {
		_, err := js.Publish(ctx, "keys."+key, nil, jetstream.WithRetryAttempts(0))
		return err
	})
}

func keys(t *testing.T, c *Conn) (n int) {
	t.Helper()
	must(t, retry(c, func(ctx context.Context, js jetstream.JetStream) error {
		stream, err := js.Stream(ctx, "keys")
		if err == nil {
			n = int(stream.CachedInfo().State.NumSubjects)
		}
		return err
	}))
	return n
}

func newHome(t *testing.T) string {
	home := filepath.Join(t.TempDir(), "my home")
	c := connect(t, Config{Home: home})
	defer c.Close()
	must(t, retry(c, func(ctx context.Context, js jetstream.JetStream) error {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "keys", Subjects: []string{"keys.>"}})
		return err
	}))
	return home
}

type child struct {
	*exec.Cmd
	in  io.WriteCloser
	out *bufio.Scanner
}

func spawn(t *testing.T, home string) *child {
	c := &child{Cmd: exec.Command(os.Args[0])}
	c.Env, c.Stderr = append(os.Environ(), "BROKER_TEST_HOME="+home, "GORACE=atexit_sleep_ms=0"), os.Stderr
	c.in, _ = c.StdinPipe()
	out, _ := c.StdoutPipe()
	c.out = bufio.NewScanner(out)
	must(t, c.Start())
	t.Cleanup(func() { _ = c.Process.Kill(); _ = c.Wait() })
	return c
}

func (c *child) put(t *testing.T, key string) {
	t.Helper()
	fmt.Fprintln(c.in, key)
	if !c.out.Scan() {
		t.Fatalf("process %d did not store %s", c.Process.Pid, key)
	}
}

func hostOf(home string) record { return readRecord(filepath.Join(home, "broker")) }

func TestDozenCommandsAtOnce(t *testing.T) {
	home := newHome(t)
	var children []*child
	for i := range 12 {
		c := spawn(t, home)
		for j := range 10 {
			fmt.Fprintf(c.in, "%d.%d\n", i, j)
		}
		c.in.Close()
		children = append(children, c)
	}
	for _, c := range children {
		must(t, c.Wait())
	}
	if n := keys(t, connect(t, Config{Home: home})); n != 120 {
		t.Errorf("%d of 120 messages were kept", n)
	}
}

func TestEachHostIsReplaced(t *testing.T) {
	home := newHome(t)
	children := map[int]*child{}
	for range 5 {
		c := spawn(t, home)
		children[c.Process.Pid] = c
	}
	for round := range 5 {
		for pid, c := range children {
			c.put(t, fmt.Sprint(round, "-", pid))
		}
		pid := hostOf(home).PID
		if round%2 == 0 {
			must(t, children[pid].Process.Kill())
		} else {
			children[pid].in.Close()
		}
		_ = children[pid].Wait()
		delete(children, pid)
	}
	if n := keys(t, connect(t, Config{Home: home})); n != 15 {
		t.Errorf("%d of 15 messages were kept", n)
	}
}

func (c *child) suspend(t *testing.T, sig syscall.Signal) {
	must(t, c.Process.Signal(sig))
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(c.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || status.Exited() || status.Signaled() {
		t.Fatalf("the child did not stop: %v, %v", status, err)
	}
}

func TestSuspendedHostHandsOver(t *testing.T) {
	home := newHome(t)
	host := spawn(t, home)
	host.put(t, "before")
	c := connect(t, Config{Home: home})
	host.suspend(t, syscall.SIGTSTP)
	must(t, put(c, "during"))
	must(t, host.Process.Signal(syscall.SIGCONT))
	host.put(t, "after")
	if n := keys(t, c); n != 3 || hostOf(home).PID != os.Getpid() {
		t.Errorf("%d of 3 messages were kept, by process %d", n, hostOf(home).PID)
	}
}

func TestFrozenHostIsNamed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells at once that a process is stopped")
	}
	t.Parallel()
	home := newHome(t)
	host := spawn(t, home)
	host.put(t, "before")
	host.suspend(t, syscall.SIGSTOP)
	refused(t, Config{Home: home}, fmt.Sprint("kill -CONT ", host.Process.Pid))
}

func TestHomeIsPrivate(t *testing.T) {
	home := newHome(t)
	c := connect(t, Config{Home: home})
	for path, want := range map[string]os.FileMode{"": 0o700, "broker": 0o700, "broker/host.json": 0o600} {
		if info, err := os.Stat(filepath.Join(home, path)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%q: %v, %v", path, info, err)
		}
	}
	address := hostOf(home).Address
	if _, err := nats.Connect(address); !errors.Is(err, nats.ErrAuthorization) || !strings.HasPrefix(address, "127.0.0.1:") {
		t.Errorf("connecting to %s without the token: %v", address, err)
	}
	if !c.local.host.server.JetStreamConfig().SyncAlways {
		t.Error("fsync is off by default")
	}
}

func TestListen(t *testing.T) {
	home := t.TempDir()
	t.Setenv("NATS_TOKEN", "")
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := serverOptions(home, Config{Listen: address}); err == nil || !strings.Contains(err.Error(), "set NATS_TOKEN") {
			t.Errorf("%s without a token: %v", address, err)
		}
	}
	refused(t, Config{Home: home, Listen: "4222"}, "HOST:PORT")

	t.Setenv("NATS_TOKEN", password)
	address := connect(t, Config{Home: home, Listen: "127.0.0.1:0"}).Address()
	if got := connect(t, Config{Server: address}).Address(); got != address {
		t.Errorf("a worker is connected to %s, not %s", got, address)
	}
	connect(t, Config{Home: home})
	refused(t, Config{Home: home, Listen: "127.0.0.1:0"}, fmt.Sprintf("process %d already hosts", os.Getpid()))

	other := t.TempDir()
	refused(t, Config{Home: other, Listen: address}, "address already in use")
	connect(t, Config{Home: other}) // the failure released the lock
}

// The host's own connection is a pipe with no buffer, where a cycle of waits would show.
func TestHostCarriesLargeMessagesBothWays(t *testing.T) {
	c := connect(t, Config{Home: t.TempDir()})
	_, err := c.Subscribe("echo", func(m *nats.Msg) { _ = m.Respond(m.Data) })
	must(t, err)
	var group errgroup.Group
	for range 32 {
		group.Go(func() error {
			_, err := c.Request("echo", make([]byte, 1<<20), time.Minute)
			return err
		})
	}
	must(t, group.Wait())
}

func TestUnusableHome(t *testing.T) {
	refused(t, Config{Home: write(t, "a file")}, "USHO_HOME")
}
