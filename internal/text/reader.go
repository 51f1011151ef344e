package text

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// window is how many bytes decide the encoding of a stream.
const window = 64 << 10

// NewReader is [Encoding.Decode] for a stream. ASCII passes as soon as it arrives. The encoding is
// decided where the stream stops being ASCII, so a later Read may fail as NewReader can.
func (e Encoding) NewReader(r io.Reader) (*Reader, error) {
	t := &Reader{in: bufio.NewReaderSize(r, window), named: e, line: 1}
	head, err := t.in.Peek(2) // a mark, or one unit of UTF-16
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(head) == "\xef\xbb" {
		head, _ = t.in.Peek(3)
	}
	if enc, ok := byMark(head); ok {
		t.use(enc)
	} else if e.exact && e.charset != "" {
		head, _ = t.in.Peek(t.in.Buffered())
		enc, _ = e.choose(head, 1) // an exact encoding is always chosen
		t.use(enc)
	}
	if err := t.fill(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return t, nil
}

// Reader gives the text of a stream as UTF-8.
type Reader struct {
	in      *bufio.Reader
	named   Encoding
	enc     Encoding
	decided bool // in gives UTF-8, or else the text is damaged
	line    int
	ready   []byte // checked text, still in the buffer of in
}

// Encoding returns the encoding of what has been read so far.
func (t *Reader) Encoding() Encoding { return t.enc }

func (t *Reader) Read(p []byte) (int, error) {
	if len(t.ready) == 0 {
		if err := t.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, t.ready)
	t.ready = t.ready[n:]
	return n, nil
}

func (t *Reader) use(enc Encoding) {
	t.enc, t.decided = enc, true
	_, _ = t.in.Discard(len(enc.bom)) // it was just seen in the buffer
	if !enc.charset.isUTF8() {
		t.in = bufio.NewReader(transform.NewReader(t.in, enc.charset.codec().NewDecoder()))
	}
}

// fill makes some text ready, waiting for no more input than it must.
func (t *Reader) fill() error {
	b, err := t.arrived()
	if err != nil {
		return err
	}
	n := validPrefix(b)
	binary := bytes.IndexByte(b, 0) >= 0
	broken := n < len(b) && (n == 0 || utf8.FullRune(b[n:]))
	escaped := t.named.charset == "iso-2022-jp" && bytes.IndexByte(b, 0x1b) >= 0 // it has only ASCII bytes
	if !t.decided && (broken || binary || escaped) {
		return t.decide()
	}
	if i := bytes.IndexRune(b[:n], utf8.RuneError); i >= 0 && !t.enc.charset.isUTF8() {
		n = i // the decoder's sign for what it can't read
	}
	switch {
	case binary, n == 0 && t.enc == t.named && bytes.ContainsFunc(b, isBinary):
		return ErrBinary
	case n == 0:
		return t.named.damaged(t.enc, t.line)
	}
	t.ready = b[:n]
	t.line += bytes.Count(t.ready, []byte("\n"))
	t.decided = t.decided || utf8.RuneCount(t.ready) < n
	_, err = t.in.Discard(n)
	return err
}

// arrived returns what is buffered: a whole character at least, unless the input ends first.
func (t *Reader) arrived() ([]byte, error) {
	for want := 1; ; want++ {
		b, err := t.in.Peek(want)
		if err != nil && (len(b) == 0 || !errors.Is(err, io.EOF)) {
			return nil, err
		}
		if err != nil || utf8.FullRune(b) {
			return t.in.Peek(t.in.Buffered())
		}
	}
}

func (t *Reader) decide() error {
	b, err := t.in.Peek(window)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	enc, err := t.named.choose(b, t.line)
	if err != nil && len(b) == window { // the window may end within a character
		cut := 1
		if bytes.IndexByte(b, 0) >= 0 {
			cut = 2
		}
		enc, err = t.named.choose(b[:window-cut], t.line)
	}
	if err != nil {
		return err
	}
	t.use(enc)
	return t.fill()
}
