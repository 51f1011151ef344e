package memory

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

type list struct{ data []byte }

func (l *list) Update(_ context.Context, change func([]byte) ([]byte, error)) error {
	data, err := change(l.data)
	if data != nil && err == nil {
		l.data = data
	}
	return err
}

func TestAFullMemoryRefusesMoreAndLosesNothing(t *testing.T) {
	full := contents{LastID: maxNotes}
	for id := range maxNotes {
		full.Notes = append(full.Notes, Note{ID: id + 1, Text: fmt.Sprint("fact ", id+1)})
	}
	data, _ := json.Marshal(full)
	b := Book{&list{data}}
	if _, err := b.Add(t.Context(), "one more"); err == nil || !strings.Contains(err.Error(), "forget one") {
		t.Errorf("adding to a full memory: %v", err)
	}
	if err := b.Remove(t.Context(), maxNotes); err != nil {
		t.Fatal(err)
	}
	if _, err := b.Add(t.Context(), strings.Repeat("é", maxNote+1)); err == nil {
		t.Error("a long note was kept")
	}
	if note, err := b.Add(t.Context(), "one more"); err != nil || note.ID != maxNotes+1 {
		t.Errorf("%+v, %v", note, err)
	}
	notes, _ := b.Notes(t.Context())
	if got := recall(notes, "zebra"); strings.Count(got, "\n- ") != maxRecalled || !strings.Contains(got, "newest.)\n- one more") {
		t.Errorf("recalled %q", got)
	}
}
