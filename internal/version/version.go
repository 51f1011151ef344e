// Package version says which build of usho this is.
package version

import "runtime/debug"

const module = "github.com/usho/usho"

// tag is set by the Makefile, with the linker's -X flag.
var tag string

// String returns the release's tag, else the module's version as Go recorded it, else "devel".
func String() string {
	if tag != "" {
		return tag
	}
	info, _ := debug.ReadBuildInfo()
	return recorded(info)
}

// recorded finds usho's version, whether it is the program or a library in one.
func recorded(info *debug.BuildInfo) string {
	if info != nil {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
