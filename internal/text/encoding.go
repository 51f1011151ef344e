// Package text is the one place where bytes become text, and where text is made fit to show.
package text

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// ErrBinary says that bytes are not text at all.
var ErrBinary = errors.New("binary data, not text")

// Encoding is how a text is stored. The zero value names none: it decodes UTF-8 and UTF-16,
// assumes Shift_JIS or Windows-1252 where the bytes look like them, and encodes UTF-8.
type Encoding struct {
	charset charset
	bom     string
	assumed bool // a legacy encoding that nobody named
	exact   bool // it holds even for bytes that are valid UTF-8
	doubted bool // and they were
}

// charset is an encoding's name in the WHATWG Encoding Standard.
type charset string

const (
	utf8Charset charset = "utf-8"
	utf16LE     charset = "utf-16le"
	utf16BE     charset = "utf-16be"
	shiftJIS    charset = "shift_jis"
	windows1252 charset = "windows-1252"
)

// aliases are names from Windows and Python that the standard lacks.
var aliases = map[string]string{
	"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5", "cp874": "windows-874",
	"latin-1": "latin1", "latin-2": "latin2", "utf-8-sig": "utf-8",
}

// LookupEncoding finds an encoding by any of its usual names. The empty name gives the zero value.
func LookupEncoding(name string) (Encoding, error) {
	if name == "" {
		return Encoding{}, nil
	}
	codec, err := htmlindex.Get(cmp.Or(aliases[strings.ToLower(name)], name))
	if err != nil || codec == encoding.Replacement {
		return Encoding{}, fmt.Errorf("%q is not a known encoding; name one such as utf-8, windows-1250, iso-8859-15, gbk, big5, shift_jis or euc-kr", Shorten(name, 40))
	}
	name, err = htmlindex.Name(codec)
	return Encoding{charset: charset(name)}, err
}

// Exact returns an encoding that also holds for bytes that happen to be valid UTF-8. That suits
// one file that a user named, where a folder usually has UTF-8 files among the others.
func (e Encoding) Exact() Encoding {
	e.exact = true
	return e
}

// String names the encoding, in a form that [LookupEncoding] takes.
func (e Encoding) String() string {
	return strings.NewReplacer("WINDOWS", "Windows", "SHIFT", "Shift", "BIG", "Big").Replace(strings.ToUpper(string(cmp.Or(e.charset, utf8Charset))))
}

// MarshalText gives the name of an encoding from [LookupEncoding].
func (e Encoding) MarshalText() ([]byte, error) { return []byte(e.charset), nil }

// UnmarshalText is [LookupEncoding].
func (e *Encoding) UnmarshalText(name []byte) (err error) {
	*e, err = LookupEncoding(string(name))
	return err
}

// Warning is what to tell the user about a file whose encoding may be wrong, and otherwise "".
func (e Encoding) Warning(file string) string {
	switch {
	case e.assumed:
		return fmt.Sprintf("%s is not UTF-8, so it was read as %s; if that is wrong, name its encoding with --encoding", file, e)
	case e.doubted:
		return fmt.Sprintf("%s was read as %s, as --encoding says, but looks like UTF-8; if it is, leave --encoding out or save it with a byte-order mark", file, e)
	}
	return ""
}

func (c charset) isUTF8() bool { return c == "" || c == utf8Charset }

func (c charset) isUTF16() bool { return c == utf16LE || c == utf16BE }

func (c charset) codec() encoding.Encoding {
	if c.isUTF8() {
		return encoding.Nop
	}
	codec, _ := htmlindex.Get(string(c)) // every charset is a name from this index
	return codec
}

// Decode is [Encoding.Decode] with no encoding named.
func Decode(b []byte) (string, Encoding, error) { return Encoding{}.Decode(b) }

// Decode returns the text in b, without its byte-order mark and with its line ends as they are,
// and the encoding in which to write it back. That is e, unless b has a byte-order mark or is
// UTF-8 with more than ASCII in it.
func (e Encoding) Decode(b []byte) (string, Encoding, error) {
	enc, err := e.choose(b, 1)
	if err != nil {
		return "", Encoding{}, err
	}
	s, sound := enc.charset.decode(b[len(enc.bom):])
	switch {
	case strings.ContainsRune(s, 0), !sound && enc.bom == "" && strings.ContainsFunc(s, isBinary):
		return "", Encoding{}, ErrBinary
	case !sound:
		return "", Encoding{}, e.damaged(enc, 1+strings.Count(s[:max(0, strings.IndexRune(s, utf8.RuneError))], "\n"))
	}
	return s, enc, nil
}

// choose returns the encoding of b, which starts on the given line.
func (e Encoding) choose(b []byte, line int) (Encoding, error) {
	if enc, ok := byMark(b); ok {
		return enc, nil
	}
	switch {
	case e.charset == "":
		return detect(b, line)
	case e.exact:
		e.doubted = !e.charset.isUTF8() && isUTF8Text(b)
		return e, nil
	case bytes.IndexByte(b, 0) >= 0 && !e.charset.isUTF16():
		return bareUTF16(b)
	case isUTF8Text(b), e.charset.isUTF16() && bytes.IndexByte(b, 0) < 0 && utf8.Valid(b):
		return Encoding{}, nil
	}
	return e, nil
}

// isUTF8Text reports whether b is UTF-8 with more than ASCII in it. Its last character may be cut.
func isUTF8Text(b []byte) bool {
	n := validPrefix(b)
	return !utf8.FullRune(b[n:]) && utf8.RuneCount(b[:n]) < n && bytes.IndexByte(b, 0) < 0
}

// decode converts b, and reports whether all of it made sense.
func (c charset) decode(b []byte) (s string, sound bool) {
	if c.isUTF8() {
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

// damaged is the error for a line that is not in the encoding that was chosen for its file.
func (e Encoding) damaged(chosen Encoding, line int) error {
	if e.charset != "" && chosen.charset == e.charset && chosen.bom == "" {
		return fmt.Errorf("line %d is not %s: check --encoding, or save the text as UTF-8", line, e)
	}
	return fmt.Errorf("line %d is not %s like the rest of the text: save it all as UTF-8", line, chosen)
}

// Encode is the reverse of [Encoding.Decode]. It fails on a character that the encoding lacks.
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
