package wire

import (
	"errors"

	"github.com/usho/usho/pkg/llm"
)

const (
	// maxReply bounds a reply's text, reasoning and arguments together, in bytes.
	maxReply = 16 << 20

	// Not every server heeds max_output. Tokens can't be counted here, so a reply is cut only
	// once it has more bytes, or more pieces, than so many tokens could have.
	mostBytesPerToken  = 12
	mostPiecesPerToken = 5 // a proxy may send a character at a time
	spareBytes         = 1 << 10
	// minThinking is the least that reasoning is allowed, since some servers count it apart from max_output.
	minThinking = 8192
)

var errTooLong = errors.New("the reply passed max_output")

// tally measures a part of a reply.
type tally struct{ bytes, pieces int }

// Output counts n more bytes of the reply. Text, Thinking and Arguments count their own.
func (x *Exchange) Output(n int) {
	if n == 0 {
		return
	}
	x.heard(true)
	if x.size += n; x.size > maxReply {
		x.Fail(llm.FaultRequest, "the reply is larger than %d MiB; set max_output", maxReply>>20)
	}
}

// Arguments counts a piece of a call, and reports it so that a budget can count it too.
func (x *Exchange) Arguments(s string) {
	if s != "" {
		x.Output(len(s))
		x.emit(llm.EventCall, s)
		x.limit(&x.written, len(s), x.MaxOutput)
	}
}

func (x *Exchange) limit(t *tally, bytes, tokens int) {
	t.bytes, t.pieces = t.bytes+bytes, t.pieces+1
	if x.MaxOutput > 0 && ((t.bytes-spareBytes)/mostBytesPerToken > tokens || t.pieces/mostPiecesPerToken > tokens) {
		x.cut()
	}
}

func (x *Exchange) cut() {
	x.tooLong = true
	x.abort(errTooLong)
}
