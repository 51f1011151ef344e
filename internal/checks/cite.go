package checks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/usho/usho/internal/documents"
	"github.com/usho/usho/internal/files/workspace"
	"github.com/usho/usho/internal/text"
	"github.com/usho/usho/pkg/team"
)

// NoSource is an exact value, and so says the same whatever the language of the rest.
const NoSource = "No source found."

const (
	maxCitations = 20_000
	maxFaults    = 10 // that one objection lists
	maxUnread    = 50 // that the text of an answer names
)

// QuoteAdvice follows an agent's first search. Without it, a small model that finds nothing quotes whatever it was shown.
const QuoteAdvice = "Quote only sentences that answer it. If none does, give no citations."

// citeSchema describes the answer of an agent that cites. The quotes come first: a small model that has answered from
// memory copies out passage after passage in search of support. It does not offer NoSource, which such a model would always take.
var citeSchema = json.RawMessage(`{"type":"object","properties":{` +
	`"citations":{"type":"array","items":{"type":"object","properties":{` +
	`"file":{"type":"string"},` +
	`"page":{"type":["integer","null"],"description":"only if the file has pages"},` +
	`"quote":{"type":"string","description":"one sentence, copied exactly"}},` +
	`"required":["file","quote"],"additionalProperties":false}},` +
	`"answer":{"type":"string"}},` +
	`"required":["citations","answer"],"additionalProperties":false}`)

// Cited is the answer of an agent that cites.
type Cited struct {
	Answer    string     `json:"answer"`
	Citations []Citation `json:"citations"`
	// Unread comes from the check, and never from the model.
	Unread []documents.Unread `json:"unread,omitempty"`
}

// Citation is a quote, and where it stands.
type Citation struct {
	File  string  `json:"file"`
	Page  float64 `json:"page,omitempty"` // to JSON Schema, 2.0 is an integer too
	Quote string  `json:"quote"`
	OCR   bool    `json:"ocr,omitempty"` // it was read in a picture. The check says so, and never the model
}

// Unsourced returns an answer with no citations, which admits that.
func Unsourced(said string) Cited {
	if !strings.Contains(strings.ToLower(said), strings.ToLower(strings.TrimSuffix(NoSource, "."))) {
		said = strings.TrimSpace(NoSource + " " + said)
	}
	return Cited{Answer: said, Citations: []Citation{}}
}

// cite is the check of an answer with sources. A person gets Markdown as its text, and an agent gets the JSON.
func cite(a team.Agent, run Run) Check {
	return func(ctx context.Context, answer *Answer) error {
		var c Cited
		if err := json.Unmarshal(answer.Output, &c); err != nil {
			return &Objection{Reason: "it is not an answer with citations: " + err.Error()}
		}
		if strings.TrimSpace(c.Answer) == "" && len(c.Citations) > 0 {
			return &Objection{Reason: "it has citations, but the answer itself is empty"}
		}
		ws, err := run.Workspace(ctx)
		if err != nil {
			return err
		}
		indexed := slices.Contains(a.Tools, documents.SearchTool)
		if err := c.verify(ctx, run, ws, indexed); err != nil {
			return err
		}
		if indexed && !run.Subtask {
			if c.Unread, err = unread(ctx, run, ws); err != nil {
				return err
			}
		}
		var reminder error
		if admitted := Unsourced(c.Answer).Answer; len(c.Citations) == 0 && admitted != c.Answer {
			// No code can tell a claim from an admission in other words, so a model that insists is made to admit it.
			c.Answer = admitted
			reminder = &Objection{Once: true, Reason: "it has no citations. Quote the passages that it rests on. " +
				"If the files do not hold the answer, start it with: " + NoSource}
		}
		if *answer = c.forPerson(); run.Subtask {
			answer.Text = string(answer.Output)
		}
		return reminder
	}
}

func (c *Cited) forPerson() Answer {
	output, _ := json.Marshal(c) // its numbers came from JSON
	return Answer{Text: c.markdown(), Output: output}
}

// Abstains reports whether an answer that should have sources has none, or says only that.
func Abstains(a team.Agent, output json.RawMessage) bool {
	var c Cited
	return Of(a).Sources && json.Unmarshal(output, &c) == nil &&
		(len(c.Citations) == 0 || strings.EqualFold(strings.TrimRight(c.Answer, ". \n")+".", NoSource))
}

// Withdraw returns an answer with sources, without a claim that they do not support. Its quotes are
// still true, and may show a person what the judge could not see. For any other answer it returns nil.
func Withdraw(a team.Agent, output json.RawMessage) *Answer {
	var c Cited
	if !Of(a).Sources || json.Unmarshal(output, &c) != nil {
		return nil
	}
	if c.Answer = NoSource; len(c.Citations) > 0 {
		c.Answer += " These quotes came nearest, but were judged not to support an answer."
	}
	return new(c.forPerson())
}

// unread lists the files that can't be read, and those whose readers have failed.
func unread(ctx context.Context, run Run, ws *workspace.Workspace) ([]documents.Unread, error) {
	all, err := run.Library.Unread(ctx, ws)
	failed, failure := run.Unanswered(ctx)
	for _, one := range failed {
		if !slices.ContainsFunc(all, func(known documents.Unread) bool { return known.File == one.File }) {
			all = append(all, one)
		}
	}
	return all, cmp.Or(err, failure)
}

// verify objects to false citations. It gives each true one the path, the page and the words that its file has.
// If the files are indexed anyway, it looks for a false one in the others.
func (c *Cited) verify(ctx context.Context, run Run, ws *workspace.Workspace, indexed bool) error {
	if len(c.Citations) > maxCitations {
		return &Objection{Reason: fmt.Sprintf("it has %d citations, and the limit is %d", len(c.Citations), maxCitations)}
	}
	var err error
	var faults []string
	var file *documents.File // citations of one file tend to stand together
	for i := 0; i < len(c.Citations) && len(faults) < maxFaults; i++ {
		one := &c.Citations[i]
		if file == nil || file.Name != one.File {
			file, err = run.Library.Read(ctx, ws, one.File)
		}
		if file != nil {
			if !file.Has(one.Quote) { // the model may have seen it in a scan
				file = run.Library.Transcribe(ctx, ws, file)
			}
			err = one.verify(file)
		}
		if err != nil && indexed && (file == nil || !file.Has(one.Quote)) {
			if place := run.Library.Locate(ctx, ws, one.Quote); place != "" {
				err = fmt.Errorf("the quote is not in %s, but in %s", text.Shorten(one.File, 200), place)
			}
		}
		if err != nil {
			faults = append(faults, fmt.Sprintf("Citation %d (%q): %v", i+1, text.Shorten(one.Quote, 60), err))
		}
	}
	if ctx.Err() != nil || len(faults) == 0 { // an interrupt must not pass for missing files
		return ctx.Err()
	}
	return &Objection{Reason: run.Executor.Redact("it has a false citation. Copy each quote exactly from its file, or leave it out.\n" + strings.Join(faults, "\n"))}
}

func (c *Citation) verify(file *documents.File) error {
	quote, page, err := file.Quote(c.Quote, int(max(min(c.Page, 1e9), -1e9)))
	if err == nil {
		*c = Citation{file.Name, float64(page), quote, file.ByOCR(quote, page)}
	}
	return err
}

func (c *Cited) markdown() string {
	var out strings.Builder
	out.WriteString(strings.TrimSpace(c.Answer))
	for i, one := range c.Citations {
		if i == 0 {
			out.WriteString("\n\nSources:\n")
		}
		fmt.Fprintf(&out, "\n%d. %s", i+1, codeSpan(workspace.QuotePath(one.File)))
		if one.Page > 0 {
			fmt.Fprintf(&out, ", page %.0f", one.Page)
		}
		if one.OCR {
			out.WriteString(", read by OCR")
		}
		if strings.ContainsAny(one.Quote, "*_`[<>\\~") || strings.Contains(one.Quote, "&") && strings.Contains(one.Quote, ";") { // a file's words are not markup
			one.Quote = codeSpan(one.Quote)
		}
		fmt.Fprintf(&out, ": “%s”", one.Quote)
	}
	for i, one := range c.Unread[:min(len(c.Unread), maxUnread)] {
		if i == 0 {
			out.WriteString("\n\nThese files could not be read, and may say otherwise:\n")
		}
		fmt.Fprintf(&out, "\n- %s: %s", codeSpan(workspace.QuotePath(one.File)), one.Cause)
	}
	if more := len(c.Unread) - maxUnread; more > 0 {
		fmt.Fprintf(&out, "\n- and %d more", more)
	}
	return out.String()
}
