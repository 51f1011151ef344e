package wire

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/usho/usho/pkg/llm"
)

// thoughtTags open and close the reasoning of a model whose server leaves it in the text.
var thoughtTags = [][2]string{
	{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"},
	{"<seed:think>", "</seed:think>"}, {"[THINK]", "[/THINK]"}, {"◁think▷", "◁/think▷"},
}

// maxIndent is the most white space that may come before an opening tag, in bytes.
const maxIndent = 256

// prose is a reply's text and reasoning. Tagged thoughts at the start of the text count as reasoning.
type prose struct {
	text, thinking strings.Builder

	held      string    // what may yet turn out to be a tag
	tag       [2]string // the one that is open
	tagged    int       // where its thoughts start in thinking
	closed    bool      // a tag has been closed
	answering bool      // the answer has begun, so a tag is only text
}

// Text adds to the reply's text.
func (x *Exchange) Text(s string) {
	if s == "" || x.tooLong {
		return
	}
	x.Output(len(s))
	for rest := x.held + s; rest != ""; {
		x.held = ""
		rest = x.route(rest)
	}
	if x.tag[0] != "" {
		x.limit(&x.thought, len(s), max(x.MaxOutput, minThinking))
	} else {
		x.limit(&x.written, len(s), x.MaxOutput)
		x.cutLoop()
	}
}

// route takes the start of s for text, a thought or a tag, and returns the rest.
func (x *Exchange) route(s string) (rest string) {
	switch closing := x.tag[1]; {
	case x.answering:
		x.write(&x.text, llm.EventText, s)
	case closing != "":
		thought, rest, found := strings.Cut(s, closing)
		if found {
			x.tag, x.closed = [2]string{}, true
		} else if i := strings.LastIndex(s, string([]rune(closing)[0])); i >= 0 && strings.HasPrefix(closing, s[i:]) {
			thought, x.held = s[:i], s[i:]
		}
		x.write(&x.thinking, llm.EventThinking, thought)
		return rest
	default:
		return x.open(s)
	}
	return ""
}

// open decides whether s opens a tag or begins the answer, or holds it until that is clear.
func (x *Exchange) open(s string) (rest string) {
	start := strings.TrimLeftFunc(s, unicode.IsSpace)
	if x.closed {
		s = start
	}
	for _, tag := range thoughtTags {
		if rest, ok := strings.CutPrefix(start, tag[0]); ok {
			x.tag, x.tagged = tag, x.thinking.Len()
			return rest
		}
		if strings.HasPrefix(tag[0], start) && len(s) < maxIndent {
			x.held = s
			return ""
		}
	}
	x.answering = true
	return s
}

// Thinking adds to the reply's reasoning.
func (x *Exchange) Thinking(s string) {
	if s != "" && !x.tooLong {
		x.Output(len(s))
		x.write(&x.thinking, llm.EventThinking, s)
		x.limit(&x.thought, len(s), max(x.MaxOutput, minThinking))
	}
}

func (x *Exchange) write(to *strings.Builder, kind llm.EventKind, s string) {
	if s != "" {
		to.WriteString(s)
		x.emit(kind, s)
	}
}

// HadThinkTags reports whether reasoning was taken out of the text.
func (x *Exchange) HadThinkTags() bool { return x.closed }

// finishProse settles what only the end of the reply can tell.
func (x *Exchange) finishProse() (text, thinking string) {
	if x.tag[0] == "" {
		x.write(&x.text, llm.EventText, x.held)
	} else {
		x.write(&x.thinking, llm.EventThinking, x.held)
	}
	text, thinking = x.text.String(), x.thinking.String()
	switch {
	case x.tag[0] != "" && !x.Truncated && len(x.Calls) == 0: // never closed, so it was no thought
		return x.tag[0] + thinking[x.tagged:], thinking[:x.tagged]
	case thinking == "":
		if thought, answer, ok := unopened(text); ok {
			x.emit(llm.EventDiscard, "")
			return answer, thought
		}
	}
	return text, thinking
}

// unopened splits a reply whose opening tag was in the prompt, where some chat templates put it.
// A tag in code, in JSON or in mid-sentence is only being talked about.
func unopened(text string) (thought, answer string, ok bool) {
	thought, answer, ok = strings.Cut(text, "</think>")
	ok = ok && strings.IndexAny(answer, "\n{[") == 0 && strings.TrimSpace(answer) != "" &&
		!strings.Contains(thought, "<think>") && strings.Count(thought, "`")%2 == 0 && !json.Valid([]byte(text))
	return thought, strings.TrimLeftFunc(answer, unicode.IsSpace), ok
}
