package agent

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"slices"

	"github.com/usho/usho/pkg/llm"
)

// maxCycle is the longest round of steps that is recognised when it comes again.
const maxCycle = 3

// cycleDetector notices a run that repeats itself.
type cycleDetector struct {
	seed   maphash.Seed
	steps  []uint64 // a digest of each step's calls and results
	warned bool
}

func (c *cycleDetector) add(calls []*progress, results map[string]Entry) {
	if c.steps == nil {
		c.seed = maphash.MakeSeed()
	}
	var digest uint64
	for _, p := range calls {
		text := signature(p.call)
		// Another agent words its answer anew each time, so there the same request is enough.
		if e := results[p.call.ID]; !e.Resolved {
			text += e.Text
		}
		digest += maphash.String(c.seed, text)
	}
	c.steps = append(c.steps, digest)
	c.warned = c.warned && c.repeats() > 1
}

// repeats says how often in a row the latest round of steps has happened, up to three.
func (c *cycleDetector) repeats() int {
	most, n := 1, len(c.steps)
	for cycle := 1; cycle <= maxCycle; cycle++ {
		repeats := 1
		for repeats < 3 && (repeats+1)*cycle <= n &&
			slices.Equal(c.steps[n-cycle:], c.steps[n-(repeats+1)*cycle:n-repeats*cycle]) {
			repeats++
		}
		most = max(most, repeats)
	}
	return most
}

// signature is the same for calls that differ only in spacing or the order of their keys.
func signature(call llm.Call) string {
	var value any
	dec := json.NewDecoder(bytes.NewReader(call.Arguments))
	dec.UseNumber()
	if dec.Decode(&value) == nil {
		if canonical, err := json.Marshal(value); err == nil {
			return call.Name + string(canonical)
		}
	}
	return call.Name + string(call.Arguments)
}
