//go:build linux

// Package scripts tests `make run` with stand-ins for Ollama, its installers and usho.
package scripts

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/usho/usho/pkg/team"
)

// The stand-ins keep their state as files in $STATE, which the HTTP server reads.
const (
	ollama = `echo "ollama $*" >>"$STATE/log"
case $1 in
serve)
	echo "models in ${OLLAMA_MODELS:-home}" >>"$STATE/log"
	[ -f "$STATE/crash" ] && { echo "out of luck"; exit 1; }
	trap 'rm "$STATE/up"; exit' TERM
	: >"$STATE/up"; sleep 600 & wait ;;
pull)
	[ -f "$STATE/offline" ] && { echo "Error: pull model manifest: no such host" >&2; exit 1; }
	[ -f "$STATE/flaky" ] && { rm "$STATE/flaky"; echo "Error: unexpected EOF" >&2; exit 1; }
	: >"$STATE/$2" ;;
create) cp weights/model.safetensors "$STATE/$2" ;;
esac`
	micromamba = `echo micromamba >>"$STATE/log"; mkdir -p "$5/bin"; cp "$STATE/release/bin/ollama" "$5/bin/"`
	usho       = `printf 'usho %s\n' "$*" >>"$STATE/log"; [ ! -f "$STATE/slow" ] || { echo started; exec sleep 600; }`
	weights    = "0123456789"
)

// machine is a checkout on a computer that has only basic programs.
type machine struct {
	*testing.T
	dir, url string
}

func newMachine(t *testing.T, state ...string) *machine {
	t.Parallel()
	m := &machine{T: t, dir: t.TempDir()}
	m.program("bin/usho", usho)
	m.program("release/bin/ollama", ollama)
	m.program("path/go", "")
	for _, name := range strings.Fields("bash make curl tar zstd dirname uname env mkdir rm mv cp touch tee grep tail sleep") {
		if path, err := exec.LookPath(name); err != nil {
			t.Skipf("needs %s", name)
		} else {
			m.must(os.Symlink(path, m.path("path", name)))
		}
	}
	for _, name := range []string{"Makefile", "scripts/run.sh"} {
		data, err := os.ReadFile(filepath.Join("..", name))
		m.must(err)
		m.write(name, string(data))
	}
	for _, name := range state {
		m.write(name, "")
	}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *machine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var show struct{ Model string }
	_ = json.NewDecoder(r.Body).Decode(&show) // only /api/show has a body
	switch path := r.URL.Path; {
	case strings.HasPrefix(path, "/api/"):
		if !m.has("up") || !m.has(show.Model) {
			http.NotFound(w, r)
		}
	case strings.HasSuffix(path, ".tar.zst"):
		http.ServeFile(w, r, m.path("release.tar.zst"))
	case strings.HasSuffix(path, ".safetensors") && r.Header.Get("Range") == "": // only a resumed download can finish
		w.Header().Set("Content-Length", strconv.Itoa(len(weights)))
		fmt.Fprint(w, weights[:4])
	default:
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(weights))
	}
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) path(parts ...string) string { return filepath.Join(m.dir, filepath.Join(parts...)) }

func (m *machine) has(name string) bool {
	_, err := os.Stat(m.path(name))
	return err == nil
}

func (m *machine) read(name string) string {
	data, _ := os.ReadFile(m.path(name))
	return string(data)
}

// write holds the fork lock, since a child of a parallel test would keep the file open, and so not executable.
func (m *machine) write(name, content string) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	m.must(os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	m.must(os.WriteFile(m.path(name), []byte(content), 0o755))
}

func (m *machine) program(name, script string) { m.write(name, "#!/bin/sh\n"+script+"\n") }

func (m *machine) command(args ...string) *exec.Cmd {
	cmd := exec.Command("make", append([]string{"-s", "run"}, args...)...)
	cmd.Dir = m.dir
	cmd.Env = []string{
		"PATH=" + m.path("path"), "HOME=" + m.dir, "STATE=" + m.dir,
		"OLLAMA_HOST=" + strings.TrimPrefix(m.url, "http://"), "HF_ENDPOINT=" + m.url, "USHO_OLLAMA_MIRROR=" + m.url,
	}
	return cmd
}

// expect runs make, and compares what the stand-ins were asked to do.
func (m *machine) expect(task string, want ...string) string {
	m.Helper()
	m.write("log", "")
	wasUp := m.has("up")
	out, err := m.command("TASK=" + task).CombinedOutput()
	if got := m.read("log"); err != nil || got != strings.Join(want, "\n")+"\n" {
		m.Fatalf("%v\n%s\ngot:\n%swant:\n%s", err, out, got, strings.Join(want, "\n"))
	}
	if m.has("up") != wasUp {
		m.Errorf("Ollama was running before: %t, and after: %t", wasUp, !wasUp)
	}
	return string(out)
}

const ran = "usho run --model " + team.DefaultModel + " -- "

func TestUsesARunningOllama(t *testing.T) {
	m := newMachine(t, "up", "qwen3")
	m.expect("", "usho run --model "+team.DefaultModel+" --team "+m.path("examples/notice/team.yaml")+" -C "+m.path("examples/contracts"))
	task := "-it's \"$5\"; `touch x` $(shell touch x) $(touch x) \\n #1 计算\nmore"
	m.expect(task, ran+task)
	if m.has("x") {
		t.Error("the task was run as code")
	}
}

func TestStartsAnInstalledOllamaAndPullsAgain(t *testing.T) {
	m := newMachine(t, "flaky")
	m.program("path/ollama", ollama)
	m.expect("x", "ollama serve", "models in home", "ollama pull qwen3", "ollama pull qwen3", ran+"x")
}

func TestInstallsAndFallsBackOnce(t *testing.T) {
	m := newMachine(t, "offline")
	m.program("path/micromamba", micromamba)
	models, small := "models in "+m.path(".cache/models"), "usho run --model ollama/smollm2 -- x"
	out := m.expect("x", "micromamba", "ollama serve", models, "ollama pull qwen3", "ollama create smollm2 -q q8_0", small)
	if !strings.Contains(out, "registry can't be reached") || m.read("smollm2") != weights {
		t.Errorf("imported %q, and said:\n%s", m.read("smollm2"), out)
	}
	m.expect("x", "ollama serve", models, small)
}

func TestInstallsFromTheReleaseArchive(t *testing.T) {
	m := newMachine(t)
	m.must(exec.Command("tar", "--zstd", "-cf", m.path("release.tar.zst"), "-C", m.path("release"), "bin").Run())
	m.expect("x", "ollama serve", "models in "+m.path(".cache/models"), "ollama pull qwen3", ran+"x")
}

func TestShowsWhyOllamaDidNotStart(t *testing.T) {
	m := newMachine(t, "crash")
	m.program("path/ollama", ollama)
	if out, err := m.command().CombinedOutput(); err == nil || !bytes.Contains(out, []byte("out of luck")) {
		t.Errorf("%v: %s", err, out)
	}
}

func TestCtrlCStopsOllama(t *testing.T) {
	m := newMachine(t, "qwen3", "slow")
	m.program("path/ollama", ollama)
	cmd := m.command()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	m.must(err)
	m.must(cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	m.must(err)
	m.must(syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	if err := cmd.Wait(); err == nil || m.has("up") {
		t.Errorf("make ended with %v; Ollama is running: %t", err, m.has("up"))
	}
}
