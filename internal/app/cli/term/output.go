// Package term writes to and reads from a terminal, or whatever stands in its place.
// It never asks the terminal a question, so it costs no time at start-up.
package term

import (
	"io"
	"os"

	xterm "golang.org/x/term"
)

// Output is a stream and what it can show. With only a Writer, it is a pipe.
type Output struct {
	io.Writer
	// Terminal says that a person reads it, and that its cursor can be moved.
	Terminal bool
	Colour   bool
}

// NewOutput finds out what f can show, heeding NO_COLOR and TERM=dumb.
func NewOutput(f *os.File) *Output {
	terminal := IsTerminal(f) && os.Getenv("TERM") != "dumb" && enableEscapes(f)
	return &Output{Writer: f, Terminal: terminal, Colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// IsTerminal reports whether f is a terminal of any kind.
func IsTerminal(f *os.File) bool { return xterm.IsTerminal(int(f.Fd())) }

// Size is the window's as it is now, or 80 by 24.
func (o *Output) Size() (columns, lines int) {
	if f, ok := o.Writer.(*os.File); ok {
		if columns, lines, err := xterm.GetSize(int(f.Fd())); err == nil && columns > 0 && lines > 0 {
			return columns, lines
		}
	}
	return 80, 24
}

// Style is a way to show text. Each ends only itself, so that styles nest.
type Style struct{ on, off string }

// The styles. The zero Style is plain text.
var (
	Bold      = Style{"1", "22"}
	Dim       = Style{"2", "22"}
	Italic    = Style{"3", "23"}
	Underline = Style{"4", "24"}
	Red       = Style{"31", "39"}
	Green     = Style{"32", "39"}
	Yellow    = Style{"33", "39"}
	Cyan      = Style{"36", "39"}
)

// Paint styles text that is already printable.
func (o *Output) Paint(style Style, s string) string {
	if !o.Colour || s == "" || style == (Style{}) {
		return s
	}
	return "\x1b[" + style.on + "m" + s + "\x1b[" + style.off + "m"
}
