//go:build !windows

package term

import "os"

func enableEscapes(*os.File) bool { return true }
