package code

import "testing"

func TestSearchOptions(t *testing.T) {
	p := newProject(t, files{
		"a.go": "Foo(x)\n", "src/b.go": "foo\n", "src/deep/c.txt": "foo\n", "lines": "1\nx\n3\nx\n5\n6\n7\nx\n", "more": "x\n",
	})
	for args, want := range map[searchArgs]string{
		{Pattern: "foo", Path: "src/deep"}:               "src/deep/c.txt:1: foo\n",
		{Pattern: "foo", Path: "src/b.go"}:               "src/b.go:1: foo\n",
		{Pattern: "foo", Path: "*.go"}:                   "src/b.go:1: foo\n",
		{Pattern: "foo", Path: "src", Glob: "deep/*"}:    "src/deep/c.txt:1: foo\n",
		{Pattern: "foo", Glob: "src/*.{go,rs}"}:          "src/b.go:1: foo\n",
		{Pattern: "FOO", Glob: "*.go", IgnoreCase: true}: "a.go:1: Foo(x)\nsrc/b.go:1: foo\n",
		{Pattern: "foo(X)", IgnoreCase: true}:            "a.go:1: Foo(x)\n",
		{Pattern: `^F.O\(`, IgnoreCase: true}:            "a.go:1: Foo(x)\n",
		{Pattern: "^x", Context: 1}:                      "lines-1- 1\nlines:2: x\nlines-3- 3\nlines:4: x\nlines-5- 5\n--\nlines-7- 7\nlines:8: x\n--\nmore:1: x\n",
		{Pattern: "absent"}:                              "No matches.\n",
		{Pattern: "foo", Context: -1}:                    "error: context must be from 0 to 50 lines",
		{Pattern: "foo", Path: "sources/deep/c.txt"}:     "error: sources/deep/c.txt: no such file or directory. Did you mean src/deep/c.txt?",
	} {
		p.equal(p.call("search_files", args), want)
	}
}

func TestSearchSaysWhatItSkipped(t *testing.T) {
	p := newProject(t, files{
		".gitignore": "build/", "build/out": "word", ".env": "A=word", "a.png": "\x00\x01", "notes.docx": "PK\x03\x04\x00\x00",
		"report.pdf": "%PDF-1.4\nstream\nGapQh0E=F,0U\n", "plain.txt": "other",
	})
	const binary = "[Not searched, as scanned, encrypted or damaged: notes.docx, report.pdf]\n[Not searched, as binary: a.png]\n"
	p.equal(p.call("search_files", searchArgs{Pattern: "word"}), "No matches.\n"+binary+
		"[Not searched, as git ignores them (give one as path to search it): build/]\n[Not searched: files that hold secrets.]\n")
	p.equal(p.call("search_files", searchArgs{Pattern: "other"}), "plain.txt:1: other\n"+binary)
	p.equal(p.call("search_files", searchArgs{Pattern: "word", Path: "build"}), "build/out:1: word\n")
}

func TestReadLimit(t *testing.T) {
	p := newProject(t, files{"a": "1\n2\n3\n"})
	p.equal(p.call("read_file", readArgs{"a", 2, 1}), "2\t2\n[The file goes on. To read on, call read_file with offset 3.]\n")
	p.equal(p.call("read_file", readArgs{"a", 2, 2}), "2\t2\n3\t3\n")
}
