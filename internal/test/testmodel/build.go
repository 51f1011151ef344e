package testmodel

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Build compiles the usho command into a directory, and returns its path. Call it from TestMain.
func Build(dir string) (string, error) {
	binary := filepath.Join(dir, "usho")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	// Without debug information, linking takes half the time.
	build := exec.Command("go", "build", "-ldflags=-s -w", "-buildvcs=false", "-o", binary, "github.com/usho/usho/cmd/usho")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building usho: %w\n%s", err, out)
	}
	return binary, nil
}
