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

// trail notices a run that goes round in circles.
type trail struct {
	seed   maphash.Seed
	steps  []uint64 // a digest of each step's calls and results
	warned bool
}

func (t *trail) add(calls []*progress, results map[string]Entry) {
	if t.steps == nil {
		t.seed = maphash.MakeSeed()
	}
	var digest uint64
	for _, p := range calls {
		text := signature(p.call)
		// Another agent words its answer anew each time, so there the same request is enough.
		if e := results[p.call.ID]; !e.Resolved {
			text += e.Text
		}
		digest += maphash.String(t.seed, text)
	}
	t.steps = append(t.steps, digest)
	t.warned = t.warned && t.laps() > 1
}

// laps says how often in a row the latest round of steps has happened, up to three.
func (t *trail) laps() int {
	most, n := 1, len(t.steps)
	for cycle := 1; cycle <= maxCycle; cycle++ {
		laps := 1
		for laps < 3 && (laps+1)*cycle <= n &&
			slices.Equal(t.steps[n-cycle:], t.steps[n-(laps+1)*cycle:n-laps*cycle]) {
			laps++
		}
		most = max(most, laps)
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
