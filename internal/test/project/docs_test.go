package project

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/usho/usho/pkg/team"
)

const root = "../../.."

func pages(t *testing.T) map[string]string {
	top, _ := filepath.Glob(root + "/*.md")
	docs, _ := filepath.Glob(root + "/docs/*.md")
	guides, _ := filepath.Glob(root + "/docs/guides/*.md")
	pages := map[string]string{}
	for _, name := range slices.Concat(top, docs, guides) {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		pages[name] = string(data)
	}
	return pages
}

// blocks returns a page's code blocks of one kind.
func blocks(page, kind string) (code []string) {
	for _, m := range regexp.MustCompile("(?ms)^```"+kind+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		code = append(code, m[1])
	}
	return code
}

// A block marked yaml is a team file. Other YAML is marked yml.
func TestTeamFilesLoad(t *testing.T) {
	files, _ := filepath.Glob(root + "/examples/*/team.yaml")
	for name, page := range pages(t) {
		for i, block := range blocks(page, "yaml") {
			file := filepath.Join(t.TempDir(), fmt.Sprint(filepath.Base(name), "-", i+1))
			if err := os.WriteFile(file, []byte(block), 0o600); err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
	}
	for _, file := range append(files, team.Builtins()...) {
		if _, err := team.Load(file); err != nil {
			t.Error(err)
		}
	}
}

// fragment is what a Go example without a package clause may take for granted.
const fragment = `package main

import (
	"context"
	"fmt"
	"log"
	"testing"

	"MODULE"
	"MODULE/pkg/llm"
	"MODULE/pkg/llm/llmtest"
	"MODULE/pkg/team"
)

var (
	ctx    context.Context
	t      *testing.T
	shop   *team.Team
	client *usho.Client

	_, _, _, _ = fmt.Print, log.Print, llm.RoleUser, llmtest.Say
)

func main() {
`

func TestGoExamplesCompile(t *testing.T) {
	dir, _ := filepath.Abs(root)
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	var packages []string
	for name, page := range pages(t) {
		for i, code := range blocks(page, "go") {
			if !strings.HasPrefix(code, "package ") {
				code = strings.ReplaceAll(fragment, "MODULE", module) + code + "}\n"
			}
			pkg, file := fmt.Sprint("./docs/", filepath.Base(name), "-", i+1), filepath.Join(t.TempDir(), "main.go")
			if err := os.WriteFile(file, []byte(code), 0o600); err != nil {
				t.Fatal(err)
			}
			packages, overlay.Replace[filepath.Join(dir, pkg, "main.go")] = append(packages, pkg), file
		}
	}
	data, _ := json.Marshal(overlay)
	file := filepath.Join(t.TempDir(), "overlay.json")
	if err := os.WriteFile(file, data, 0o600); err != nil || len(packages) == 0 {
		t.Fatal(packages, err)
	}
	// To list export data is to compile without linking.
	cmd := exec.Command("go", append([]string{"list", "-export", "-overlay", file}, packages...)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for name, page := range all {
		for _, m := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := name
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(name), m[1])
			}
			if _, err := os.Stat(target); err != nil || m[2] != "" && !hasAnchor(all[target], m[2]) {
				t.Errorf("%s links to %s", name, m[0])
			}
		}
		if _, page, ok := strings.Cut(filepath.ToSlash(name), "/docs/"); ok && !strings.Contains(all[filepath.Join(root, "README.md")], "docs/"+page) {
			t.Errorf("the README does not list %s", name)
		}
	}
}

func hasAnchor(page, anchor string) bool {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for line := range strings.Lines(page) {
		heading := strings.TrimSpace(punctuation.ReplaceAllString(strings.ToLower(line), ""))
		if strings.HasPrefix(line, "#") && strings.ReplaceAll(heading, " ", "-") == anchor {
			return true
		}
	}
	return false
}
