package mcp

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/usho/usho/pkg/team"
)

// authority is an MCP server and its authorization server. A refresh token works once.
type authority struct {
	*httptest.Server
	mu                         sync.Mutex
	deny                       bool
	challenge, access, refresh string
	refreshes                  int
	// With a document, that address is the only client. Calls need the scope needs.
	document, needs, granted string
}

func newAuthority(t *testing.T) *authority {
	a, mux, server := &authority{}, http.NewServeMux(), testServer()
	handle := func(pattern string, f func(http.ResponseWriter, *http.Request) string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			a.mu.Lock()
			defer a.mu.Unlock()
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.ReplaceAll(f(w, r), "SITE", a.URL))
		})
	}
	handle("/where", func(http.ResponseWriter, *http.Request) string {
		return `{"resource":"SITE/mcp","authorization_servers":["SITE"]}`
	})
	handle("/.well-known/oauth-authorization-server", func(http.ResponseWriter, *http.Request) string {
		clients := `"registration_endpoint":"SITE/join"`
		if a.document != "" {
			clients = `"client_id_metadata_document_supported":true`
		}
		return `{"issuer":"SITE","authorization_endpoint":"SITE/ask","token_endpoint":"SITE/grant",` + clients + `,
			"response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`
	})
	handle("/join", func(w http.ResponseWriter, _ *http.Request) string {
		w.WriteHeader(http.StatusCreated)
		return `{"client_id":"client","token_endpoint_auth_method":"none"}`
	})
	handle("/ask", func(w http.ResponseWriter, r *http.Request) string {
		answer := url.Values{"state": {r.FormValue("state")}, "code": {"code"}}
		a.granted = r.FormValue("scope")
		if a.challenge = r.FormValue("code_challenge"); a.deny {
			answer = url.Values{"state": answer["state"], "error": {"access_denied"}}
		}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
		return ""
	})
	handle("/grant", func(w http.ResponseWriter, r *http.Request) string {
		ok := oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == a.challenge
		if r.FormValue("grant_type") == "refresh_token" {
			ok = r.FormValue("refresh_token") == a.refresh
			a.refreshes++
		}
		if !ok || r.FormValue("client_id") != cmp.Or(a.document, "client") || r.FormValue("resource") != a.URL+"/mcp" {
			w.WriteHeader(http.StatusBadRequest)
			return `{"error":"invalid_grant"}`
		}
		a.access, a.refresh = strings.ToLower(rand.Text()), strings.ToLower(rand.Text())
		return fmt.Sprintf(`{"token_type":"Bearer","access_token":%q,"refresh_token":%q,"expires_in":3600}`, a.access, a.refresh)
	})
	tools := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		ok := r.Header.Get("Authorization") == "Bearer "+a.access
		needs, granted := a.needs, a.granted
		a.mu.Unlock()
		if ok && !strings.Contains(granted, needs) {
			w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="`+needs+`"`)
			w.WriteHeader(http.StatusForbidden)
			return
		} else if ok {
			tools.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+a.URL+`/where"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	a.Server = httptest.NewServer(mux)
	t.Cleanup(a.Close)
	return a
}

func (a *authority) with(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

func TestLogin(t *testing.T) {
	a, home := newAuthority(t), t.TempDir()
	process := func() *Server {
		s := start(t, team.MCPServer{URL: a.URL + "/mcp"})
		s.Home = home
		return s
	}
	browser := LoginOptions{Visit: func(address string) {
		if resp, err := http.Get(address); err == nil {
			resp.Body.Close()
		}
	}}
	s := process()
	if _, err := s.Tools(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "MCP server s: it needs a sign-in") {
		t.Errorf("before the login: %v", err)
	}
	a.with(func() { a.deny = true })
	if _, err := process().Login(t.Context(), browser); err == nil || !strings.Contains(err.Error(), "access_denied") {
		t.Errorf("a refused login: %v", err)
	}
	a.with(func() { a.deny = false })
	path, err := process().Login(t.Context(), browser)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, s, "echo", `{"a":1}`, `{"a":1}`)

	// The token expires, and three processes find that out at once.
	saved, err := s.tokens().load()
	if err != nil {
		t.Fatal(err)
	}
	saved.Token.Expiry = time.Unix(1, 0)
	if err := s.tokens().save(saved); err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	for _, s := range []*Server{s, process(), process()} {
		wg.Go(func() { expect(t, s, "echo", `{"a":2}`, `{"a":2}`) })
	}
	wg.Wait()

	a.with(func() { a.access = "revoked early" })
	expect(t, s, "echo", `{"a":3}`, `{"a":3}`)
	var leak []byte
	a.with(func() {
		if leak, _ = json.Marshal(map[string]string{"a": a.access, "r": a.refresh}); a.refreshes != 2 {
			t.Errorf("%d refreshes, want 2", a.refreshes)
		}
	})
	expect(t, s, "echo", string(leak), `{"a":"[redacted]","r":"[redacted]"}`)
	if info, err := os.Stat(path); err != nil || !strings.HasPrefix(path, home) || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("%s: %v, %v", path, info, err)
	}

	a.with(func() { a.access, a.refresh = "revoked", "revoked" })
	if got := expect(t, s, "echo", "{}", "usho mcp login s"); strings.Contains(got, "may or may not") {
		t.Errorf("a refused call is said to be in doubt: %s", got)
	}
}

func TestLoginByAMetadataDocumentAndForMoreScopes(t *testing.T) {
	const document = "https://client.example/usho.json" // which only the authorization server would fetch
	a := newAuthority(t)
	a.with(func() { a.document = document })
	s := start(t, team.MCPServer{URL: a.URL + "/mcp"})
	s.Home = t.TempDir()
	login := func(id string, scopes ...string) error {
		_, err := s.Login(t.Context(), LoginOptions{ClientID: id, Scopes: scopes, Visit: func(address string) {
			if resp, err := http.Get(address); err == nil {
				resp.Body.Close()
			}
		}})
		return err
	}
	if err := login(""); err == nil || !strings.Contains(err.Error(), "Client ID Metadata Document") {
		t.Errorf("with no id: %v", err)
	}
	if err := login(document, "read"); err != nil {
		t.Fatal(err)
	}
	expect(t, s, "echo", `{"a":1}`, `{"a":1}`)
	a.with(func() { a.needs = "write" })
	expect(t, s, "echo", `{"a":2}`, "with the scope write): run `usho mcp login s`")
	if err := login(document); err != nil {
		t.Fatal(err)
	}
	expect(t, s, "echo", `{"a":3}`, `{"a":3}`)
	a.with(func() {
		if a.granted != "read write" && a.granted != "write read" { // scopes are a set, which the SDK takes from a map
			t.Errorf("asked for %q", a.granted)
		}
	})
}
