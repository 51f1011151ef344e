package wire

import (
	"cmp"

	"github.com/usho/usho/pkg/llm"
)

// ThinkingOff reports whether the settings ask for no reasoning.
func ThinkingOff(s llm.Settings) bool { return s.Thinking != nil && !*s.Thinking }

// Levels lists levels of reasoning, the nearest to the settings first, since each model has only
// some of them. It is empty if the settings leave reasoning to the provider.
func Levels(s llm.Settings) []string {
	switch {
	case ThinkingOff(s):
		return []string{"none", "minimal", "low"}
	case s.Thinking == nil && s.Effort == "":
		return nil
	case s.Effort == llm.EffortLow:
		return []string{"low", "medium", "high"}
	case s.Effort == llm.EffortHigh:
		return []string{"high", "medium", "low"}
	}
	return []string{"medium", "high", "low"}
}

// ThinkingBudget is an effort in tokens, for models that have no levels.
func ThinkingBudget(e llm.Effort) int {
	return cmp.Or(map[llm.Effort]int{llm.EffortLow: 1024, llm.EffortHigh: 24576}[e], 8192)
}
