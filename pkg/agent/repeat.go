package agent

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/usho/usho/pkg/llm"
)

// maxCycle is the longest round of steps that is recognised when it comes again.
const maxCycle = 3

// cycleDetector notices a run that repeats itself.
type cycleDetector struct {
	seed   maphash.Seed
	steps  []stepDigest // the latest
	warned bool
}

// stepDigest stands for a step's calls and results. Most steps differ in their results, so the
// digest that needs the arguments parsed is made only when the results are the same.
type stepDigest struct {
	results uint64
	whole   func() uint64
}

func (a stepDigest) equal(b stepDigest) bool { return a.results == b.results && a.whole() == b.whole() }

func (c *cycleDetector) add(calls []*progress, results map[string]Entry) {
	if c.steps == nil {
		c.seed = maphash.MakeSeed()
	}
	var digest stepDigest
	seed, texts := c.seed, make([]string, len(calls))
	for i, p := range calls {
		// Another agent words its answer anew each time, so there the same request is enough.
		if e := results[p.call.ID]; !e.Resolved {
			texts[i] = e.Text
		}
		digest.results += maphash.String(seed, texts[i])
	}
	digest.whole = sync.OnceValue(func() (sum uint64) {
		for i, p := range calls {
			sum += maphash.String(seed, signature(p.call)+texts[i])
		}
		return sum
	})
	c.steps = append(c.steps[max(len(c.steps)-3*maxCycle, 0):], digest)
	c.warned = c.warned && c.repeats() > 1
}

// repeats says how often in a row the latest round of steps has happened, up to three.
func (c *cycleDetector) repeats() int {
	most, n := 1, len(c.steps)
	for cycle := 1; cycle <= maxCycle; cycle++ {
		repeats := 1
		for repeats < 3 && (repeats+1)*cycle <= n &&
			slices.EqualFunc(c.steps[n-cycle:], c.steps[n-(repeats+1)*cycle:n-repeats*cycle], stepDigest.equal) {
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
