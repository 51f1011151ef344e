package guide

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/internal/loose"
)

// Where a task names no operation, a weak model adds. But a rate, such as "3 euros a kilo", is
// there to be multiplied or divided by.

var (
	rate = regexp.MustCompile(`(?i)(\d+(?:[.,]\d+)*)((?: ?\pL+){0,2}) (?:each|apiece|per|an?)\b`)
	// addition is any sign that a task does add to its rate, or take from it.
	addition = regexp.MustCompile(`(?i)\d ?[-+] ?\d|\b(?:add|plus|minus|subtract|sum|differen|more|less|fewer|left|off\b|than|extra|` +
		`rise|rose|rais|increas|decreas|reduc|lower|cut|drop|discount|up\b|down|by\b|new|was)`)
	additive = regexp.MustCompile(`(?i)^(?:add|sub|plus|minus|[-+]$)`)
)

// misusesRate reports whether a calculator's call adds to the request's one rate, or multiplies
// other numbers where that rate is the request's only one.
func misusesRate(call llm.Call, tool llm.Tool, request string) bool {
	rates := slices.DeleteFunc(rate.FindAllStringSubmatch(unnamed(request), -1), func(m []string) bool {
		unit := strings.Fields(strings.ToLower(m[2])) // "12 apples and a pear" has none
		return slices.ContainsFunc(unit, func(w string) bool { return slices.Contains(commonWords, w) })
	})
	if !isCalculator(tool) || len(rates) != 1 || addition.MatchString(request) || len(tokens(operands(call, tool))) != 2 {
		return false
	}
	used := len(invented(rates[0][1], operands(call, tool))) == 0
	if slices.ContainsFunc(values(call.Arguments), additive.MatchString) {
		return used
	}
	return !used && len(quantities(request)) == 1
}

// scaling is a calculator that cannot add or subtract.
func scaling(tool llm.Tool) llm.Tool {
	p := parametersOf(tool)
	for i, m := range p.properties {
		property, _ := loose.AsObject(m.Value)
		choices, _ := loose.AsArray(property.Get("enum"))
		choices = slices.DeleteFunc(choices, func(c json.RawMessage) bool { return slices.ContainsFunc(values(c), additive.MatchString) })
		if len(choices) > 0 {
			p.properties[i].Value = replaced(m.Value, "enum", loose.Array(choices))
		}
	}
	tool.Parameters = replaced(tool.Parameters, "properties", p.properties.JSON())
	return tool
}
