package term

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/chzyer/readline"
)

const (
	markPastes, unmarkPastes = "\x1b[?2004h", "\x1b[?2004l"
	pasteStart, pasteEnd     = "\x1b[200~", "\x1b[201~"
	// These stand for pasted line ends and tabs while the line is edited.
	shownNewline, shownTab = "↵", "⇥"
)

var (
	showPasted    = strings.NewReplacer("\r\n", shownNewline, "\r", shownNewline, "\n", shownNewline, "\t", shownTab, "\x1b", "")
	restorePasted = strings.NewReplacer(shownNewline, "\n", shownTab, "\t")
)

// Editor reads lines with editing keys and a history. Pasted lines stay one message.
type Editor struct {
	out *Output
	rl  *readline.Instance
}

// NewEditor reads from a terminal until ctx ends. The history is oldest first.
func NewEditor(ctx context.Context, k *Keyboard, out *Output, prompt string, history []string) (*Editor, error) {
	rl, err := readline.NewEx(&readline.Config{
		Prompt: prompt, InterruptPrompt: "^C", EOFPrompt: "\n",
		Stdin: io.NopCloser(&keys{ctx: ctx, k: k}), Stdout: out, Stderr: out,
		FuncIsTerminal: func() bool { return true },
	})
	if err != nil {
		return nil, err
	}
	for _, line := range history {
		_ = rl.SaveHistory(showPasted.Replace(line)) // only a history file can fail
	}
	return &Editor{out, rl}, nil
}

// Line returns the next line. Ctrl-C drops the line and returns "", and Ctrl-D is io.EOF.
func (e *Editor) Line() (string, error) {
	fmt.Fprint(e.out, markPastes)
	defer fmt.Fprint(e.out, unmarkPastes)
	line, err := e.rl.Readline()
	if errors.Is(err, readline.ErrInterrupt) {
		return "", nil
	}
	return restorePasted.Replace(line), err
}

// keys hands the editor one key at a time, so that it keeps nothing meant for a later question.
type keys struct {
	ctx    context.Context
	k      *Keyboard
	pasted []byte
}

func (r *keys) Read(p []byte) (int, error) {
	for len(r.pasted) == 0 {
		typed, isPaste := bytes.CutPrefix(r.k.typed, []byte(pasteStart))
		if pasted, rest, whole := bytes.Cut(typed, []byte(pasteEnd)); isPaste && whole {
			r.pasted, r.k.typed = []byte(showPasted.Replace(string(pasted))), rest
		} else if !isPaste && len(typed) > 0 {
			p[0], r.k.typed = typed[0], typed[1:]
			return 1, nil
		} else if err := r.k.fill(r.ctx); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.pasted)
	r.pasted = r.pasted[n:]
	return n, nil
}
