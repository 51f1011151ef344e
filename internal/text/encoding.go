// Package text is the one place where bytes become text, and where text is made fit to show.
package text

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

// ErrBinary says that bytes are not text at all.
var ErrBinary = errors.New("binary data, not text")

// Encoding is how a text was stored. The zero value is UTF-8 without a byte-order mark.
type Encoding struct {
	charset charset
	bom     string
}

type charset uint8

const (
	utf8Charset charset = iota
	utf16LE
	utf16BE
	shiftJIS
	windows1252
)

// String names the encoding.
func (e Encoding) String() string {
	return [...]string{"UTF-8", "UTF-16LE", "UTF-16BE", "Shift_JIS", "Windows-1252"}[e.charset]
}

func (c charset) codec() encoding.Encoding {
	switch c {
	case utf16LE:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case utf16BE:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case shiftJIS:
		return japanese.ShiftJIS
	case windows1252:
		return charmap.Windows1252
	default:
		return encoding.Nop
	}
}

// Decode returns the text in b, without its byte-order mark and with its line ends as they are.
// It reads UTF-8, UTF-16, Shift_JIS and Windows-1252, and fails where it would have to guess.
func Decode(b []byte) (string, Encoding, error) {
	enc, err := detect(b, 1)
	if err != nil {
		return "", Encoding{}, err
	}
	s, sound := enc.charset.decode(b[len(enc.bom):])
	switch {
	case strings.ContainsRune(s, 0):
		return "", Encoding{}, ErrBinary
	case !sound:
		return "", Encoding{}, damaged(enc, 1+strings.Count(s[:max(0, strings.IndexRune(s, utf8.RuneError))], "\n"))
	}
	return s, enc, nil
}

// decode converts b, and reports whether all of it made sense.
func (c charset) decode(b []byte) (s string, sound bool) {
	if c == utf8Charset {
		return string(b), utf8.Valid(b)
	}
	out, err := c.codec().NewDecoder().Bytes(b)
	if err != nil || !bytes.ContainsRune(out, utf8.RuneError) {
		return string(out), err == nil
	}
	// Decoders put U+FFFD for what they can't read, but UTF-16 may also really hold one.
	back, err := c.codec().NewEncoder().Bytes(out)
	return string(out), err == nil && bytes.Equal(back, b)
}

func damaged(enc Encoding, line int) error {
	return fmt.Errorf("line %d is not %s like the rest of the text: save it all as UTF-8", line, enc)
}

// Encode is the reverse of [Decode]. It fails on a character that the encoding lacks.
func (e Encoding) Encode(s string) ([]byte, error) {
	encoder := e.charset.codec().NewEncoder()
	b, err := encoder.Bytes([]byte(s))
	if err == nil {
		return append([]byte(e.bom), b...), nil
	}
	for _, r := range s {
		if _, err := encoder.String(string(r)); err != nil {
			return nil, fmt.Errorf("%s has no character %q (%U)", e, r, r)
		}
	}
	return nil, err
}
