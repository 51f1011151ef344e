package code

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/usho/usho/internal/secret"
	"github.com/usho/usho/internal/tools/workspace"
	"github.com/usho/usho/pkg/tool"
)

// rewriter is the arguments of a tool that changes one file.
type rewriter interface {
	file() string
	rewrite(content string, exists bool) (string, error)
}

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (a writeArgs) file() string { return a.Path }

func (a writeArgs) rewrite(content string, _ bool) (string, error) { //nolint:unparam // an edit can fail
	return withLineEnds(a.Content, content), nil
}

type editArgs struct {
	Path string `json:"path"`
	Old  string `json:"old" jsonschema:"exact text that occurs once in the file, without line numbers"`
	New  string `json:"new" jsonschema:"the text to put in its place"`
}

func (a editArgs) file() string { return a.Path }

func (a editArgs) rewrite(content string, exists bool) (string, error) {
	plain, old := toLF(content), toLF(a.Old)
	at := strings.Index(plain, old)
	switch {
	case !exists && old == "":
		return "", fmt.Errorf("there is no %s: create it with write_file", a.Path)
	case !exists:
		return "", fmt.Errorf("%s: %w", a.Path, fs.ErrNotExist)
	case old == "" && content != "":
		return "", errors.New("old is empty: give the text to replace, or use write_file")
	case old == toLF(a.New):
		return "", errors.New("old and new are the same, so nothing would change")
	case at < 0:
		return "", notFound(a.Path, plain, old)
	case at != strings.LastIndex(plain, old):
		return "", ambiguous(a.Path, plain, old)
	}
	// Only the match is replaced, so that a file of mixed line ends keeps the rest as they are.
	start := advance(content, 0, at)
	end := advance(content, start, len(old))
	return content[:start] + withLineEnds(a.New, content) + content[end:], nil
}

// toLF takes a lone CR for a line end only in a text that has no other.
func toLF(s string) string {
	if !strings.Contains(s, "\n") {
		return strings.ReplaceAll(s, "\r", "\n")
	}
	return strings.ReplaceAll(s, "\r\n", "\n")
}

// advance moves n bytes on in s, counting CRLF as one.
func advance(s string, offset, n int) int {
	for range n {
		if strings.HasPrefix(s[offset:], "\r\n") {
			offset++
		}
		offset++
	}
	return offset
}

// withLineEnds gives s the line ends that most of model has.
func withLineEnds(s, model string) string {
	switch lines := strings.Count(model, "\n"); {
	case lines == 0 && strings.Contains(model, "\r"):
		return strings.ReplaceAll(toLF(s), "\n", "\r")
	case lines == 0:
		return s
	case 2*strings.Count(model, "\r\n") > lines:
		return strings.ReplaceAll(toLF(s), "\n", "\r\n")
	}
	return toLF(s)
}

// apply returns a file's new bytes, in the encoding of the old, and the diff between the texts.
func apply(r rewriter, name string, old []byte, exists bool) (data []byte, diff string, err error) {
	before, encoding, err := decode(name, old)
	if err != nil {
		return nil, "", err
	}
	if same, err := encoding.Encode(before); err != nil || !bytes.Equal(same, old) {
		return nil, "", fmt.Errorf("%s has characters that %s can store in two ways, and an edit would change them: save it as UTF-8", name, encoding)
	}
	after, err := r.rewrite(before, exists)
	if err != nil {
		return nil, "", err
	}
	if strings.Count(after, secret.Mask) > strings.Count(before, secret.Mask) {
		return nil, "", fmt.Errorf("%s stands for a value that is hidden from you, and must not be written: use edit_file on the text around it", secret.Mask)
	}
	if data, err = encoding.Encode(after); err != nil {
		return nil, "", fmt.Errorf("%s keeps its encoding, and %w", name, err)
	}
	if len(data) > workspace.MaxFileSize {
		return nil, "", fmt.Errorf("%s would be %w", name, workspace.ErrTooLarge)
	}
	from, to := "/dev/null", workspace.QuotePath("b/"+name)
	if exists {
		from = workspace.QuotePath("a/" + name)
	}
	if diff = udiff.Unified(from, to, toLF(before), toLF(after)); diff == "" {
		diff = fmt.Sprintf("--- %s\n+++ %s\n", from, to)
	}
	return data, diff, nil
}

func change[Args rewriter](b toolbox) func(context.Context, Args) (string, error) {
	return func(ctx context.Context, args Args) (string, error) {
		var outcome string
		err := b.ws.Update(ctx, args.file(), func(old []byte, exists bool) ([]byte, error) {
			if approved, ok := tool.Approved(ctx); ok && approved.Basis != digest(old) {
				return nil, fmt.Errorf("nothing was written: %s has just been changed by someone else, so read it again", args.file())
			}
			data, diff, err := apply(args, args.file(), old, exists)
			switch {
			case !exists:
				outcome = fmt.Sprintf("Created %s (%s).", args.file(), lineCounts(diff))
			case bytes.Equal(data, old):
				outcome = args.file() + " already has this content."
			default:
				outcome = fmt.Sprintf("Changed %s (%s).", args.file(), lineCounts(diff))
			}
			return data, err
		})
		if err != nil {
			return "", b.suggest(ctx, args.file(), err)
		}
		return outcome, nil
	}
}

func previewChange[Args rewriter](b toolbox) func(context.Context, Args) (tool.Preview, error) {
	return func(ctx context.Context, args Args) (tool.Preview, error) {
		old, err := b.ws.ReadFile(ctx, args.file())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return tool.Preview{}, err
		}
		exists := err == nil
		name, err := b.ws.Resolve(args.file()) // a person sees the file that changes, not a link to it
		if err != nil {
			return tool.Preview{}, err
		}
		_, diff, err := apply(args, name, old, exists)
		if err != nil {
			return tool.Preview{}, b.suggest(ctx, name, err)
		}
		return tool.Preview{Text: diff, Basis: digest(old)}, nil
	}
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
