package checks

import (
	"fmt"
	"strings"

	"github.com/usho/usho/internal/files/workspace"
)

// The answer of a reader who was asked for a yes or a no starts with one of these, or with [NoSource].
const (
	Yes = "Yes."
	No  = "No."
)

// Reading is what one file says on a survey's question.
type Reading struct {
	File string
	// YesOrNo says that the answer starts with a verdict.
	YesOrNo bool
	// Stale says that the file no longer has the quotes.
	Stale bool
	// Failed says that its reader gave no answer. It still counts, and the check of the answer names it with the cause.
	Failed bool
	Cited
}

// Collate lists the answers that some files gave to one question. No model has a part in it, so none can
// lose a file or turn its answer round. The question stands first, since it may not be the one that was meant.
func Collate(question string, readings []Reading, ignored []string) Cited {
	const stale = "Changed after it was read"
	all, lines := Cited{Citations: []Citation{}}, map[string][]string{}
	for _, r := range readings {
		verdict, line := "", "- "+codeSpan(workspace.QuotePath(r.File))
		switch {
		case r.Failed:
			continue
		case r.Stale:
			verdict = stale
		case len(r.Citations) == 0:
			verdict = NoSource
		default:
			if word, rest, _ := strings.Cut(r.Answer, " "); r.YesOrNo && (word == Yes || word == No) {
				verdict, r.Answer = word, rest
			}
			line = strings.TrimSuffix(line+": "+oneLine(r.Answer), ": ")
			all.Citations = append(all.Citations, r.Citations...)
		}
		lines[verdict] = append(lines[verdict], line)
	}
	if all.Answer = "Each file was asked: " + oneLine(question); len(all.Citations) == 0 {
		all.Answer = NoSource + " " + all.Answer
	}
	for _, group := range []struct{ verdict, heading string }{{Yes, "Yes"}, {No, "No"}, {"", "Answered"}, {NoSource, "Nothing found"}, {stale, stale}} {
		if n := len(lines[group.verdict]); n > 0 {
			all.Answer += fmt.Sprintf("\n\n%s, in %d of %d:\n\n%s", group.heading, n, len(readings), strings.Join(lines[group.verdict], "\n"))
		}
	}
	if len(ignored) > 0 {
		all.Answer += "\n\nNot asked, as git ignores them: " + codeSpan(workspace.Some(ignored))
	}
	return all
}
