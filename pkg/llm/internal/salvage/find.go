package salvage

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/usho/usho/pkg/llm"
)

// block is a run of calls in a text, and the prose around it.
type block struct {
	before, after string
	calls         []llm.Call
	marked        bool  // it has markup that only calls have
	fenced        bool  // it stands in a code block
	err           error // why a call in it cannot be read
}

// maxStarts bounds the places that are tried in one text, which keeps the search linear.
const maxStarts = 256

// pattern compiles on first use, to keep start-up fast.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	// opener is the markup with which model families start a call.
	opener = pattern(`(?i)^(?:<[|｜]?(?:DSML｜|\w+:)?(?:(?:tool|function)[_▁ -]?(?:call|use)s?(?:[_▁](?:section_)?(?:start|begin))?|tools?|python_(?:tag|start))[|｜]?>` +
		`|\[TOOL_(?:CALLS|REQUEST)\]|functools\b|` + "```tool_(?:calls?|code)" + `|<\|channel\|>\w+ to=)`)
	// filler is whatever else stands around and between calls.
	filler = pattern(`^(?:\s+|[,;]|</[^<>\s]+>|<[|｜][^<>\s"]+>|<[^<>\s]+\|>|\[(?:/TOOL_CALLS|END_TOOL_REQUEST)\]|` + "```(?:json|xml|python)?)")
	// Prose before a call tells a model that is about to act from one that explains.
	announces   = pattern(`(?i)\b(?:I['’]ll|I will|I(?: a|['’])m going to|I need to|let me|let['’]s|calling)\b|^action:$`)
	illustrates = pattern(`(?i)\b(?:example|e\.g|for instance|for reference|like this|looks? like|syntax|would|could|you can|do not|don['’]t|never)\b`)
)

// find returns the first block of calls in text that is not quoted within a sentence.
func find(text string, tools []llm.Tool) (block, bool) {
	starts, fenced, quoted, lineStart := 0, false, false, true
	for i := 0; i < len(text) && starts < maxStarts; i++ {
		c := text[i]
		if !quoted && !fenced && (lineStart && c > ' ' || c == '<' || c == '[' || c == '{') {
			b := read(text[i:], tools)
			if len(b.calls) > 0 || b.err != nil {
				b.before = strings.TrimSpace(text[:i])
				return b, lineStart || b.after == "" || b.marked
			}
			if c == '{' || c == '[' || c == '<' || b.marked {
				starts++
			}
			if i == 0 && (c == '{' || c == '[') && isValue(text) {
				break // data, which may well hold a call
			}
		}
		switch {
		case strings.HasPrefix(text[i:], "```"):
			fenced, i = !fenced, i+2
		case c == '`':
			quoted = !quoted
		case c == '\n':
			quoted = false
		}
		lineStart = c == '\n' || lineStart && c <= ' '
	}
	return block{}, false
}

// meant reports whether the calls are to run. If they are not, the text is an answer,
// unless the error says that it could be either.
func (b block) meant(history []llm.Message) (bool, error) {
	plain := b.marked && !b.fenced
	lead := b.before[strings.LastIndexByte(b.before, '\n')+1:]
	switch {
	case b.before == "" && (b.after == "" || plain):
		return true, nil
	case plain && b.after == "" && !illustrates().MatchString(lead):
		return true, nil
	case b.err == nil && b.madeIn(history), illustrates().MatchString(lead), b.after != "" && !plain && !announces().MatchString(lead):
		return false, nil
	case b.after == "" && announces().MatchString(lead):
		return true, nil
	}
	return false, ErrUnclear
}

func (b block) madeIn(history []llm.Message) bool {
	return slices.ContainsFunc(history, func(m llm.Message) bool {
		return slices.ContainsFunc(m.Calls, func(c llm.Call) bool { return Same(c, b.calls[0]) })
	})
}

// read takes as many calls as text starts with.
func read(text string, tools []llm.Tool) block {
	b := block{fenced: strings.HasPrefix(text, "```") && !opener().MatchString(text)}
	for {
		var marked bool
		text, marked = skipMarkup(text)
		b.marked = b.marked || marked
		r := reader{rest: text, tools: tools, marked: marked || b.marked && len(b.calls) == 0}
		calls, err := r.calls()
		b.marked = b.marked || r.marked
		if err != nil || len(calls) == 0 {
			if b.err = err; err == nil {
				b.after = text
			}
			return b
		}
		b.calls, text = append(b.calls, calls...), r.rest
	}
}

// skipMarkup skips all that surrounds calls, and reports whether any of it opens one.
func skipMarkup(text string) (rest string, opened bool) {
	for {
		if m := opener().FindString(text); m != "" {
			text, opened = text[len(m):], true
		} else if m := filler().FindString(text); m != "" {
			text = text[len(m):]
		} else {
			return text, opened
		}
	}
}
