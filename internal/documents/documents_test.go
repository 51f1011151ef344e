package documents

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/usho/usho/internal/caller"
	"github.com/usho/usho/internal/documents/extract"
	"github.com/usho/usho/internal/files/workspace"
	"github.com/usho/usho/pkg/llm"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sample(name string) string { return string(must(os.ReadFile("extract/testdata/" + name))) }

// shelf is a folder of documents, and a home.
type shelf struct {
	testing.TB
	*Library
	dir, home string
	ws        *workspace.Workspace
	model     Embedder
	reports   []string
	written   int
}

func newShelf(t testing.TB, files map[string]string) *shelf {
	s := &shelf{TB: t, dir: t.TempDir(), home: t.TempDir()}
	s.Library, s.ws = NewLibrary(s.home), must(workspace.Open(s.dir))
	t.Cleanup(func() { s.ws.Close() })
	for name, content := range files {
		s.write(name, content)
	}
	return s
}

// write makes a file that has settled, with a time that no other has had.
func (s *shelf) write(name, content string) {
	path := filepath.Join(s.dir, name)
	s.written++
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(content), 0o600))
	must(0, os.Chtimes(path, time.Time{}, time.Unix(int64(s.written), 0)))
}

func (s *shelf) call(run *caller.Run, name string, args any) string {
	result, err := s.Tool(name, s.ws, s.model).Run(caller.With(s.Context(), run), must(json.Marshal(args)))
	if err != nil {
		return "error: " + err.Error()
	}
	return result
}

func (s *shelf) find(query, path string) string {
	s.reports = nil
	return s.call(&caller.Run{OnEvent: func(e llm.Event) { s.reports = append(s.reports, e.Text) }}, SearchTool, searchArgs{query, path})
}

// has wants the parts in a text, except those that start with "!", which it wants absent.
func has(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part, absent := strings.CutPrefix(part, "!"); strings.Contains(got, part) == absent {
			t.Errorf("want %q absent: %t, in:\n%s", part, absent, got)
		}
	}
}

func TestReadDocument(t *testing.T) {
	s := newShelf(t, map[string]string{
		"prices.xlsx": sample("prices.xlsx"), "scan.png": sample("scan.png"), "a.txt": "café au lait", "b.txt": "\ncaf\xe9", "cut.docx": "PK\x03\x04", ".env": "A=b",
	})
	for args, want := range map[readArgs][]string{
		{"prices.xlsx", 0}: {"[page 1 of 2]\n# Prices", "[page 2 of 2]\n# 在庫"},
		{"prices.xlsx", 2}: {"浮き輪", "!Prices"},
		{"prices.xlsx", 3}: {"error: prices.xlsx has no page 3: its last is 2"},
		{"a.txt", 0}:       {"café au lait"},
		{"b.txt", 0}:       {"error: b.txt: line 2 is not UTF-8", "--encoding"},
		{"a.txt", 2}:       {"error: a.txt has no pages"},
		{"cut.docx", 0}:    {"error: cut.docx: it is damaged"},
		{"scan.png", 0}:    {"error: scan.png is an image, and the model test/blind can't see images"},
		{".env", 0}:        {"error: .env: off limits"},
		{"../a.txt", 0}:    {"outside the workspace"},
	} {
		has(t, s.call(&caller.Run{Model: llm.Info{Name: "test/blind"}}, ReadTool, args), want...)
	}
	sees := &caller.Run{Model: llm.Info{Vision: true}}
	if has(t, s.call(sees, ReadTool, readArgs{Path: "scan.png"}), "Attached"); len(sees.Parts) != 1 || string(sees.Parts[0].Data) != sample("scan.png") {
		t.Errorf("%d parts are attached", len(sees.Parts))
	}
	s.write("huge.pdf", "")
	must(0, os.Truncate(filepath.Join(s.dir, "huge.pdf"), MaxFile+1))
	has(t, s.call(sees, ReadTool, readArgs{Path: "huge.pdf"}), "error: huge.pdf is larger than the limit of 128 MiB")
	has(t, s.find("lait", ""), "not searched, as it is larger than the limit of 128 MiB: huge.pdf", "unknown: b.txt:2; name the encoding with --encoding")
}

func TestAScannedPageIsNeverPassedOver(t *testing.T) {
	f := &File{Name: "a.pdf", Document: extract.Document{Paged: true, Pages: []extract.Page{{Text: "Terms."}, {Picture: true}}}}
	has(t, must(f.Show(t.Context(), 0)), "[warning: a.pdf has a scan or a picture, with no text, on page 2, and the model", "Terms.")
	_, pageErr := f.Show(t.Context(), 2)
	_, partsErr := f.Pieces(&caller.Run{Room: 1000})
	has(t, fmt.Sprint(pageErr), "can't see images")
	has(t, fmt.Sprint(partsErr), "on page 2", "can't see images")
	has(t, leftOut([]*entry{{path: "a.pdf", indexed: indexOf(f.Document)}}, workspace.Skipped{}, false), "some of its pages are scans", "a.pdf")
}

func TestADocumentWithNoTextSaysSo(t *testing.T) {
	f := File{Name: "scans.docx", format: extract.Office, Document: extract.Document{Pages: []extract.Page{{}}}}
	_, err := f.Show(t.Context(), 0)
	has(t, fmt.Sprint(err), "scans.docx: it has no text")
}

func TestSearchFindsThePassage(t *testing.T) {
	s := newShelf(t, map[string]string{
		"legal/contract.docx": sample("contract.docx"), "prices.xlsx": sample("prices.xlsx"), "article.html": sample("article.html"),
		"long.txt": strings.Repeat("Nothing of note happened today. ", 200) + "The lighthouse was repainted.", "empty.txt": "",
		"scan.png": sample("scan.png"), "cut.docx": "PK\x03\x04", "blob": "\x00\x01",
		".gitignore": "build/", "build/out.txt": "walrus", ".env": "A=walrus",
	})
	must(0, os.Symlink(filepath.Join(newShelf(t, map[string]string{"outer.txt": "walrus"}).dir, "outer.txt"), filepath.Join(s.dir, "link.txt")))
	for query, first := range map[string]string{
		"When does the agreement renew?": "[legal/contract.docx]\n", "浮き輪はいくつ？": "[prices.xlsx, page 2]\n", "鵜飼はいつ始まる": "[article.html]\n", "lighthouses": "[long.txt]\n",
	} {
		if got := s.find(query, ""); !strings.HasPrefix(got, first) {
			t.Errorf("%q: got\n%s", query, got)
		}
	}
	if got := s.find("lighthouse", "long.txt"); len(got) > passageSize+100 || !strings.Contains(got, "repainted") {
		t.Errorf("got %q", got)
	}
	has(t, s.find("walrus trackVisit", ""), "No passage", "as it is damaged: cut.docx", "a scan or an image, with no text: scan.png",
		"can't be read: blob", "can't be opened: link.txt", "git ignores them (give one as path to search it): build/", "secrets", "!empty.txt")
	has(t, s.find("walrus", "build"), "[build/out.txt]")
	has(t, s.find("walrus", ""), "No passage") // although that has been indexed now
	has(t, s.find("boat", "*.docx"), "[legal/contract.docx]", "!article.html")
	has(t, s.find("boat", "legal"), "[legal/contract.docx]", "!article.html", "!cut.docx")
	has(t, s.find("walrus", ".env"), "error: .env: off limits")
	has(t, s.find("boat", "nowhere"), "error: nowhere: no such file", "Leave path out")
	has(t, s.find(" ", ""), "error: query must have")
}

func TestSearchSaysWhatItHadNoRoomFor(t *testing.T) {
	files := map[string]string{}
	for i := range 30 {
		files[fmt.Sprint(i, ".txt")] = "This lease renews."
	}
	s := newShelf(t, files)
	has(t, s.find("renewal", ""), "10 more of the 30 files")
	has(t, s.call(&caller.Run{Room: 512}, SearchTool, searchArgs{Query: "renewal"}), "25 more of the 30 files")
}

func TestOnlyChangedFilesAreIndexedAgain(t *testing.T) {
	s := newShelf(t, map[string]string{"a.txt": "apple", "b.txt": "berry", "c.docx": sample("contract.docx")})
	search := func(query, reports string, want ...string) {
		t.Helper()
		if has(t, s.find(query, ""), want...); strings.Join(s.reports[:min(len(s.reports), 1)], "") != reports {
			t.Errorf("%s: the progress is %q, want %q", query, s.reports, reports)
		}
	}
	search("apple", "indexing documents: 0 of 3 files", "[a.txt]")
	search("berry", "", "[b.txt]")
	s.Library = NewLibrary(s.home) // as in the next process
	search("mooring", "", "[c.docx]")
	s.write("a.txt", "acorn")
	must(0, os.Remove(filepath.Join(s.dir, "b.txt")))
	search("acorn apple berry", "indexing documents: 0 of 1 files", "[a.txt]\nacorn", "!b.txt")

	// A file that is written twice within one tick of the clock looks the same both times.
	path, now := filepath.Join(s.dir, "a.txt"), time.Now().Add(settled/2)
	for _, word := range []string{"lemon", "melon"} {
		s.write("a.txt", word)
		must(0, os.Chtimes(path, now, now))
		has(t, s.find(word, ""), "[a.txt]\n"+word)
	}

	// Another folder with the same content, as a cluster's replica is, needs nothing new.
	kept := must(filepath.Glob(s.home + "/documents/t*/*"))
	replica := newShelf(t, map[string]string{"moved.docx": sample("contract.docx")})
	replica.Library = NewLibrary(s.home)
	has(t, replica.find("mooring melon", ""), "[moved.docx]", "!melon")
	if now := must(filepath.Glob(s.home + "/documents/t*/*")); !slices.Equal(now, kept) {
		t.Errorf("the cache went from %q to %q", kept, now)
	}

	for _, name := range kept {
		data := must(os.ReadFile(name))
		clear(data[len(data)/2:])
		must(0, os.WriteFile(name, data, 0o600))
	}
	s.Library = NewLibrary(s.home)
	has(t, s.find("mooring", ""), "Mooring agreement")
}

func TestSearchesShareAHome(t *testing.T) {
	s := newShelf(t, map[string]string{"a.txt": "apple", "c.docx": sample("contract.docx")})
	var wg sync.WaitGroup
	for _, l := range []*Library{s.Library, s.Library, NewLibrary(s.home), NewLibrary(""), NewLibrary(filepath.Join(s.dir, "a.txt"))} {
		wg.Go(func() {
			got, err := l.search(t.Context(), s.ws, nil, searchArgs{Query: "mooring"})
			has(t, fmt.Sprint(got, err), "[c.docx]")
		})
	}
	wg.Wait()
}

func TestWhatIsLongUnusedIsRemoved(t *testing.T) {
	c, old := newCache(t.TempDir()), time.Now().Add(-keepFor-time.Hour)
	for _, name := range []string{"text/used", "text/unused"} {
		c.save(t.Context(), name, 1)
		must(0, os.Chtimes(c.path(name), old, old))
	}
	c.load(t.Context(), "text/used", new(int))
	must(0, os.Chtimes(c.path("swept"), old, old))
	if sweep(c.dir); !c.load(t.Context(), "text/used", new(int)) || c.load(t.Context(), "text/unused", new(int)) {
		t.Errorf("left: %q", must(filepath.Glob(c.path("text/*"))))
	}
}

func TestPartsHoldAllAndFit(t *testing.T) {
	random, bits := rand.New(rand.NewPCG(1, 2)), []string{"word ", "1234567890", "語。", "\n\n"}
	for range 200 {
		f, words := &File{Document: extract.Document{Paged: true}}, 0
		for range 1 + random.IntN(6) {
			page := extract.Page{Picture: random.IntN(4) == 0}
			for n := 1 + random.IntN(2000); n > 0 && !page.Picture; n-- {
				page.Text += bits[random.IntN(len(bits))]
			}
			f.Pages, words = append(f.Pages, page), words+strings.Count(page.Text, "語")
		}
		run := &caller.Run{Model: llm.Info{Vision: true}, Room: 1000 + random.IntN(20_000)}
		var pictures []int
		for _, part := range must(f.Pieces(run)) {
			if cost(part.Text) > run.Room || len(part.Pictures) > run.Images() || len(f.Pages) > 1 && !strings.HasPrefix(part.Text, "[page ") {
				t.Fatalf("with a room of %d, a part costs %d and has %d pictures: %.30q", run.Room, cost(part.Text), len(part.Pictures), part.Text)
			}
			pictures, words = append(pictures, part.Pictures...), words-strings.Count(part.Text, "語")
		}
		if words != 0 || !slices.Equal(pictures, f.Pictures()) {
			t.Fatalf("%d words are lost, and of the pictures %v there are %v", words, f.Pictures(), pictures)
		}
	}
}

func TestDeletedFilesAreSearchedOnlyOnRequest(t *testing.T) {
	s := newShelf(t, map[string]string{"rent.txt": "The rent is 900.", ".trash/rent.txt": "The rent is 700.", "~$rent.docx": "\x05\x00"})
	has(t, s.find("rent", ""), "900", "!700", "!warning")
	has(t, s.find("rent", ".trash"), "700", "!900")
}
