package guide_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/usho/usho/pkg/tool"
)

func TestANumberFromNowhereIsSentBackOnce(t *testing.T) {
	s := calculating(small, form(calc(12, 43, "multiply")), form(product), form(), "408")
	s.play(t, sum)
	if s.wantRan(t, product); !strings.Contains(s.told(1), "43 is in neither") {
		t.Errorf("the model was told %q", s.told(1))
	}
	spelled := calc(12, 40, "multiply")
	s = calculating(small, form(spelled), form(spelled), form(), "480")
	s.play(t, "Combien font 12 fois quarante ?")
	s.wantRan(t, spelled)
}

func TestACallThatGuessesAtAResultWaitsForIt(t *testing.T) {
	s := calculating(small, form(product, calc(400, 99, "add")), form(calc(408, 99, "add")), form(calc(507, 34, "add")), "507")
	s.play(t, "Multiplica 12 por 34 y suma 99.")
	s.wantRan(t, product, calc(408, 99, "add"))
}

func TestWorkThatNobodyAskedForIsDropped(t *testing.T) {
	const find, mail = `find{"name":"otter"}`, `mail{"to":"Ida"}`
	for name, c := range map[string]struct {
		replies []any
		ran     []string
	}{
		"a change that is asked for": {[]any{form(find), form(mail), `{"asks":"change"}`, form()}, []string{find, mail}},
		"a change after a question":  {[]any{form(find), form(mail), `{"asks":"information"}`}, []string{find}},
		"a write named like a read":  {[]any{form(find), form(`get_rid{"name":"otter"}`), `{"asks":"information"}`}, []string{find}},
		"the same change twice":      {[]any{form(mail, mail), form(mail)}, []string{mail}},
		"the same change, reworded":  {[]any{form(mail), form(`mail{"to":"IDA"}`)}, []string{mail}},
		"a change of its own":        {[]any{form(mail), form(`get_rid{"name":"Bo"}`)}, []string{mail}},
		"a second lookup":            {[]any{form(find), form(`find{"name":"Ida"}`), form(`find{"name":"Bo"}`)}, []string{find, `find{"name":"Ida"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			s := changes(append(c.replies, "Done.")...)
			s.play(t, "The keeper of the otter.")
			s.wantRan(t, c.ran...)
		})
	}
}

func TestALookupMayBeRepeatedAfterAChange(t *testing.T) {
	s := changes(form("list{}", `mail{"to":"Ida"}`), form("list{}"), form("list{}"), "Done.")
	s.Tools = append(s.Tools, fixed("list", "", tool.Read, "one"))
	s.play(t, "Mail Ida.")
	s.wantRan(t, "list{}", `mail{"to":"Ida"}`, "list{}")
}

func TestACheckThatTheInstructionsNameIsMade(t *testing.T) {
	s := changes(form(`mail{"to":"Ida"}`), form(), form(), "Done.")
	s.Instructions, s.Tools = "Prüfe danach list_mail.", append(s.Tools, fixed("list_mail", "", tool.Read, "one"))
	s.play(t, "Mail Ida.")
	s.wantRan(t, `mail{"to":"Ida"}`, "list_mail{}")
}

func TestAChangeThatMayHaveWorkedIsNotTriedAgain(t *testing.T) {
	s := changes(form(`mail{"to":"Ida"}`), form(`mail{"to":"Ms Ida"}`), "It was sent.")
	s.Tools[1].Run = func(context.Context, json.RawMessage) (string, error) { return "", errors.New("mail timed out") }
	if answer := s.play(t, "Mail Ida."); answer != "It was sent.\n\nmail(Ida): error: mail timed out" || s.shown != answer {
		t.Errorf("answered %q, and streamed %q", answer, s.shown)
	}
	s.wantRan(t, `mail{"to":"Ida"}`)
}

func TestAnAnswerIsNeverReplaced(t *testing.T) {
	const result = "calculator(1200, 34, multiply): 1200 * 34 = 40800"
	for want, answers := range map[string][]any{
		"Das sind 40.800.":           {"Das sind 40.800."},
		"Cela fait 40 800.":          {"Cela fait 40 800."},
		"40800, or 39600 more.":      {"40800, or 39600 more."},
		"It is 40,800.":              {"It is 48,000.", "It is 40,800."},
		"About 41,000.\n\n" + result: {"About 41,000.", "About 41,000."},
	} {
		s := calculating(small, append([]any{form(calc(1200, 34, "multiply")), form()}, answers...)...)
		if answer := s.play(t, "1200 × 34?"); answer != want || s.shown != answer {
			t.Errorf("answered %q and streamed %q, want %q", answer, s.shown, want)
		}
	}
}
