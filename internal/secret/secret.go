// Package secret finds keys in the environment and in .env, and keeps them out of text.
package secret

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Mask is what stands for a secret.
const Mask = "[redacted]"

// Env is the process's environment with a .env file behind it. It is safe for concurrent use.
type Env struct {
	file map[string]string

	mu       sync.Mutex
	secrets  map[string]bool
	redactor *strings.Replacer // nil when out of date
}

// Load reads dir/.env, if there is one. It leaves the process's environment as it is.
func Load(dir string) (*Env, error) {
	path := filepath.Join(dir, ".env")
	file, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	e := &Env{file: file, secrets: map[string]bool{}}
	for name, value := range file {
		e.learn(name, value)
	}
	for _, provider := range []string{"OPENAI", "DEEPSEEK", "ANTHROPIC", "GEMINI", "TAVILY"} {
		e.Key(provider + "_API_KEY")
	}
	e.Key("USHO_TOKEN")
	e.Key("NATS_TOKEN")
	for _, name := range []string{"NATS_URL", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"} {
		e.learnLogins(os.Getenv(name))
	}
	return e, nil
}

// Key returns a variable from the process's environment, else from .env, else "".
func (e *Env) Key(name string) string {
	value := cmp.Or(os.Getenv(name), e.file[name])
	e.learn(name, value)
	return value
}

// Expand replaces each ${VAR} in s with its [Env.Key]. Any other $ stays as it is.
func (e *Env) Expand(s string) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(s, "${")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		name, after, closed := strings.Cut(rest, "}")
		if !closed || !isName(name) {
			return "", errors.New("a ${ must be followed by a variable's name and }, as in ${API_KEY}")
		}
		_, inProcess := os.LookupEnv(name)
		if _, inFile := e.file[name]; !inProcess && !inFile {
			return "", fmt.Errorf("%s is not set: export it, or add it to .env", name)
		}
		out.WriteString(e.Key(name))
		s = after
	}
}

// ExpandAll is [Env.Expand] for each value of a map, which it leaves unchanged.
func (e *Env) ExpandAll(values map[string]string) (map[string]string, error) {
	expanded := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value, err := e.Expand(values[name])
		if err != nil {
			return nil, err
		}
		expanded[name] = value
	}
	return expanded, nil
}

// Redact replaces every secret that e knows with [Mask].
func (e *Env) Redact(s string) string {
	e.mu.Lock()
	if e.redactor == nil {
		var pairs []string
		// Longest first, so that a secret which starts with another goes whole.
		for _, secret := range slices.SortedFunc(maps.Keys(e.secrets), func(a, b string) int { return len(b) - len(a) }) {
			pairs = append(pairs, secret, Mask)
		}
		e.redactor = strings.NewReplacer(pairs...)
	}
	redactor := e.redactor
	e.mu.Unlock()
	return redactor.Replace(s)
}

// learn remembers a value, also as programs are likely to print it.
func (e *Env) learn(name, value string) {
	e.learnLogins(value)
	value = strings.TrimSpace(value)
	if trivial(name, value) {
		return
	}
	quoted, _ := json.Marshal(value)
	forms := []string{value, url.QueryEscape(value), string(quoted[1 : len(quoted)-1]), strings.ReplaceAll(value, "\n", `\n`)}
	for line := range strings.Lines(value) { // of a private key, say
		if line = strings.TrimSpace(line); len(line) >= 16 {
			forms = append(forms, line)
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, form := range forms {
		if !e.secrets[form] {
			e.secrets[form], e.redactor = true, nil
		}
	}
}

// learnLogins remembers the passwords in a list of URLs, and NATS's tokens, which stand in for the user.
func (e *Env) learnLogins(urls string) {
	for raw := range strings.SplitSeq(urls, ",") {
		u, err := url.Parse(strings.TrimSpace(raw))
		if err != nil || u.User == nil {
			continue
		}
		if password, ok := u.User.Password(); ok {
			e.learn("PASSWORD", password)
		} else {
			e.learn("USER_OR_TOKEN", u.User.Username())
		}
	}
}

// trivial reports whether hiding a value would spoil ordinary text and protect nothing.
func trivial(name, value string) bool {
	switch name {
	case "HOME", "PATH", "PWD", "USER", "TMPDIR", "LANG":
		return true
	}
	switch strings.ToLower(value) {
	case "localhost", "127.0.0.1", "development", "production", "disabled", "postgres", "password", "secret", "ollama":
		return true
	}
	name = strings.ToUpper(name)
	for _, hint := range []string{"KEY", "TOKEN", "SECRET", "PASS", "PWD"} {
		if strings.Contains(name, hint) && strings.Trim(value, "0123456789") != "" {
			return len(value) < 6
		}
	}
	return len(value) < 8
}
