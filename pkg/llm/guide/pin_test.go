package guide_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/usho/usho/internal/schema"
	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/tool"
)

const earlier = "\n\nResults of the earlier steps:\n"

// wantPinned checks that the form of the nth request takes one call, and not another.
func (s *scene) wantPinned(t *testing.T, n int, right, wrong string) {
	t.Helper()
	for call, valid := range map[string]bool{right: true, wrong: false} {
		if err := schema.Validate(s.asked[n].Output, []byte(form(call))); (err == nil) != valid {
			t.Errorf("%s: %v", call, err)
		}
	}
}

func TestAMiscopiedNumberIsChosenFromTheKnownOnes(t *testing.T) {
	right := calc(408, 99, "subtract")
	for _, wrong := range []string{calc(480, 99, "subtract"), calc(408, -99, "subtract")} {
		s := calculating(small, form(wrong), form(right))
		s.Subtask = true
		s.play(t, "Take 99 off that."+earlier+"408 bolts")
		s.wantRan(t, right)
		s.wantPinned(t, 1, right, wrong)
		s.wantPinned(t, 1, calc(99, 408, "subtract"), calc(408, 408, "subtract"))
	}
}

// knowing is a lookup that has one record.
func knowing(name, parameter, key, record string) tool.Tool {
	t := fixed(name, parameter, tool.Read, "")
	t.Run = func(_ context.Context, args json.RawMessage) (string, error) {
		if !strings.Contains(string(args), `"`+key+`"`) {
			return "", errors.New("no record")
		}
		return record, nil
	}
	return t
}

func TestAFailedLookupGoesByWayOfAnotherThatTheTaskSpeaksOf(t *testing.T) {
	const wrong, keeper, shift = `get_shift{"person":"otter"}`, `get_keeper{"animal":"otter"}`, `get_shift{"person":"Ida"}`
	s := &scene{info: small, replies: []any{form(wrong), form(keeper), form(shift)}, Agent: agent.Agent{Subtask: true, Tools: []tool.Tool{
		knowing("get_shift", "person", "Ida", "nights"), knowing("get_keeper", "animal", "otter", "Ida"),
	}}}
	if answer := s.play(t, "Which shift has the keeper of the otter?"); answer != "get_keeper(otter): Ida\nget_shift(Ida): nights" {
		t.Errorf("answered %q", answer)
	}
	s.wantPinned(t, 1, keeper, shift)
	s.wantPinned(t, 2, shift, wrong)
}

func TestAReferenceThatFailedIsChosenFromTheEarlierResults(t *testing.T) {
	const right, wrong = `get_shift{"person":"Ida"}`, `get_shift{"person":"otter"}`
	shift := knowing("get_shift", "person", "Ida", "nights")
	s := &scene{info: small, replies: []any{form(wrong), form(right)}, Agent: agent.Agent{Subtask: true, Tools: []tool.Tool{shift}}}
	if answer := s.play(t, "Which shift has that person?"+earlier+`get_keeper(otter): {"person": "Ida", "pen": "B"}`); answer != "get_shift(Ida): nights" {
		t.Errorf("answered %q", answer)
	}
	s.wantPinned(t, 1, right, `get_shift{"person":"B"}`)
}

func TestAWordThatStartsASentenceIsNoNameToChoose(t *testing.T) {
	const right = `get_shift{"person":"Ida"}`
	s := &scene{info: small, replies: []any{form(`get_shift{"person":"otter"}`), form(right)}, Agent: agent.Agent{
		Subtask: true, Tools: []tool.Tool{knowing("get_shift", "person", "Ida", "nights")},
	}}
	s.play(t, "Which shift has that person?"+earlier+"get_keeper(otter): It lives in pen 4. The keeper is Ida.")
	s.wantPinned(t, 1, right, `get_shift{"person":"The"}`)
	s.wantPinned(t, 1, right, `get_shift{"person":"It"}`)
}
