package wire

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAnyPassageLoopsOnceItHasRepeatedEnough(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		letters := make([]byte, 1+random.IntN(1+random.IntN(maxPassage)))
		for i := range letters {
			letters[i] = byte('a' + random.IntN(26))
		}
		passage, size := string(letters), max(loopCopies*len(letters), loopBytes)
		text := "START" + strings.Repeat(passage, size/len(passage)+1)[:size]
		if !loops(text) || loops(text[:len(text)-1]) || loops(text+".") {
			t.Fatalf("a passage of %d bytes does not start to loop at %d bytes", len(passage), size)
		}
	}
}

func TestRowsThatAreNearlyAlikeDoNotLoop(t *testing.T) {
	var table strings.Builder
	for i := range 500 {
		if fmt.Fprintf(&table, `{"id": %d, "status": "unknown", "reason": "The file does not say."},`, i); loops(table.String()) {
			t.Fatalf("the table loops at row %d", i)
		}
	}
}
