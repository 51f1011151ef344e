package workspace

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const readFlags = os.O_RDONLY

// lockFor locks a file that stands for the directory, as Windows can't lock a directory.
func lockFor(dir string) *flock.Flock {
	name := fmt.Sprintf("usho-%x.lock", sha256.Sum256([]byte(strings.ToLower(dir))))
	return flock.New(filepath.Join(os.TempDir(), name))
}

func keepOwner(*os.File, os.FileInfo) {}
