//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/usho/usho/internal/test/testmodel"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
)

// One test has both commands, so that the PDF engine is compiled once.
func TestAFolderOfPDFs(t *testing.T) {
	u := newUser(t, func(_ context.Context, req llm.Request) (llm.Message, error) {
		switch last := testmodel.Last(req); {
		case strings.HasPrefix(last, "Judge"):
			return llmtest.Say(`{"reason":"It says so.","pass":true}`), nil
		case len(req.Tools) == 0:
			return llmtest.Say(fmt.Sprintf(`{"renews":%t}`, strings.Contains(last, "renews by itself"))), nil
		case llmtest.Step(req) == 1 && strings.HasPrefix(req.Messages[2].Text, "[contract.pdf, page 2]"):
			return llmtest.Say(`{"answer":"At the south quay.","citations":[{"file":"contract.pdf","page":1,"quote":"the far end of the south quay"}]}`), nil
		case strings.Contains(last, "but on page 2"):
			return llmtest.Say(`{"answer":"At the south quay.","citations":[{"file":"contract.pdf","page":2,"quote":"the far end of the south quay"}]}`), nil
		default:
			return llm.Message{}, fmt.Errorf("unexpected: %s", last)
		}
	})
	for _, name := range []string{"contract.pdf", "article.pdf", "encrypted.pdf"} {
		data, err := os.ReadFile("../../internal/documents/extract/testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		u.write(name, string(data))
	}
	p := u.run("run", scripted, "--team", "documents", "Where is fuel taken on?")
	p.prints("At the south quay.\n\nSources:\n\n1. `contract.pdf`, page 2: “the far end of the south quay”\n\n" +
		"These files could not be read, and may say otherwise:\n\n- `encrypted.pdf`: it is encrypted\n")
	p.says("indexing documents: 0 of 3 files", "warning: not searched, as it is encrypted: encrypted.pdf")

	u.write("schema.json", `{"type":"object","properties":{"renews":{"type":"boolean"}},"required":["renews"]}`)
	u.start("run", scripted, "--id", "j", "--each-file", "**/*.pdf", "--output-schema", "schema.json", "Extract the fields: {text}").exits(1)
	u.run("results", "j", "--csv").shows("article.pdf,false,done", "contract.pdf,true,done", "encrypted.pdf,,failed,encrypted.pdf: it is encrypted")
	u.expectRequests(6) // one on the need for a survey, two answers, the judge, and two files
}
