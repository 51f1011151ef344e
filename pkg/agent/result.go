package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	texts "github.com/usho/usho/internal/text"
	"github.com/usho/usho/pkg/tool"
)

const (
	maxResult = 8 << 20 // bytes kept of one result
	// footerRoom is what read_result leaves free to say how to read on.
	footerRoom = 160
)

// result keeps a call's text whole, and notes how much of it the model is shown.
func result(call, text string, failed bool, room int) Entry {
	text = validText(text)
	if len(text) > maxResult {
		text = text[:texts.Boundary(text, maxResult)] + fmt.Sprintf("\n[%d more bytes were dropped: a result holds 8 MiB]", len(text)-maxResult)
	}
	e := Entry{Kind: KindResult, Call: call, Text: text, Failed: failed}
	if len(text) > room {
		e.Shown = pageEnd(text, 0, room)
	}
	return e
}

// withEnd gives half of a long result's room to its end, where a command says how it went.
func withEnd(e Entry, room int) Entry {
	if e.Shown == 0 {
		return e
	}
	e.Shown = pageEnd(e.Text, 0, room/2)
	from := texts.Boundary(e.Text, len(e.Text)-room/2)
	if i := strings.IndexByte(e.Text[from:], '\n'); i >= 0 && i < room/8 { // start at a line, if one is near
		from += i + 1
	}
	e.ShownEnd = len(e.Text) - from
	return e
}

// shown is what the model sees of a result.
func shown(e Entry) string {
	if e.Shown == 0 {
		return e.Text
	}
	start := page(e.Call, e.Text, 0, e.Shown)
	if e.ShownEnd == 0 {
		return start
	}
	return start + resultEnds + e.Text[len(e.Text)-e.ShownEnd:]
}

func page(id, text string, from, to int) string {
	if to >= len(text) {
		return text[from:]
	}
	return text[from:to] + readOn(id, to, len(text))
}

// pageEnd ends a page at the end of a line, if one is near.
func pageEnd(text string, from, room int) int {
	to := texts.Boundary(text, from+room)
	if i := strings.LastIndexByte(text[from:to], '\n'); to < len(text) && i > room*3/4 {
		return from + i + 1
	}
	return to
}

// validText is text as it comes back from JSON.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// tools adds read_result once there is something to read: a tool too many misleads a small model.
func (r *run) tools(room int) []tool.Tool {
	if !r.h.partial {
		return r.Tools
	}
	type args struct {
		ID     string `json:"id"`
		Offset int    `json:"offset,omitempty"`
	}
	return append(slices.Clip(r.Tools), tool.New("read_result", readResult, tool.Read, func(ctx context.Context, a args) (string, error) {
		text, err := r.lookup(ctx, a.ID)
		if err != nil {
			return "", err
		}
		if a.Offset < 0 || a.Offset > len(text) {
			return "", fmt.Errorf("offset must be from 0 to %d", len(text))
		}
		from := texts.Boundary(text, a.Offset)
		return page(a.ID, text, from, pageEnd(text, from, room-footerRoom)), nil
	}))
}

func (r *run) lookup(ctx context.Context, id string) (string, error) {
	r.h.mu.Lock()
	e, ok := r.h.results[id]
	r.h.mu.Unlock()
	if ok {
		return e.Text, nil
	}
	if r.Lookup == nil {
		return "", fmt.Errorf("no result has the id %q", id)
	}
	return r.Lookup(ctx, id)
}
