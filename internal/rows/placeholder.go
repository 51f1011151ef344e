package rows

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/usho/usho/internal/text"
)

// maxPath bounds the name of a placeholder that has a path, in bytes.
const maxPath = 512

var (
	// pathStep is .key, [0], [-1], ['key'] or ["key"].
	pathStep = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\[(-?\d+)\]|\['([^']+)'\]|\["([^"]+)"\])`)
	// formatSpec is how Python's format strings cut or pad a value.
	formatSpec = regexp.MustCompile(`^(?:\[-?\d*:-?\d*\]|:[<>^.,][\d.,]*[a-z%]?)$`)
)

// parse splits a task into plain text and placeholders for these columns.
func parse(task string, columns []string) ([]part, error) {
	var parts []part
	var plain strings.Builder
	for {
		end := strings.IndexByte(task, '}')
		if end < 0 {
			return append(parts, part{text: plain.String() + task, column: -1}), nil
		}
		start := strings.LastIndexByte(task[:end], '{')
		before, name, after := task[:max(0, start)], task[start+1:end], task[end+1:]
		switch p := resolve(name, columns); {
		case start < 0 || !p.isPlaceholder() && !meantAsPlaceholder(name, columns):
			plain.WriteString(task[:end+1])
		case strings.HasSuffix(before, "{") && strings.HasPrefix(after, "}"):
			plain.WriteString(before + name)
		case p.isPlaceholder():
			parts = append(parts, part{text: plain.String() + before, column: -1}, p)
			plain.Reset()
		case strings.HasSuffix(before, "$"): // a shell variable
			plain.WriteString(task[:end+1])
		default:
			return nil, noColumn(name, columns)
		}
		task = after
	}
}

// namesColumns reports whether a task has placeholders, and all of them are among these columns.
func namesColumns(task string, columns []string) bool {
	parts, _ := parse(task, columns) // a mistake leaves none
	return slices.ContainsFunc(parts, part.isPlaceholder)
}

// resolve finds the column that a name is, or else the longest one that a path follows.
func resolve(name string, columns []string) part {
	if column := FindColumn(name, columns); column >= 0 || len(name) > maxPath {
		return part{text: name, column: column}
	}
	for rest := name; strings.ContainsAny(rest, ".["); {
		rest = rest[:strings.LastIndexAny(rest, ".[")]
		if column, path := FindColumn(rest, columns), parsePath(name[len(rest):]); column >= 0 && path != nil {
			return part{name, column, path}
		}
	}
	return part{column: -1}
}

// FindColumn finds a name as it is, or else without regard to case and surrounding spaces.
func FindColumn(name string, columns []string) int {
	if name == "" {
		return -1
	}
	if i := slices.Index(columns, name); i >= 0 {
		return i
	}
	name = strings.TrimSpace(name)
	return slices.IndexFunc(columns, func(c string) bool { return c != "" && strings.EqualFold(c, name) })
}

// parsePath returns the keys and indexes in s, or nil if it is not a path.
func parsePath(s string) (path []string) {
	for s = strings.TrimSpace(s); s != ""; {
		step := pathStep.FindStringSubmatch(s)
		if step == nil {
			return nil
		}
		path, s = append(path, strings.Join(step[1:], "")), s[len(step[0]):]
	}
	return path
}

// follow returns the part of a value that a path leads to, and whether there is one.
func follow(value string, path []string) (string, bool) {
	if path == nil {
		return value, true
	}
	at := gjson.Parse(value)
	for _, key := range path {
		if at = member(at, key); !at.Exists() {
			return "", false
		}
	}
	if at.Type == gjson.String || at.Type == gjson.Null {
		return at.Str, true
	}
	return at.Raw, true
}

func member(of gjson.Result, key string) (found gjson.Result) {
	if i, err := strconv.Atoi(key); err == nil && of.IsArray() {
		if i < 0 {
			i += int(of.Get("#").Int())
		}
		return of.Get(strconv.Itoa(i))
	}
	if of.IsObject() {
		of.ForEach(func(name, value gjson.Result) bool {
			if strings.EqualFold(name.Str, key) {
				found = value
			}
			return name.Str != key
		})
	}
	return found
}

// meantAsPlaceholder tells a placeholder that is misspelt, or written for another template
// language, from the braces of JSON, code or a regular expression.
func meantAsPlaceholder(name string, columns []string) bool {
	if isWord(name) {
		return true
	}
	if name = strings.TrimLeft(strings.TrimSpace(name), "$."); len(name) > maxPath || name == "" {
		return false
	}
	rest := strings.TrimLeftFunc(name, isWordRune)
	word := name[:len(name)-len(rest)]
	if isWord(word) && (parsePath(rest) != nil || formatSpec.MatchString(rest)) {
		return true
	}
	if strings.ContainsAny(name, "\":,;=\n") {
		return false
	}
	sameStart := func(column string) bool {
		return strings.EqualFold(word, column[:len(column)-len(strings.TrimLeftFunc(column, isWordRune))])
	}
	return word != "" && (slices.ContainsFunc(columns, sameStart) || text.Nearest(name, columns) != "")
}

func isWordRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_'
}

func isWord(s string) bool {
	for i, c := range s {
		inner := isWordRune(c) || strings.ContainsRune(" -.", c)
		if !unicode.IsLetter(c) && c != '_' && (i == 0 || !inner) {
			return false
		}
	}
	return s != ""
}

func noColumn(name string, columns []string) error {
	hint := "the columns are " + text.Printable(text.Shorten(strings.Join(columns, ", "), 300))
	if near := text.Nearest(name, columns); near != "" {
		hint = "did you mean {" + text.Printable(near) + "}?"
	} else if isLines(columns) {
		hint = "plain lines have only {line}, and a table must be named .csv or .tsv"
	}
	return missing(name, "which is not a column; "+hint)
}

// MissingError says that nothing fills a placeholder.
type MissingError struct{ Name, why string }

func missing(name, why string) error { return MissingError{text.Shorten(name, 80), why} }

func (e MissingError) Error() string {
	return fmt.Sprintf("the task has {%s}, %s (for plain braces, write {{%[1]s}})", e.Name, e.why)
}
