package coordinator

import (
	"slices"
	"testing"
)

func TestGeneratedEnumsAreCounted(t *testing.T) {
	fields := countable([]byte(`{"$defs":{"Label":{"enum":["a","b"]},"Loop":{"$ref":"#/$defs/Loop"}},"properties":{
		"label":{"$ref":"#/$defs/Label"}, "optional":{"anyOf":[{"$ref":"#/$defs/Label"},{"type":"null"}]},
		"note":{"anyOf":[{"type":"string"},{"type":"null"}]}, "loop":{"$ref":"#/$defs/Loop"}}}`))
	if slices.Sort(fields); !slices.Equal(fields, []string{"label", "optional"}) {
		t.Errorf("got %v", fields)
	}
}
