//go:build unix

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/usho/usho/internal/test/testmodel"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
)

func TestTheLoopOfSampleScoreAndTheRest(t *testing.T) {
	u := newUser(t, func(_ context.Context, req llm.Request) (llm.Message, error) {
		if task := testmodel.Task(req); len(req.Tools) == 0 && strings.Contains(task, "crash") && !strings.Contains(task, "9") || strings.Contains(task, "Think") {
			return llmtest.Say(`{"label":"bug","stars":1}`), nil
		}
		return llmtest.Say(`{"label":"praise","stars":5}`), nil
	})
	csv := "id;text;category\n"
	for i := range 10 {
		csv += fmt.Sprintf("00%d;=crash %[1]d;bug\n01%[1]d;lovely %[1]d;praise\n", i)
	}
	u.write("label.json", `{"properties":{"label":{"enum":["bug","praise"]},"stars":{"type":"integer"}}}`)
	run := []string{"run", scripted, "--each-row", "-", "--output-schema", "label.json"}
	u.pipe(csv, append(run, "--sample", "5", "--id", "try", "Label: {text}")...).exits(0).
		says("all 20 items is 200 tokens in and 100 out", "usho run --reuse try "+strings.Join(run[1:], " ")+" 'Label: {text}'")
	u.run("score", "try", "--field", "label", "--against", "category").shows("4 of 5 right: 80.0% (95% interval 37.6% to 96.4%)", "=crash 9")
	u.pipe(csv, append(run, "--reuse", "try", "--id", "all", "Label: {text}")...).exits(0).says("5 of 20 were reused")
	u.expectRequests(20)

	u.run("fork", "all", "--id", "better", "--where", "label=praise", "--where", "category=bug", "Think again.")
	u.expectRequests(21)
	u.run("score", "all", "better", "--field", "label", "--against", "category").shows("20 rows", "95.0%", "100.0%", "could be chance")
	u.pipe(csv, append(run, "--id", "leaky", "Label this.")...).exits(0)
	u.run("score", "leaky", "--field", "label", "--against", "category").says("sent the column category")

	u.run("results", "all", "--out", "labelled.xlsx")
	book, err := excelize.OpenFile(filepath.Join(u.dir, "labelled.xlsx"))
	if err != nil {
		t.Fatal(err)
	}
	rows, _ := book.GetRows("Sheet1")
	formula, _ := book.GetCellFormula("Sheet1", "B2")
	if len(rows) != 21 || !slices.Equal(rows[3], []string{"001", "=crash 1", "bug", "bug", "1", "done", "", "true"}) || formula != "" {
		t.Errorf("%q", rows)
	}
	u.run("run", scripted, "--each-row", "labelled.xlsx", "--output-schema", "label.json", "--reuse", "all", "Label: {text}").says("20 of 20 were reused")
}
