package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/test/testteam"
)

// tab is a page in real Chromium. A script error, or anything that the content policy blocks, fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) tab {
	var program string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil && program == "" {
			program = path
		}
	}
	if program == "" {
		t.Skip("there is no Chromium on PATH")
	}
	// The resolver rule keeps the browser off the network.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.DisableGPU,
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 4*testteam.Patience)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, _ = chromedp.NewContext(ctx)
	console := chromedp.Console(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		for m, err := range console {
			if err == nil && (m.IsException() || m.Source == "security") {
				t.Errorf("in the browser: %s", m)
			}
		}
	})
	t.Cleanup(func() {
		quit()
		cancel()
		reader.Wait()
	})
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) until(condition string) {
	b.t.Helper()
	testteam.Until(b.t, condition, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && !!(`+condition+`)`)) // it fails during a navigation
		return holds
	})
}

func (b tab) sees(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q).innerText.includes(%q)", selector, text))
}

// press reaches a control with the Tab key alone, and types there.
func (b tab) press(selector, keys string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q)", selector))
	for range 60 {
		if must(chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf("document.activeElement.matches(%q)", selector)))) {
			b.do(chromedp.KeyEvent(keys))
			return
		}
		b.do(chromedp.KeyEvent(kb.Tab))
	}
	b.t.Fatalf("the Tab key does not reach %s", selector)
}

func TestBrowserFollowsAJobByKeyboard(t *testing.T) {
	b, s := newTab(t), newSite(t)
	b.do(chromedp.Navigate(s.url))
	b.press("#token", "wrong"+kb.Enter)
	b.sees("main", "not this server's token")
	b.press("#token", s.token+kb.Enter)
	b.sees("main", "No jobs yet")
	b.press("#task", "split hold; write hello")
	s.start("other", "say hi", usho.Done)
	b.press("[type=search]", "nothing")
	b.sees("#jobs", "No job matches")
	b.press("#start button", kb.Enter)
	b.sees(".diff .add", "+hello")

	// What is typed outlasts a restart of the server.
	b.press("[name=reason]", "not today")
	s.stop()
	b.sees("#connection", "Reconnecting")
	s.listen(s.addr())
	b.until(`!document.querySelector("#connection").textContent`)
	b.press(".deny", kb.Enter)
	b.until(`document.querySelector("#run-r-1-2 .done")`)
	contains(t, must(s.client.Inspect(t.Context(), s.latest().ID, "r-1-2")).Answer, "not today")

	b.press("#cancel button", kb.Enter)
	b.sees(".status", "cancelled")
	b.do(chromedp.Reload())
	b.press("#resume button", kb.Enter)
	b.sees(".status", "running")
	b.press("#run-r-1-1 a", kb.Enter)
	b.sees("#draft", "Half")
	s.Release()
	b.sees(".prose", "Half done")

	s.start("asks", "write hello", usho.Waiting)
	b.do(chromedp.Navigate(s.url + "/jobs/asks"))
	b.press(".approve", kb.Enter)
	b.sees("#answer", "note.txt")
}

func TestBrowserPagesAreAccessible(t *testing.T) {
	axe, err := os.ReadFile(os.Getenv("USHO_TEST_AXE"))
	if err != nil {
		t.Skip("USHO_TEST_AXE does not name axe-core's axe.min.js")
	}
	b, s := newTab(t), newSite(t)
	remote := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the page loaded %s", r.URL) }))
	defer remote.Close()
	s.start("busy", "split add; stumble; fail; hold; write hello", usho.Running)
	s.start("done", "say ### Report\n\n| a | b |\n|--:|---|\n| 1 | `2` |\n\n![i]("+remote.URL+") <img src="+remote.URL+"> "+strings.Repeat("long", 100), usho.Done)
	s.want(201, "POST /api/jobs", `{"id":"poor","task":"add","limits":{"tokens":1}}`)
	s.await("poor", usho.Failed)
	s.wide(pageSize + 1)
	testteam.Until(t, "an approval", func() bool { return len(s.await("busy", usho.Running).Approvals) > 0 })

	for _, path := range []string{"/", "/?token=" + s.token, "/jobs/busy", "/jobs/busy/runs/r-1-5", "/jobs/done", "/jobs/poor", "/jobs/wide?page=2", "/workers", "/jobs/none"} {
		b.do(chromedp.Navigate(s.url+path), chromedp.Evaluate[chromedp.Void](string(axe)))
		for scheme, width := range map[string]int64{"light": 1280, "dark": 360} {
			b.do(chromedp.EmulateViewport(width, 800))
			must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))
			faults := must(chromedp.Run(b.ctx, chromedp.Evaluate[[]string](`(async () => {
				for (const d of document.querySelectorAll("details")) d.open = true;
				const { violations } = await axe.run({ preload: false, resultTypes: ["violations"] });
				const faults = violations.map(v => v.id + ": " + v.nodes[0].html + " " + v.nodes[0].failureSummary);
				const root = document.documentElement;
				return root.scrollWidth > root.clientWidth ? [...faults, "it scrolls sideways"] : faults;
			})()`, chromedp.EvalAwaitPromise)))
			for _, fault := range faults {
				t.Errorf("%s, %s, %d px wide: %s", path, scheme, width, fault)
			}
		}
	}
}
