package rows

import (
	"bytes"

	"golang.org/x/text/transform"
)

// nonFinite are the numbers that Python writes although JSON has none, and what stands for them.
var nonFinite = [][2][]byte{
	{[]byte("NaN"), []byte("null")},
	{[]byte("Infinity"), []byte(`"Infinity"`)},
	{[]byte("-Infinity"), []byte(`"-Infinity"`)},
}

// strictJSON is a transformer that replaces them wherever they are outside a string.
type strictJSON struct{ inString, escaped bool }

func (s *strictJSON) Reset() { *s = strictJSON{} }

func (s *strictJSON) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		c, rest := src[read], src[read:]
		from, to := rest[:1], rest[:1]
		if !s.inString && (c == 'N' || c == 'I' || c == '-') {
			for _, word := range nonFinite {
				if bytes.HasPrefix(rest, word[0]) {
					from, to = word[0], word[1]
				} else if !atEOF && bytes.HasPrefix(word[0], rest) {
					return written, read, transform.ErrShortSrc
				}
			}
		}
		if len(to) > len(dst)-written {
			return written, read, transform.ErrShortDst
		}
		written, read = written+copy(dst[written:], to), read+len(from)
		if c == '"' && !s.escaped {
			s.inString = !s.inString
		}
		s.escaped = s.inString && c == '\\' && !s.escaped
	}
	return written, read, nil
}
