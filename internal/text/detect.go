package text

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// detect finds the encoding of b, which has no byte-order mark and starts on the given line.
// It knows two legacy encodings, and is to learn no more: short texts fool any detector.
func detect(b []byte, line int) (Encoding, error) {
	if bytes.IndexByte(b, 0) >= 0 {
		return bareUTF16(b)
	}
	if utf8.Valid(b) {
		return Encoding{}, nil
	}
	if bytes.ContainsFunc(b, isBinary) {
		return Encoding{}, ErrBinary
	}
	line += bytes.Count(b[:validPrefix(b)], []byte("\n"))
	switch japanese, western := isJapanese(b), isWestern(b); {
	case japanese && western:
		return Encoding{}, fmt.Errorf("line %d is not UTF-8, and could be Shift_JIS or Windows-1252: name its encoding with --encoding, or save it as UTF-8", line)
	case japanese:
		return Encoding{charset: shiftJIS, assumed: true}, nil
	case western:
		return Encoding{charset: windows1252, assumed: true}, nil
	}
	return Encoding{}, fmt.Errorf("line %d is not UTF-8, and does not look like Windows-1252 or Shift_JIS: name its encoding with --encoding, or save it as UTF-8", line)
}

func byMark(b []byte) (Encoding, bool) {
	for _, enc := range []Encoding{{charset: utf8Charset, bom: "\xef\xbb\xbf"}, {charset: utf16LE, bom: "\xff\xfe"}, {charset: utf16BE, bom: "\xfe\xff"}} {
		if bytes.HasPrefix(b, []byte(enc.bom)) {
			return enc, true
		}
	}
	return Encoding{}, false
}

// validPrefix is the length of the UTF-8 that b starts with.
func validPrefix(b []byte) int {
	if utf8.Valid(b) {
		return len(b)
	}
	for n := 0; ; {
		r, size := utf8.DecodeRune(b[n:])
		if r == utf8.RuneError && size <= 1 {
			return n
		}
		n += size
	}
}

func isBinary(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\v\f\r\x1a\x1b", r) }

func isLatin(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// bareUTF16 tells UTF-16 without a mark from binary data. Its zero bytes belong to ASCII
// characters, and line ends at least are among those in any language.
func bareUTF16(b []byte) (Encoding, error) {
	best, most := Encoding{}, 0
	for _, c := range []charset{utf16LE, utf16BE} {
		s, sound := c.decode(b)
		if !sound || strings.ContainsFunc(s, func(r rune) bool { return isBinary(r) || r == 0xffff || unicode.Is(unicode.Co, r) }) {
			continue
		}
		ascii := 0
		for _, r := range s {
			if r < utf8.RuneSelf {
				ascii++
			}
		}
		if ascii > most && (2*ascii > utf8.RuneCountInString(s) || strings.Contains(s, "\n")) {
			best, most = Encoding{charset: c}, ascii
		}
	}
	if most == 0 {
		return best, ErrBinary
	}
	return best, nil
}

// isJapanese reports whether b is Shift_JIS with kana or a common kanji in it. Rare kanji and
// half-width kana prove nothing, since that is what Chinese and Korean bytes read as, and nor
// does a kanji within a Latin word, which is what "don’t" reads as.
func isJapanese(b []byte) bool {
	if s, sound := shiftJIS.decode(b); !sound || strings.ContainsRune(s, 0x80) {
		return false
	}
	afterLatin := false
	for i := 0; i < len(b); i++ {
		lead := b[i]
		if lead < 0x80 || 0xa0 <= lead && lead < 0xe0 {
			afterLatin = isLatin(rune(lead))
			continue
		}
		i++
		inWord := afterLatin || i+1 < len(b) && isLatin(rune(b[i+1]))
		if lead <= 0x83 || lead <= 0x98 && !inWord {
			return true
		}
		afterLatin = false
	}
	return false
}

// isWestern reports whether b reads as Windows-1252: accents and signs scattered among ASCII.
func isWestern(b []byte) bool {
	const (
		joiners = "’‘“”„–—…·´°ºª×«»\u00a0\u00ad" // may stand between two letters
		signs   = "€£¥¢§©®™•¡¿±÷µ¹²³¼½¾‰"
	)
	if bytes.ContainsFunc(b, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }) {
		return false // UTF-8 with something else mixed in
	}
	s, _ := windows1252.decode(b)
	runes := []rune(" " + s + " ")
	run := 0
	for i, r := range runes {
		if r < utf8.RuneSelf {
			run = 0
			continue
		}
		run++
		before, after := runes[i-1], runes[i+1]
		switch {
		case run > 3:
			return false
		case strings.ContainsRune(joiners, r):
		case strings.ContainsRune(signs, r):
			if unicode.IsLetter(before) && unicode.IsLetter(after) {
				return false
			}
		case !unicode.Is(unicode.Latin, r) || r == 'ƒ':
			return false
		case run > 1 && unicode.IsLetter(before) && !unicode.IsLetter(runes[i-2]) && !unicode.IsLetter(after):
			return false // a word of two accents is a character of a double-byte encoding
		}
	}
	return true
}
