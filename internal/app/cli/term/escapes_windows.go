package term

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapes fails on consoles older than Windows 10, which then get plain lines.
func enableEscapes(f *os.File) bool {
	console := windows.Handle(f.Fd())
	var mode uint32
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
