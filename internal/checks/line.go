package checks

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/usho/usho/internal/rows"
	"github.com/usho/usho/internal/tools/code"
)

// placeholder also finds ${NAME}, which is the shell's own and is left alone.
var placeholder = regexp.MustCompile(`\$?\{([^{}]+)\}`)

// fill returns a line with a row's values in place of its {column} placeholders, to run and to show.
// The line that runs only refers to variables, so the shell never reads a value as code.
func fill(line string, row rows.Row) (run code.Shell, shown string) {
	var script, text strings.Builder
	done, quotes := 0, quotesOf(line)
	for _, m := range placeholder.FindAllStringSubmatchIndex(line, -1) {
		column := slices.Index(row.Columns, line[m[2]:m[3]])
		if column < 0 || line[m[0]] == '$' {
			continue
		}
		name, value := fmt.Sprint("USHO_COLUMN_", column+1), ""
		if column < len(row.Values) { // later rows may have added columns
			value = strings.ReplaceAll(row.Values[column], "\x00", "")
		}
		if run.Env == nil {
			run.Env = map[string]string{}
		}
		run.Env[name] = value
		quote := quotes(m[0])
		if quoted, err := syntax.Quote(value, syntax.LangPOSIX); err == nil && quote == "" {
			value = quoted
		}
		script.WriteString(line[done:m[0]] + reference(name, quote))
		text.WriteString(line[done:m[0]] + value)
		done = m[1]
	}
	run.Line = script.String() + line[done:]
	return run, text.String() + line[done:]
}

// reference expands a variable to one word, from within some quotes.
func reference(name, quote string) string {
	if runtime.GOOS == "windows" {
		if quote == `"` {
			return "%" + name + "%"
		}
		return `"%` + name + `%"`
	}
	return quote + `"${` + name + `}"` + quote
}

// quotesOf returns a function that tells which quote is open at an offset of a line, if any.
func quotesOf(line string) func(offset int) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	return func(offset int) (quote string) {
		if err != nil { // the shell will say what is wrong
			return ""
		}
		syntax.Walk(file, func(node syntax.Node) bool {
			if node == nil || offset < int(node.Pos().Offset()) || offset >= int(node.End().Offset()) {
				return false
			}
			switch node.(type) {
			case *syntax.SglQuoted:
				quote = "'"
			case *syntax.DblQuoted:
				quote = `"`
			case *syntax.CmdSubst:
				quote = ""
			}
			return true
		})
		return quote
	}
}

// Sample returns a line with a quoted stand-in for each value, as an allow rule is to judge it.
func Sample(line string, columns []string) string {
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = "{" + column + "}"
	}
	_, shown := fill(line, rows.Row{Columns: columns, Values: values})
	return shown
}
