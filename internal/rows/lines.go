package rows

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
)

// lines reads lines that end in LF, CRLF or CR, and can look ahead.
type lines struct {
	in      *bufio.Reader
	ahead   []string
	err     error // what follows ahead
	number  int   // of the last line that next returned
	afterCR bool
}

func newLines(in *bufio.Reader) *lines { return &lines{in: in} }

func (l *lines) next() (string, error) {
	if len(l.ahead) == 0 {
		l.readAhead(1)
	}
	if len(l.ahead) == 0 {
		return "", l.err
	}
	line := l.ahead[0]
	l.ahead = l.ahead[1:]
	l.number++
	return line, nil
}

// unread puts back the last lines that next returned.
func (l *lines) unread(taken []string) {
	l.ahead = append(slices.Clip(taken), l.ahead...)
	l.number -= len(taken)
}

// sample returns a reader of up to n coming lines, which l will still give.
func (l *lines) sample(n int) *lines {
	l.readAhead(n)
	return &lines{ahead: l.ahead, err: io.EOF, number: l.number}
}

func (l *lines) readAhead(n int) {
	size := 0
	for _, line := range l.ahead {
		size += len(line)
	}
	for l.err == nil && len(l.ahead) < n && size < maxAhead {
		var line []byte
		if line, l.err = l.read(); l.err == nil || errors.Is(l.err, io.EOF) && len(line) > 0 {
			// Joined files have a byte-order mark in the middle, and DOS ends a file with Ctrl-Z.
			l.ahead = append(l.ahead, strings.Trim(string(line), "\ufeff\x1a"))
			size += len(line)
		}
	}
}

func (l *lines) read() (line []byte, err error) {
	for {
		if _, err := l.in.Peek(1); err != nil {
			return line, err
		}
		chunk, _ := l.in.Peek(l.in.Buffered())
		end := bytes.IndexAny(chunk, "\r\n")
		restOfCRLF := l.afterCR && chunk[0] == '\n'
		l.afterCR = end >= 0 && chunk[end] == '\r'
		used := end + 1
		if end < 0 {
			end, used = len(chunk), len(chunk)
		}
		line = append(line, chunk[:end]...)
		_, _ = l.in.Discard(used) // it is in the buffer
		if len(line) > maxRow {
			return nil, tooLong(l.number + len(l.ahead) + 1)
		}
		if used > end && !restOfCRLF {
			return line, nil
		}
	}
}
