// Package loose reads JSON as models write it, and keeps what encoding/json loses: the
// order of an object's members and the digits of its numbers.
//
// Unlike the JSON-repair libraries, it never supplies a missing end. Closing {"b": 67
// would turn a reply that was cut short into a valid and wrong one.
package loose

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ErrCut is input that ends inside a value.
var ErrCut = errors.New("it ends too early")

const maxDepth = 64

// Value reads the value that s starts with, and returns it as strict JSON with the rest of s.
// It takes other quotes, bare words, comments, spare commas and Python's literals.
func Value(s string) (value json.RawMessage, rest string, err error) {
	p := parser{rest: s}
	value, err = p.value()
	return value, p.rest, err
}

// Whole is [Value] for text that holds one value and nothing else.
func Whole(s string) (json.RawMessage, bool) {
	value, rest, err := Value(s)
	return value, err == nil && strings.TrimSpace(rest) == ""
}

// Keywords reads "(a=1, b='x')" as an object.
func Keywords(s string) (object json.RawMessage, rest string, err error) {
	p := parser{rest: strings.TrimPrefix(s, "(")}
	object, err = p.object(")")
	return object, p.rest, err
}

type parser struct {
	rest  string
	depth int
}

func (p *parser) value() (json.RawMessage, error) {
	if p.depth++; p.depth > maxDepth {
		return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	switch {
	case p.take("{"):
		return p.object("}")
	case p.take("["):
		return p.array("]")
	case p.take("("):
		return p.array(")")
	}
	text, quoted, err := p.scalar()
	switch {
	case err != nil:
		return nil, err
	case quoted:
		return Quote(text), nil
	case text == "True", text == "False":
		return json.RawMessage(strings.ToLower(text)), nil
	case text == "None":
		return json.RawMessage("null"), nil
	case json.Valid([]byte(text)):
		return json.RawMessage(text), nil
	case !unicode.IsLetter([]rune(text)[0]):
		return nil, fmt.Errorf("%q is not a value", text)
	}
	return Quote(text), nil
}

func (p *parser) object(end string) (json.RawMessage, error) {
	var object Object
	err := p.list(end, func() error {
		key, _, err := p.scalar()
		if err != nil {
			return err
		}
		if !p.take(":") && !p.take("=") {
			return p.unexpected()
		}
		value, err := p.value()
		object = append(object, Member{key, value})
		return err
	})
	if err != nil {
		return nil, err
	}
	return object.JSON(), nil
}

func (p *parser) array(end string) (json.RawMessage, error) {
	var items []json.RawMessage
	err := p.list(end, func() error {
		item, err := p.value()
		items = append(items, item)
		return err
	})
	if err != nil {
		return nil, err
	}
	return Array(items), nil
}

func (p *parser) list(end string, item func() error) error {
	for !p.take(end) {
		if err := item(); err != nil {
			return err
		}
		if p.take(end) {
			break
		}
		if !p.take(",") {
			return p.unexpected()
		}
	}
	return nil
}

// quotes are the ways to open and close a string, the longest first.
var quotes = [...][2]string{{`<|"|>`, `<|"|>`}, {"<escape>", "<escape>"}, {`"""`, `"""`}, {`"`, `"`}, {"'", "'"}, {"“", "”"}}

func (p *parser) scalar() (text string, quoted bool, err error) {
	for _, q := range quotes {
		if p.take(q[0]) {
			text, err = p.quoted(q[1])
			return text, true, err
		}
	}
	rest := strings.TrimLeftFunc(p.rest, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_+-.$", r)
	})
	if len(rest) == len(p.rest) {
		return "", false, p.unexpected()
	}
	text, p.rest = p.rest[:len(p.rest)-len(rest)], rest
	return text, false, nil
}

func (p *parser) quoted(end string) (string, error) {
	var b strings.Builder
	escapes := end[0] != '<' // between special tokens, text stands as it is
	for p.rest != "" {
		if rest, ok := strings.CutPrefix(p.rest, end); ok {
			p.rest = rest
			return b.String(), nil
		}
		text, n := p.rest[:1], 1
		if escapes && text == `\` {
			text, n = unescape(p.rest)
		}
		b.WriteString(text)
		p.rest = p.rest[n:]
	}
	return "", ErrCut
}

// unescape reads the escape that s starts with. One that JSON lacks, such as \d, keeps its backslash.
func unescape(s string) (text string, size int) {
	if strings.HasPrefix(s, `\'`) {
		return "'", 2
	}
	for _, n := range [...]int{2, 6, 12} { // \n, \u00e9, a surrogate pair
		var t string
		if n > len(s) || json.Unmarshal([]byte(`"`+s[:n]+`"`), &t) != nil {
			continue
		}
		if n < 12 || utf8.RuneCountInString(t) == 1 {
			text, size = t, n
		}
		if t != string(utf8.RuneError) {
			break
		}
	}
	if size == 0 {
		return `\`, 1
	}
	return text, size
}

// take skips space and comments, then token if it comes next.
func (p *parser) take(token string) (ok bool) {
	for {
		p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
		switch {
		case strings.HasPrefix(p.rest, "//"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case strings.HasPrefix(p.rest, "/*"):
			_, p.rest, _ = strings.Cut(p.rest, "*/")
		default:
			p.rest, ok = strings.CutPrefix(p.rest, token)
			return ok
		}
	}
}

func (p *parser) unexpected() error {
	if p.rest == "" {
		return ErrCut
	}
	return fmt.Errorf("unexpected %.12q", p.rest)
}
