// Package basic has the tools that every team may use: a calculator and a to-do list.
package basic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/usho/usho/pkg/tool"
)

const (
	maxDigits     = 1000 // of an operand, and the largest exponent
	roundedDigits = 20   // significant, at least, in a quotient that never ends
)

// Calculator returns the calculator tool. It is exact, except where it says that it rounded.
func Calculator() tool.Tool {
	return tool.Tool{
		Name:        "calculator",
		Description: "Add, subtract, multiply or divide two numbers exactly.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"a":{"type":"number"},"b":{"type":"number"},` +
			`"operation":{"type":"string","enum":["add","subtract","multiply","divide"]}},` +
			`"required":["a","b","operation"],"additionalProperties":false}`),
		Effect: tool.Read,
		Run:    calculate,
	}
}

func calculate(_ context.Context, raw json.RawMessage) (string, error) {
	var args struct {
		A, B      json.Number // as written: a float64 would lose digits
		Operation string
	}
	if err := json.Unmarshal(raw, &args); err != nil {
		return "", fmt.Errorf("bad arguments: %w", err)
	}
	a, err := operand("a", args.A)
	if err != nil {
		return "", err
	}
	b, err := operand("b", args.B)
	if err != nil {
		return "", err
	}
	var sign string
	var result big.Rat
	switch args.Operation {
	case "add":
		sign = "+"
		result.Add(a, b)
	case "subtract":
		sign = "-"
		result.Sub(a, b)
	case "multiply":
		sign = "*"
		result.Mul(a, b)
	case "divide":
		if b.Sign() == 0 {
			return "", errors.New("division by zero")
		}
		sign = "/"
		result.Quo(a, b)
	default:
		return "", errors.New("operation must be add, subtract, multiply or divide")
	}
	return fmt.Sprintf("%s %s %s = %s", decimal(a), sign, decimal(b), decimal(&result)), nil
}

func operand(name string, n json.Number) (*big.Rat, error) {
	digits, exponent, _ := strings.Cut(strings.ToLower(string(n)), "e")
	power, _ := strconv.Atoi(exponent) // zero if there is none, and clamped if it overflows
	if len(digits) > maxDigits || power > maxDigits || power < -maxDigits {
		return nil, fmt.Errorf("%s is too long: the limit is %d digits, and an exponent of %[2]d", name, maxDigits)
	}
	r, ok := new(big.Rat).SetString(string(n))
	if !ok {
		return nil, fmt.Errorf("%s must be a number", name)
	}
	return r, nil
}

func decimal(r *big.Rat) string {
	if places, exact := r.FloatPrec(); exact {
		return r.FloatString(places)
	}
	leadingZeros := max(0, len(r.Denom().String())-len(new(big.Int).Abs(r.Num()).String()))
	return r.FloatString(roundedDigits+leadingZeros) + " (rounded)"
}
