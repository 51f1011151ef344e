package secret

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/usho/usho/internal/text"
)

const maxFile = 1 << 20

func readFile(path string) (map[string]string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // Python's virtual environments often have this name
		return nil, nil
	case info.Size() > maxFile:
		return nil, errors.New("the file is larger than 1 MiB; keep only NAME=value lines in it")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	source, _, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	return parse(source)
}

// parse reads NAME=value lines. The usual libraries expand $ in a value, which silently changes
// a password, and quote the file in their errors. Here $ is literal, and an error has only a line number.
func parse(source string) (map[string]string, error) {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	values := map[string]string{}
	for rest := strings.TrimSpace(source); rest != ""; {
		name, value, after, err := statement(rest)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(source[:strings.LastIndex(source, rest)], "\n"), err)
		}
		if name != "" {
			values[name] = value
		}
		rest = strings.TrimSpace(after)
	}
	return values, nil
}

// statement reads the assignment or the comment at the start of s.
func statement(s string) (name, value, rest string, err error) {
	line, rest, _ := strings.Cut(s, "\n")
	if line[0] == '#' {
		return "", "", rest, nil
	}
	head := line
	at := strings.IndexAny(line, "=:")
	if at >= 0 {
		head = line[:at]
	}
	words := strings.Fields(head)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	// Other programs share the file, and some of their names have dots and dashes.
	if len(words) != 1 || !isName(strings.NewReplacer(".", "_", "-", "_").Replace(words[0])) || at < 0 && !isName(words[0]) {
		return "", "", "", errors.New("write NAME=value, or start the line with # to make it a comment")
	}
	if at < 0 { // a bare name, which to Docker means "as in the environment"
		return "", "", rest, nil
	}
	name, value = words[0], line[at+1:]
	if trimmed := strings.TrimLeft(value, " \t"); strings.IndexAny(trimmed, `"'`) == 0 {
		value, rest, err = quoted(s[len(line)-len(trimmed):])
		return name, value, rest, err
	}
	value, _, _ = strings.Cut(value, " #")
	value, _, _ = strings.Cut(value, "\t#")
	return name, strings.TrimSpace(value), rest, nil
}

// quoted reads the quoted value at the start of s, which may span lines. Only double quotes have escapes.
func quoted(s string) (value, rest string, err error) {
	var out []byte
	for i := 1; i < len(s); i++ {
		c := s[i]
		if c == s[0] {
			tail, rest, _ := strings.Cut(s[i+1:], "\n")
			if tail = strings.TrimSpace(tail); tail != "" && tail[0] != '#' {
				return "", "", errors.New("text follows the closing quote; put the whole value in one pair of quotes")
			}
			return string(out), rest, nil
		}
		if c == '\\' && s[0] == '"' && i+1 < len(s) {
			if n := strings.IndexByte(`n"\$`, s[i+1]); n >= 0 {
				c = "\n\"\\$"[n]
				i++
			}
		}
		out = append(out, c)
	}
	return "", "", errors.New("the quote is never closed")
}

func isName(s string) bool {
	return s != "" && strings.Trim(s, "_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz") == ""
}
