package documents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/usho/usho/internal/caller"
	"github.com/usho/usho/internal/documents/rank"
	"github.com/usho/usho/internal/documents/tree"
	"github.com/usho/usho/internal/files/workspace"
	"github.com/usho/usho/internal/text"
)

const (
	maxQuery = 2000 // bytes
	// A search shows minHits passages if so many match, and up to maxHits if they are strong: at least half as good as the best,
	// and with half of the query's words. Where no passage fits, all are about as good as the best.
	minHits, maxHits = 5, 20
	maxPerFile       = 3 // where there are several files
	maxCauses        = 10
)

const unopened = "it can't be opened"

type searchArgs struct {
	Query string `json:"query" jsonschema:"words that the passage would have"`
	Path  string `json:"path,omitempty" jsonschema:"only this directory, file or glob"`
}

func (l *Library) search(ctx context.Context, ws *workspace.Workspace, model Embedder, args searchArgs) (string, error) {
	if strings.TrimSpace(args.Query) == "" || len(args.Query) > maxQuery {
		return "", fmt.Errorf("query must have 1 to %d bytes", maxQuery)
	}
	entries, skipped, err := l.entriesAt(ctx, ws, args.Path)
	if err == nil && l.transcribeAll(ctx, ws, entries) {
		entries, skipped, err = l.entriesAt(ctx, ws, args.Path)
	}
	if err != nil {
		return "", err
	}
	files, searched := searchable(entries)
	perFile := maxPerFile
	if len(files) == 1 {
		perFile = maxHits
	}
	vector, err := l.addMeaning(ctx, ws, model, args.Query, searched, files)
	if err != nil {
		return "", err
	}
	hits := rank.Merge(files, args.Query, vector, perFile)
	notes := leftOut(entries, skipped, !slices.ContainsFunc(hits, func(h rank.Hit) bool { return h.Words > 0 }))
	if len(hits) == 0 {
		return fmt.Sprintf("No passage has any of these words. Files searched: %d.\n%s", len(files), notes), nil
	}
	return l.present(ctx, ws, searched, hits, args.Query, caller.From(ctx).Room-len(notes)) + notes, ctx.Err()
}

func searchable(entries []*entry) (files []rank.File, searched []*entry) {
	for _, e := range entries {
		if e.Skipped == "" {
			files, searched = append(files, rank.File{Index: e.Index, Name: e.name}), append(searched, e)
		}
	}
	return files, searched
}

// Locate returns the file and page that have a quote, as a search result names them, or "" if it finds none.
func (l *Library) Locate(ctx context.Context, ws *workspace.Workspace, quote string) string {
	entries, _, err := l.entriesAt(ctx, ws, "")
	if err != nil {
		return ""
	}
	files, searched := searchable(entries)
	hits := rank.Search(files, quote[:text.Boundary(quote, maxQuery)], 1)
	for _, hit := range hits[:min(len(hits), minHits)] {
		if f, err := l.Read(ctx, ws, searched[hit.File].path); err == nil {
			if _, page, err := f.Quote(quote, 0); err == nil {
				return f.place(page)
			}
		}
	}
	return ""
}

func (f *File) place(page int) string {
	if f.Paged {
		return fmt.Sprintf("%s, page %d", workspace.QuotePath(f.Name), page)
	}
	return workspace.QuotePath(f.Name)
}

// entriesAt indexes a directory, a file or what a glob matches.
func (l *Library) entriesAt(ctx context.Context, ws *workspace.Workspace, path string) ([]*entry, workspace.Skipped, error) {
	files, skipped, err := ws.Stats(ctx, path)
	if errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(path, "*?[{") {
		glob := path
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		matches, err := ws.Matcher(glob)
		if err == nil {
			files, skipped, err = ws.Stats(ctx, ".")
		}
		if err != nil {
			return nil, skipped, err
		}
		files = slices.DeleteFunc(files, func(f workspace.Stat) bool { return !matches(f.Name) })
	} else if err != nil {
		return nil, skipped, fmt.Errorf("%w. Leave path out to search every file", err)
	}
	if !workspace.IsLitter(path) {
		files = slices.DeleteFunc(files, func(f workspace.Stat) bool { return workspace.IsLitter(f.Name) })
	}
	dir, _ := ws.Resolve(path) // a glob is no directory
	entries, err := l.index(ctx, ws, dir, files)
	return entries, skipped, err
}

// present writes the best hits, from their files as they are now. Of a weak hit it writes one
// sentence, since all that a model reads costs time and may mislead it.
func (l *Library) present(ctx context.Context, ws *workspace.Workspace, entries []*entry, hits []rank.Hit, query string, room int) string {
	const footerRoom = 200
	var out strings.Builder
	read, unshown := map[int]*File{}, map[int]bool{}
	for i, hit := range hits {
		strong := hit.Score >= hits[0].Score/2
		if i >= minHits && !strong {
			break
		} else if i >= minHits && hit.Words < 0.5 {
			continue
		}
		if i >= maxHits || i >= minHits && room > 0 && out.Len()+passageSize+footerRoom > room {
			if read[hit.File] == nil {
				unshown[hit.File] = true
			}
			continue
		}
		e := entries[hit.File]
		if read[hit.File] == nil {
			read[hit.File], _ = l.Read(ctx, ws, e.path)
		}
		f, at := read[hit.File], e.Passages[hit.Passage]
		if f == nil || int(at.Page) >= len(f.Pages) {
			fmt.Fprintf(&out, "[%s has just changed: search again.]\n\n", workspace.QuotePath(e.path))
			continue
		}
		page := f.Pages[at.Page].Text
		passage := f.passage(at)
		if !strong {
			passage = cmp.Or(rank.Nearest(passage, query), passage)
		}
		if strings.HasPrefix(passage, "|") {
			passage = tree.Head(page[:text.Boundary(page, int(at.From))]) + passage
		}
		fmt.Fprintf(&out, "[%s]\n%s\n\n", f.place(int(at.Page)+1), passage)
	}
	if len(unshown) > 0 {
		fmt.Fprintf(&out, "[Not shown: %d more of the %d files match nearly as well. Narrow the query or the path, or have each file read.]\n", len(unshown), len(entries))
	}
	return out.String()
}

// Undecoded is a search's line about the files that it could not decode, each given as file:line.
func Undecoded(places []string) string {
	if len(places) == 0 {
		return ""
	}
	return fmt.Sprintf("[warning: not searched, as the encoding is unknown: %s; %s]\n", workspace.Some(places), text.Advice)
}

// unread says why some or all of a file can't be searched, or is "".
func (e *entry) unread() string {
	if e.Pictures > 0 {
		return "some of its pages are scans or pictures, whose text is unknown"
	}
	cause, _, _ := strings.Cut(e.Skipped, " (") // the details would make each damaged file a line
	cause, _, _ = strings.Cut(cause, ": ")
	return cause
}

// Unread is a file of which some or all can't be read.
type Unread struct {
	File  string `json:"file"`
	Cause string `json:"cause"`
}

// Unread lists the files that a search of the whole workspace does not see all of.
func (l *Library) Unread(ctx context.Context, ws *workspace.Workspace) (all []Unread, _ error) {
	entries, skipped, err := l.entriesAt(ctx, ws, "")
	for _, name := range skipped.Unreadable {
		all = append(all, Unread{name, unopened})
	}
	for _, e := range entries {
		if cause := e.unread(); cause != "" && !strings.HasPrefix(path.Base(e.path), ".") { // a hidden file is no document
			all = append(all, Unread{e.path, cause})
		}
	}
	return all, err
}

// leftOut says what the search could not see, so that nobody takes its silence for absence.
func leftOut(entries []*entry, skipped workspace.Skipped, nothing bool) string {
	byCause := map[string][]string{unopened: skipped.Unreadable}
	var undecoded []string
	for _, e := range entries {
		if cause := e.unread(); e.BadLine > 0 {
			undecoded = append(undecoded, fmt.Sprintf("%s:%d", e.path, e.BadLine))
		} else if cause != "" {
			byCause[cause] = append(byCause[cause], e.path)
		}
	}
	maps.DeleteFunc(byCause, func(_ string, names []string) bool { return len(names) == 0 })
	var out strings.Builder
	causes, others := slices.Sorted(maps.Keys(byCause)), []string(nil)
	for i, cause := range causes {
		if i < maxCauses {
			fmt.Fprintf(&out, "[warning: not searched, as %s: %s]\n", cause, workspace.Some(byCause[cause]))
		} else {
			others = append(others, byCause[cause]...)
		}
	}
	if len(others) > 0 {
		fmt.Fprintf(&out, "[warning: not searched, for other causes, which read_document gives: %s]\n", workspace.Some(others))
	}
	out.WriteString(Undecoded(undecoded))
	if nothing && len(skipped.Ignored) > 0 {
		fmt.Fprintf(&out, "[Not searched, as git ignores them (give one as path to search it): %s]\n", workspace.Some(skipped.Ignored))
	}
	if nothing && len(skipped.Secret) > 0 {
		out.WriteString("[Not searched: files that hold secrets.]\n")
	}
	return out.String()
}
