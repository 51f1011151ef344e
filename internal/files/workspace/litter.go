package workspace

import "strings"

// litter is how the names start, in lower case, of what programs leave among a person's files:
// locks, metadata, and the folders of deleted files and old versions.
var litter = []string{"~$", ".~lock.", "._", ".ds_store", "__macosx", "thumbs.db", "desktop.ini", ".trash", "$recycle.bin", ".stversions"}

// IsLitter reports whether a path or a glob names such a file, or leads through such a folder.
func IsLitter(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		for _, start := range litter {
			if len(name) >= len(start) && strings.EqualFold(name[:len(start)], start) {
				return true
			}
		}
	}
	return false
}
