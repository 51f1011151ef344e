package guide

import (
	"testing"

	"github.com/usho/usho/pkg/llm"
)

func TestALookupIsToldByItsNameOrDescription(t *testing.T) {
	for _, c := range []struct {
		name, description string
		want              bool
	}{
		{"get_price", "", true},
		{"getPrice", "", true},
		{"LookUpPrice", "", true},
		{"list-prices", "", true},
		{"tide", "Returns the height, the time and the range of a tide.", true},
		{"stock", "Shows how much is left.", true},
		{"tide", "Returns tomorrow's tide.", true},
		{"ticket", "Returns the next ticket number.", false},
		{"token", "Gets the new token.", false},
		{"getaway", "", false},
		{"getOrCreateUser", "", false},
		{"returnBook", "Returns the book.", false},
		{"refund", "Returns the fee to a card.", false},
		{"cancel", "Finds the order and cancels it.", false},
		{"ticket", "Returns the next number, marking it as used.", false},
		{"ticket", "Returns the next number. That uses it up.", false},
		{"mail", "Sends a mail, and returns the id.", false},
	} {
		if got := looksUp(llm.Tool{Name: c.name, Description: c.description}); got != c.want {
			t.Errorf("%s (%s): got %t", c.name, c.description, got)
		}
	}
}

func TestANameHasItsWordsInAnyStyle(t *testing.T) {
	for _, name := range []string{"tide_height", "tideHeight", "TideHeight", "tide-height"} {
		if !vocabulary(llm.Tool{Name: name}).holdsAll(tokens("height of the tide")) || !(field{key: name}).namedIn("What height?") {
			t.Errorf("%s lacks a word", name)
		}
	}
}
