package code

import (
	"path"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/syntax"
)

// pathsAllowed reports whether the globs cover each file that would change, wherever links lead.
func (b toolbox) pathsAllowed(globs, paths []string) bool {
	for _, given := range paths {
		name, err := b.ws.Resolve(given)
		if err != nil || !slices.ContainsFunc(globs, func(glob string) bool {
			ok, _ := doublestar.Match(path.Clean(glob), name)
			return ok
		}) {
			return false
		}
	}
	return true
}

// commandAllowed reports whether a line is nothing but simple commands that the patterns cover.
func commandAllowed(patterns []string, args commandArgs) bool {
	if runtime.GOOS == "windows" && strings.ContainsAny(args.Command, "'^%!&|<>();\n") {
		return false // cmd reads these otherwise than the parser does
	}
	commands, ok := simpleCommands(args.Command)
	for _, words := range commands {
		ok = ok && slices.ContainsFunc(patterns, func(pattern string) bool { return covers(pattern, words) })
	}
	return ok && len(commands) > 0
}

// covers matches word by word. A last lone * stands for any number of words, none included.
func covers(pattern string, words []string) bool {
	parsed, ok := simpleCommands(pattern)
	if !ok || len(parsed) != 1 {
		return false
	}
	wanted := parsed[0]
	if last := len(wanted) - 1; wanted[last] == "*" {
		wanted, words = wanted[:last], words[:min(last, len(words))]
	}
	return slices.EqualFunc(wanted, words, wordMatches)
}

// wordMatches lets each * stand for any characters.
func wordMatches(pattern, word string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(word, parts[0])
	if len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		ok = ok && found
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

// simpleCommands returns the words of each command in a line. It fails on all that makes a line
// more than its words, and on all that shells and the parser might read differently.
func simpleCommands(line string) (commands [][]string, ok bool) {
	odd := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if len(line) > maxCommand || strings.ContainsFunc(line, odd) || strings.Contains(line, "\\\n") {
		return nil, false
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX), syntax.KeepComments(true)).Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, false
	}
	ok = true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil, *syntax.File, *syntax.BinaryCmd:
		case *syntax.Stmt:
			ok = ok && n.Cmd != nil && !n.Background && !n.Negated
		case *syntax.Redirect:
			ok = ok && harmless(n)
			return false
		case *syntax.CallExpr:
			ok = ok && len(n.Assigns) == 0
			words := make([]string, len(n.Args))
			for i, arg := range n.Args {
				var plain bool
				words[i], plain = literal(arg.Parts, false)
				ok = ok && plain
			}
			commands = append(commands, words)
			return false
		default:
			ok = false
		}
		return ok
	})
	return commands, ok
}

// harmless reports whether a redirection only joins the output streams, or drops one.
func harmless(r *syntax.Redirect) bool {
	if r.N != nil && r.N.Value != "1" && r.N.Value != "2" {
		return false
	}
	target := r.Word.Lit()
	return r.Op == syntax.DplOut && (target == "1" || target == "2") || r.Op == syntax.RdrOut && target == "/dev/null"
}

// literal returns a word without its quotes, unless the shell would expand more than a glob in it.
func literal(parts []syntax.WordPart, quoted bool) (word string, ok bool) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.SglQuoted:
			word += p.Value
		case *syntax.DblQuoted:
			inner, ok := literal(p.Parts, true)
			if !ok {
				return "", false
			}
			word += inner
		case *syntax.Lit:
			// In "^TestX$" the dollar is plain. Without quotes, bash reads $'…' and {a,b}.
			if quoted && strings.ContainsAny(strings.TrimSuffix(p.Value, "$"), `\$`) ||
				!quoted && (strings.ContainsAny(p.Value, `\${`) || strings.HasPrefix(p.Value, "~")) {
				return "", false
			}
			word += p.Value
		default:
			return "", false
		}
	}
	return word, true
}
