package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable makes untrusted text safe for a terminal. Newlines and tabs stay, and CRLF becomes
// a newline. Other controls, bidirectional overrides and invalid bytes are spelled out, as \x1b.
func Printable(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\n' || r == '\t':
			b.WriteRune(r)
		case strings.HasPrefix(s, "\r\n"):
		case size == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case unicode.IsControl(r), 0x2028 <= r && r <= 0x202e, 0x2066 <= r && r <= 0x2069:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// Shorten puts s on one line of at most that many runes, the last an ellipsis if it was cut.
func Shorten(s string, runes int) string {
	if runes <= 0 {
		return ""
	}
	var line []rune
	for word := range strings.FieldsSeq(s) {
		if len(line) > 0 {
			line = append(line, ' ')
		}
		for _, r := range word {
			if line = append(line, r); len(line) > runes {
				return strings.TrimRight(string(line[:runes-1]), " ") + "…"
			}
		}
	}
	return string(line)
}

// Boundary moves an offset into s, and back to the start of a character.
func Boundary(s string, at int) int {
	at = max(0, min(at, len(s)))
	for at > 0 && at < len(s) && !utf8.RuneStart(s[at]) {
		at--
	}
	return at
}
