package term

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const maxLine = 16 << 20

// Keyboard reads a stream that can't be told to stop reading. A read that its caller gave up
// on is kept for the next, so nothing typed is lost. One caller uses it at a time.
type Keyboard struct {
	in      io.Reader
	reading chan chunk // nil unless a read is going on
	typed   []byte
}

type chunk struct {
	data []byte
	err  error
}

// NewKeyboard reads from in only while somebody waits for input.
func NewKeyboard(in io.Reader) *Keyboard { return &Keyboard{in: in} }

// fill adds one read to what was typed.
func (k *Keyboard) fill(ctx context.Context) error {
	if k.reading == nil {
		reading := make(chan chunk, 1)
		k.reading = reading
		go func() {
			data := make([]byte, 4096)
			n, err := k.in.Read(data)
			reading <- chunk{data[:n], err}
		}()
	}
	select {
	case c := <-k.reading:
		k.reading, k.typed = nil, append(k.typed, c.data...)
		if len(c.data) > 0 {
			return nil
		}
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Line returns the next line without its end, or io.EOF.
func (k *Keyboard) Line(ctx context.Context) (string, error) {
	for searched := 0; bytes.IndexByte(k.typed[searched:], '\n') < 0; {
		if searched = len(k.typed); searched > maxLine {
			return "", fmt.Errorf("a line is longer than %d MiB", maxLine>>20)
		}
		if err := k.fill(ctx); errors.Is(err, io.EOF) && len(k.typed) > 0 {
			break
		} else if err != nil {
			return "", err
		}
	}
	line, rest, _ := bytes.Cut(k.typed, []byte("\n"))
	k.typed = rest
	return strings.TrimSuffix(string(line), "\r"), nil
}

// Discard drops what was typed ahead, so that it can't answer a question that was not yet seen.
func (k *Keyboard) Discard(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	for k.fill(ctx) == nil {
		k.typed = nil
	}
	k.typed = nil
}
