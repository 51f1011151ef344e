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

// NewReader is [Decode] for a stream. UTF-8 passes as soon as it arrives. The encoding is
// decided where the stream stops being ASCII, so a later Read may fail as NewReader can.
func NewReader(r io.Reader) (io.Reader, error) {
	t := &reader{in: bufio.NewReaderSize(r, window), line: 1}
	head, err := t.in.Peek(2) // a mark, or one unit of UTF-16
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(head) == "\xef\xbb" {
		head, _ = t.in.Peek(3)
	}
	if enc, ok := byMark(head); ok {
		t.use(enc)
	}
	if err := t.fill(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return t, nil
}

type reader struct {
	in      *bufio.Reader
	enc     Encoding
	decided bool // in gives UTF-8, or else the text is damaged
	line    int
	ready   []byte // checked text, still in the buffer of in
}

func (t *reader) Read(p []byte) (int, error) {
	if len(t.ready) == 0 {
		if err := t.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, t.ready)
	t.ready = t.ready[n:]
	return n, nil
}

func (t *reader) use(enc Encoding) {
	t.enc, t.decided = enc, true
	_, _ = t.in.Discard(len(enc.bom)) // it was just seen in the buffer
	if enc.charset != utf8Charset {
		t.in = bufio.NewReader(transform.NewReader(t.in, enc.charset.codec().NewDecoder()))
	}
}

// fill makes some text ready, waiting for no more input than it must.
func (t *reader) fill() error {
	b, err := t.arrived()
	if err != nil {
		return err
	}
	n := validPrefix(b)
	binary := bytes.IndexByte(b, 0) >= 0
	if broken := n < len(b) && (n == 0 || utf8.FullRune(b[n:])); !t.decided && (broken || binary) {
		return t.decide()
	}
	if i := bytes.IndexRune(b[:n], utf8.RuneError); i >= 0 && t.enc.charset != utf8Charset {
		n = i // the decoder's sign for what it can't read
	}
	switch {
	case binary:
		return ErrBinary
	case n == 0:
		return damaged(t.enc, t.line)
	}
	t.ready = b[:n]
	t.line += bytes.Count(t.ready, []byte("\n"))
	t.decided = t.decided || utf8.RuneCount(t.ready) < n
	_, err = t.in.Discard(n)
	return err
}

// arrived returns what is buffered: a whole character at least, unless the input ends first.
func (t *reader) arrived() ([]byte, error) {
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

func (t *reader) decide() error {
	b, err := t.in.Peek(window)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	enc, err := detect(b, t.line)
	if err != nil && len(b) == window { // the window may end within a character
		cut := 1
		if bytes.IndexByte(b, 0) >= 0 {
			cut = 2
		}
		enc, err = detect(b[:window-cut], t.line)
	}
	if err != nil {
		return err
	}
	t.use(enc)
	return t.fill()
}
