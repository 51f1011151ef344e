package version

import (
	"runtime/debug"
	"testing"
)

func TestRecorded(t *testing.T) {
	for want, info := range map[string]*debug.BuildInfo{
		"devel":  {Main: debug.Module{Path: module, Version: "(devel)"}},
		"v1.2.3": {Main: debug.Module{Path: module, Version: "v1.2.3"}},
		"v0.4.0": {Main: debug.Module{Path: "example.com/app", Version: "v9.0.0"}, Deps: []*debug.Module{{Path: module, Version: "v0.4.0"}}},
	} {
		if got := recorded(info); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
