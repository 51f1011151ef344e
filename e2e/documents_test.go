package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/test/testmodel"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/team"
	"github.com/usho/usho/pkg/tool"
)

// folder has copies of some sample documents. None is a PDF, whose engine is slow to start under the race detector.
func folder(t *testing.T, samples ...string) string {
	dir := t.TempDir()
	for _, name := range samples {
		writeFile(t, dir, name, string(must(os.ReadFile("../internal/documents/extract/testdata/"+name))))
	}
	return dir
}

// described is a scripted model with traits of its own.
type described struct {
	llmtest.Func
	info llm.Info
}

func (m described) Info(context.Context) (llm.Info, error) { return m.info, nil }

// turnsOutBlind is as a provider that learns from a refusal.
type turnsOutBlind struct {
	refused *atomic.Bool
	llmtest.Func
}

func (m turnsOutBlind) Info(context.Context) (llm.Info, error) {
	return llm.Info{Tools: true, Vision: !m.refused.Load()}, nil
}

func builtin(name string, m llm.Model) *team.Team {
	t := must(team.Load(name))
	t.Coordinator.Judge = "" // it has a test of its own
	t.Model, t.Custom = team.Models{"test/m"}, map[string]llm.Model{"test/m": m}
	return t
}

func citing(answer, file string, page int, quote string) llm.Message {
	return llmtest.Say(fmt.Sprintf(`{"answer":%q,"citations":[{"file":%q,"page":%d,"quote":%q}]}`, answer, file, page, quote))
}

// news is all that a model has been told since its latest reply.
func news(req llm.Request) (text string) {
	for _, m := range req.Messages {
		if text += m.Text + "\n"; m.Role == llm.RoleAssistant {
			text = ""
		}
	}
	return text
}

func outcomes(ctx context.Context, c *usho.Client, job usho.Job) map[string]string {
	all := map[string]string{}
	for r, err := range c.Results(ctx, job.ID, usho.ResultsOptions{}) {
		all[must(r, err).Values[0]] = fmt.Sprint(r.Status, ": ", r.Answer, r.Error)
	}
	return all
}

func TestEveryAgentsCitationsAreChecked(t *testing.T) {
	ctx, c := setup(t)
	const quote = "end it with ninety days of notice"
	model := llmtest.Func(func(_ context.Context, req llm.Request) (llm.Message, error) {
		for _, step := range []struct {
			subtask bool
			heard   string
			reply   llm.Message
		}{
			{false, "Request: With what notice", llmtest.Say(`{"first":"With what notice?","then":"none","documents":"the agreement","means":"one"}`)},
			{false, "[contract.docx]\n", llmtest.Use(llmtest.Call("delegate", `{"worker":"reader","task":"How much notice?"}`))},
			{true, "Use those results for the task: How much notice?", citing("30 days", "contract.docx", 0, "end it with thirty days of notice")},
			{true, "The nearest words there are: 1.2 Either side may end it with ninety", citing("90 days", "./contract.docx", 1, "End it with  ninety days of notice.")},
			{false, `[reader: done] {"answer":"90 days","citations":[{"file":"contract.docx","quote":"` + quote + `"}]}`, citing("90 days", "nosuch.md", 9999, quote)},
			{false, "the quote is not in nosuch.md, but in contract.docx", llmtest.Say(`{"answer":"90 days","citations":[{"file":"contract.docx","quote":"` + quote + `"},` +
				`{"file":"prices.xlsx","page":null,"quote":"浮き輪 7"},{"file":"a.md","quote":"see [this](x)"}]}`)},
		} {
			if req.Subtask == step.subtask && strings.Contains(news(req), step.heard) {
				return step.reply, nil
			}
		}
		return llm.Message{}, fmt.Errorf("unexpected: %s", news(req))
	})
	req := usho.Request{Team: builtin("documents", model), Task: "With what notice does the agreement end?", Dir: folder(t, "contract.docx", "prices.xlsx")}
	writeFile(t, req.Dir, "a.md", "Do see [this](x).")
	const answer = "90 days\n\nSources:\n\n1. `contract.docx`: “" + quote + "”\n2. `prices.xlsx`, page 2: “浮き輪 | 7”\n3. `a.md`: “`see [this](x)`”"
	job := must(c.Run(ctx, req))
	if want(t, job, usho.Done, answer); job.Usage.ModelCalls != 7 || !strings.Contains(string(job.Output), `{"file":"prices.xlsx","page":2,`) {
		t.Errorf("%d calls gave %s", job.Usage.ModelCalls, job.Output)
	}

	serve(t, c, usho.ServeOptions{Team: req.Team})
	job = must(c.Submit(ctx, req))
	must(0, os.RemoveAll(req.Dir)) // a cluster has only the snapshot
	want(t, must(c.Wait(ctx, job.ID, usho.Observer{})), usho.Done, answer)
}

// surveyor reads files of one sentence. It quotes that and says Yes, whatever it is, and gets the answer right only from a quote.
func surveyor(plan string, coordinator llmtest.Func) llmtest.Func {
	return func(ctx context.Context, req llm.Request) (llm.Message, error) {
		heard, first := news(req), req.Messages[0].Text
		rule := func(answer string) (llm.Message, error) {
			return llmtest.Say(`{"reason":"It takes 9\ndays.","answer":"` + answer + `"}`), nil
		}
		switch form := string(req.Output); {
		case strings.Contains(form, `"means"`) && strings.HasSuffix(first, "unclear"):
			return llmtest.Say(`{"documents":"","means":"none"}`), nil
		case strings.Contains(form, `"means"`):
			return llmtest.Say(fmt.Sprintf(`{"documents":%q,"means":"many"}`, first)), nil
		case strings.Contains(form, `"category"`) && strings.HasSuffix(first, "people"):
			return llmtest.Say(`{"noun":"people","category":"people"}`), nil
		case strings.Contains(form, `"category"`):
			return llmtest.Say(`{"noun":"files","category":"documents"}`), nil
		case strings.Contains(form, `"needs"`) && strings.HasSuffix(first, "Which of these?"):
			return llmtest.Say(`{"needs":"its time","question":"How long is this one?"}`), nil
		case strings.Contains(form, `"needs"`):
			return llmtest.Say(`{"needs":"all","question":"What of them all?"}`), nil
		case strings.Contains(form, `"then"`):
			return llmtest.Say(plan), nil
		case strings.Contains(form, `"pass"`):
			return llmtest.Say(`{"reason":"It does not follow.","pass":false}`), nil
		case strings.Contains(form, "Not mentioned") && strings.Contains(heard, "It rains."):
			return rule("Not mentioned")
		case strings.Contains(form, `"Given"`) && strings.Contains(heard, "Invoice 4711"):
			return llmtest.Say(`{"reason":"No. 4711","answer":"Given"}`), nil
		case strings.Contains(form, `"Given"`):
			return rule("Given")
		case strings.Contains(form, `"Yes"`) && strings.Contains(heard, "It ends."):
			return rule("No")
		case strings.Contains(form, `"Yes"`):
			return rule("Yes")
		case strings.Contains(first, "It is misquoted."):
			return citing("Yes.", "c.txt", 0, "It is not there."), nil
		case req.Subtask:
			return citing("Yes.", "another.txt", 0, strings.Split(first, "\n")[1]), nil
		}
		return coordinator(ctx, req)
	}
}

func judged(m llm.Model) *team.Team {
	crew := builtin("documents", m)
	crew.Coordinator.Judge = must(team.Load("documents")).Coordinator.Judge
	return crew
}

func concludesNone(context.Context, llm.Request) (llm.Message, error) {
	return citing("None of them.", "a.txt", 0, "It renews."), nil
}

func TestAQuestionAboutEveryFileGoesThroughThemAll(t *testing.T) {
	ctx, c := setup(t)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"a.txt": "It renews.", "b.txt": "It ends.", "c.txt": "It is misquoted.", "d.txt": "It rains.", ".DS_Store": "\x00", "cut.docx": "PK\x03\x04",
	} {
		writeFile(t, dir, name, content)
	}
	const rest = "\n\nNothing found, in 1 of 5:\n\n- `d.txt`\n\nSources:\n\n1. `a.txt`: “It renews”\n2. `b.txt`: “It ends”\n\nThese files could not be read"
	const values = "Each file was asked: How long is this one?\n\nAnswered, in 2 of 5:\n\n- `a.txt`: It takes 9 days.\n- `b.txt`: It takes 9 days."
	for plan, want := range map[string]string{
		`{"first":"Does {it} renew?","second":"","with":"yes or no","then":"filter"}`:       "Each file was asked: Does {it} renew?\n\nYes, in 1 of 5:\n\n- `a.txt`\n\nNo, in 1 of 5:\n\n- `b.txt`",
		`{"first":"Does it\n\nrenew?","second":"When?","with":"yes or no","then":"filter"}`: "Each file was asked: Does it renew? When?\n\nYes, in 1 of 5:\n\n- `a.txt`: It takes 9 days.\n\nNo, in 1 of 5:\n\n- `b.txt`",
		`{"first":"How long is each?","second":"","then":"list"}`:                           values,
		`{"first":"How long?","second":"","then":"pick"}`:                                   "The model's conclusion was refused, so this is only what each file says.\n\n" + values,
	} {
		job := must(c.Run(ctx, usho.Request{Team: judged(surveyor(plan, concludesNone)), Task: "Which of these?", Dir: dir}))
		if !strings.HasPrefix(job.Answer, want+rest) || !strings.Contains(job.Answer, "- `cut.docx`: it is damaged") || job.Outcome != usho.OutcomePartial ||
			!strings.Contains(job.Answer, "- `c.txt`: its subtask") || strings.Contains(job.Answer, "DS_Store") {
			t.Errorf("%s was %s: %s%s", plan, job.Outcome, job.Answer, job.Error)
		}
	}
	job := must(c.Run(ctx, usho.Request{Team: builtin("documents", surveyor(`{"first":"How long is this one?","then":"add"}`, concludesNone)), Task: "How long in all?", Dir: dir}))
	if !strings.HasPrefix(job.Answer, "None of them.\n\n"+values+rest) {
		t.Errorf("a conclusion that nobody refused became %q%s", job.Answer, job.Error)
	}
}

func TestWhenASurveyIsMade(t *testing.T) {
	ctx, c := setup(t)
	const surveyed, searched = "Each file was asked", "None of them.\n\nSources:"
	for _, k := range []struct {
		files            int
		task, then, want string
	}{
		{2, "It is unclear", "filter", surveyed},
		{2, "Which of these files", "none", surveyed},
		{2, "It is unclear", "none", searched},
		{26, "It is unclear", "filter", searched},
		{26, "Which of these files", "filter", surveyed},
		{26, "Which of these files", "none", "None of them.\n\nThis rests on a search"},
		{26, "Which of these people", "none", searched},
		{26, "Which of these people", "filter", "None of them.\n\nThis rests on a search of 26 files, and may leave some out. To have each one read"},
		{1001, "Which of these files", "filter", "None of them.\n\nThis rests on a search of 1001 files, and may leave some out. usho reads each only if"},
	} {
		dir := t.TempDir()
		writeFile(t, dir, "a.txt", "It renews.")
		for i := range k.files - 1 {
			writeFile(t, dir, fmt.Sprintf("%d.txt", i), "")
		}
		model := surveyor(`{"first":"Does it renew?","with":"yes or no","then":"`+k.then+`"}`, concludesNone)
		if job := must(c.Run(ctx, usho.Request{Team: builtin("documents", model), Task: k.task, Dir: dir})); !strings.HasPrefix(job.Answer, k.want) {
			t.Errorf("%+v: got %q%s", k, job.Answer, job.Error)
		}
	}
}

func TestWhatASurveyLists(t *testing.T) {
	ctx, c := setup(t)
	const ignored = "\n\nNot asked, as git ignores them: `old.txt`"
	for _, k := range []struct{ text, then, want string }{
		{"Invoice 4711", "list", "Answered, in 1 of 2:\n\n- `a.txt`: No. 4711\n\nNothing found, in 1 of 2:\n\n- `~b.txt`" + ignored},
		{"It rains.", "add", "No source found. Each file was asked: Which number?\n\nNothing found, in 2 of 2:\n\n- `a.txt`\n- `~b.txt`" + ignored},
	} {
		dir := t.TempDir()
		for name, content := range map[string]string{"a.txt": k.text, "~b.txt": "It rains.", "~$open.docx": "\x05", ".Trash/open.docx": "\x05", "old.txt": "It renews.", ".gitignore": "old.txt"} {
			writeFile(t, dir, name, content)
		}
		crew := judged(surveyor(`{"first":"Which number?","then":"`+k.then+`"}`, concludesNone))
		job := must(c.Run(ctx, usho.Request{Team: crew, Task: "The number of each", Dir: dir}))
		if want(t, job, usho.Done, k.want); job.Outcome != usho.OutcomeDone || strings.Contains(job.Answer, "open.docx") {
			t.Errorf("it is %s: %s", job.Outcome, job.Answer)
		}
	}
}

func TestASurveyQuotesAScan(t *testing.T) {
	if _, err := exec.LookPath("tesseract"); err != nil {
		t.Skip("Tesseract is not installed")
	}
	ctx, c := setup(t)
	dir := folder(t, "letter.png")
	writeFile(t, dir, "b.txt", "It ends.")
	reads := surveyor(`{"first":"Is he paid?","with":"yes or no","then":"filter"}`, concludesNone)
	model := llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Message, error) {
		if req.Subtask && strings.Contains(req.Messages[0].Text, "lighthouse") {
			return citing("Yes.", "letter.png", 0, "The lighthouse keeper is paid"), nil
		}
		return reads(ctx, req)
	})
	job := must(c.Run(ctx, usho.Request{Team: judged(model), Task: "Which are paid?", Dir: dir}))
	want(t, job, usho.Done, "Yes, in 1 of 2:\n\n- `letter.png`")
	want(t, job, usho.Done, "`letter.png`, read by OCR: “The lighthouse keeper is paid”")
}

func TestASurveyThatIsDoneAgainListsEveryFile(t *testing.T) {
	ctx, c := setup(t)
	dir := t.TempDir()
	for name, content := range map[string]string{"a.txt": "It renews.", "c.txt": "It is misquoted.", "empty.txt": ""} {
		writeFile(t, dir, name, content)
	}
	crew := judged(surveyor(`{"first":"Does it renew?","with":"yes or no","then":"filter"}`, concludesNone))
	job := must(c.Run(ctx, usho.Request{Team: crew, Task: "Which renew?", Dir: dir}))
	writeFile(t, dir, "a.txt", "It has changed.")
	writeFile(t, dir, "c.txt", "It ends.")
	job = must(c.Fork(ctx, job.ID, usho.ForkOptions{Failed: true, Message: "Look harder.", Team: crew}))
	const lists = "No, in 1 of 3:\n\n- `c.txt`\n\nNothing found, in 1 of 3:\n\n- `empty.txt`\n\nChanged after it was read, in 1 of 3:\n\n- `a.txt`"
	if want(t, job, usho.Done, lists); job.Outcome != usho.OutcomeDone {
		t.Errorf("it is %s", job.Outcome)
	}
}

func TestASurveyLosesNoFileToASummary(t *testing.T) {
	ctx, c := setup(t)
	dir := t.TempDir()
	for i := range 60 {
		writeFile(t, dir, fmt.Sprintf("%d.txt", i), "It renews"+strings.Repeat(" again", 50))
	}
	model := described{surveyor(`{"first":"Does it renew?","with":"yes or no","then":"filter"}`, concludesNone), llm.Info{Tools: true, Context: 4096}}
	job := must(c.Run(ctx, usho.Request{Team: judged(model), Task: "Which renew?", Dir: dir}))
	if want(t, job, usho.Done, "Yes, in 60 of 60"); job.Usage.ModelCalls != 3+2*60 {
		t.Errorf("it took %d calls", job.Usage.ModelCalls)
	}
}

func TestAClaimThatItsQuoteDoesNotSupportIsNoAnswer(t *testing.T) {
	ctx, c := setup(t)
	dir := t.TempDir()
	writeFile(t, dir, "a.txt", "The sky is blue.")
	for _, k := range []struct {
		reply llm.Message
		calls int
		want  string
	}{
		{citing("In May.", "a.txt", 0, "The sky is blue."), 6, "No source found. These quotes came nearest, but were judged not to support an answer.\n\nSources:\n\n1. `a.txt`: “The sky is blue”"},
		{llmtest.Say(`{"citations":[],"answer":"In May."}`), 1, "No source found."},
		{llmtest.Say(`{"citations":[],"answer":"No source found, but it is in May."}`), 1, "No source found."},
	} {
		model := surveyor("", func(context.Context, llm.Request) (llm.Message, error) { return k.reply, nil })
		job := must(c.Run(ctx, usho.Request{Team: judged(model), Task: "When is rent due?", Dir: dir}))
		if job.Answer != k.want || job.Usage.ModelCalls != k.calls || strings.Contains(string(job.Output), "May") {
			t.Errorf("%s: %d calls gave %q%s", k.reply.Text, job.Usage.ModelCalls, job.Answer, job.Error)
		}
	}
}

func TestAnAnswerWithoutATrueSource(t *testing.T) {
	ctx, c := setup(t)
	dir := folder(t, "contract.docx")
	for _, k := range []struct {
		reply  llm.Message
		tries  int
		status usho.Status
		calls  int
		want   string
	}{
		{citing("Never.", "contract.docx", 0, "It never ends."), 0, usho.Failed, 3, "the quote is not in contract.docx"},
		{citing("Never.", "nosuch.md", 9999, "It never ends."), 1, usho.Failed, 1, "nosuch.md: no such file"},
		{llmtest.Say(`{"answer":"No source found. Ask the harbour.","citations":[]}`), 0, usho.Done, 1, "No source found. Ask the harbour."},
		{llmtest.Say(`{"answer":"The files do not say."}`), 0, usho.Done, 1, "No source found. The files do not say."},
		{llmtest.Say(`{"answer":"Never.","citations":[]}`), 0, usho.Done, 1, "No source found. Never."},
	} {
		crew := builtin("documents", llmtest.Func(func(context.Context, llm.Request) (llm.Message, error) { return k.reply, nil }))
		crew.Coordinator.Tries = k.tries
		job := must(c.Run(ctx, usho.Request{Team: crew, Task: "When does it end?", Dir: dir}))
		if want(t, job, k.status, k.want); job.Usage.ModelCalls != k.calls || k.status == usho.Done && !strings.Contains(string(job.Output), k.want) {
			t.Errorf("%s: %d calls gave %s", k.reply.Text, job.Usage.ModelCalls, job.Output)
		}
	}
}

func TestAnAgentThatReadsAndThenQuotesNothingIsRemindedOnce(t *testing.T) {
	ctx, c := setup(t)
	model := llmtest.Func(func(_ context.Context, req llm.Request) (llm.Message, error) {
		if strings.Contains(news(req), "If none does, give no citations.") {
			return llmtest.Use(llmtest.Call("read_document", `{"path":"contract.docx"}`)), nil
		}
		return llmtest.Say(`{"citations":[],"answer":"Never."}`), nil
	})
	for tries, calls := range map[int]int{0: 3, 1: 2} {
		crew := builtin("documents", model)
		crew.Coordinator.Tries = tries
		job := must(c.Run(ctx, usho.Request{Team: crew, Task: "When does it end?", Dir: folder(t, "contract.docx")}))
		if want(t, job, usho.Done, "No source found. Never."); job.Usage.ModelCalls != calls {
			t.Errorf("with %d tries, it took %d calls", tries, job.Usage.ModelCalls)
		}
	}
}

func TestASearchGoesByMeaningWhereItCan(t *testing.T) {
	ctx, c := setup(t)
	dir, embedder := t.TempDir(), testmodel.StartEmbedder(t, nil)
	writeFile(t, dir, "a.txt", "No pets.")
	search := llmtest.Call("search_documents", `{"query":"pets"}`)
	run := func(crew *team.Team) (job usho.Job, warnings int) {
		job = must(c.Run(ctx, usho.Request{Team: crew, Task: "x", Dir: dir}))
		for event, err := range c.Watch(ctx, job.ID, usho.WatchOptions{}) {
			for _, e := range must(event, err).Entries {
				warnings += strings.Count(e.Text, "searched by their words alone")
			}
		}
		return job, warnings
	}
	model := relay(search, llmtest.Call("search_documents", `{"query":"no pets"}`))
	job, warnings := run(solo(model, "search_documents"))
	if want(t, job, usho.Done, "[a.txt]"); warnings != 1 || strings.Contains(job.Answer, "words alone") {
		t.Errorf("with no model, %d warnings and %q", warnings, job.Answer)
	}
	job, warnings = run(embeddingAt(solo(model, "search_documents"), embedder))
	if want(t, job, usho.Done, "[a.txt]"); warnings != 0 || len(embedder.Calls()) != 3 || job.Usage.ModelCalls != 2+3 {
		t.Errorf("%d warnings, and %+v for %q", warnings, job.Usage, embedder.Calls())
	}
}

func TestTextInATaskTakesOneCall(t *testing.T) {
	ctx, c := setup(t)
	dir := folder(t, "contract.docx", "scan.png")
	writeFile(t, dir, "{text}.txt", "It says {file}.")
	writeFile(t, dir, "cut.docx", "PK\x03\x04")
	writeFile(t, dir, "empty.txt", "")
	model := described{info: llm.Info{Name: "test/m", Tools: true}, Func: func(_ context.Context, req llm.Request) (llm.Message, error) {
		return llmtest.Say(fmt.Sprintf("%d tools, %d images: %s", len(req.Tools), len(req.Messages[0].Parts), req.Messages[0].Text)), nil
	}}
	check := func(job usho.Job, calls int, wants map[string]string) {
		t.Helper()
		got := outcomes(ctx, c, job)
		for file, want := range wants {
			if !strings.HasPrefix(got[file], want) || job.Usage.ModelCalls != calls {
				t.Errorf("%s, after %d calls: got %q, want %q", file, job.Usage.ModelCalls, got[file], want)
			}
		}
	}
	req := usho.Request{Team: builtin("default", model), Task: "{file} {{text}}: {text}!", Dir: dir, Each: usho.Each{Files: "*"}}
	first := must(c.Run(ctx, req))
	check(first, 2, map[string]string{
		"{text}.txt":    "done: 0 tools, 0 images: {text}.txt {text}: It says {file}.!",
		"contract.docx": "done: 0 tools, 0 images: contract.docx {text}: # Mooring agreement",
		"scan.png":      "failed: scan.png is an image, and the model test/m can't see images",
		"cut.docx":      "failed: cut.docx: it is damaged",
		"empty.txt":     "failed: empty.txt: it has no text",
	})

	// A worker that would only be told by its tool that it can't read a file is not left to call that done.
	req.Task = "Summarise {file}."
	check(must(c.Run(ctx, req)), 3, map[string]string{
		"contract.docx": "done: 4 tools", "empty.txt": "done", "scan.png": "failed: scan.png is an image", "cut.docx": "failed: cut.docx: it is damaged",
	})
	ocr := tool.New("ocr", "", tool.Read, func(context.Context, struct{}) (string, error) { return "", nil })
	req.Team = editWorker(teamOf(model, model, ocr), func(a *team.Agent) { a.Tools = append(a.Tools, "read_file") })
	check(must(c.Run(ctx, req)), 5, map[string]string{"scan.png": "done: 2 tools"})

	var refused atomic.Bool
	req.Each.Files, req.Team = "*.png", builtin("default", turnsOutBlind{&refused, func(context.Context, llm.Request) (llm.Message, error) {
		refused.Store(true)
		return llmtest.Say("I saw nothing."), nil
	}})
	check(must(c.Run(ctx, req)), 1, map[string]string{"scan.png": "failed: scan.png is an image"})

	model.info.Vision = true
	check(must(c.Fork(ctx, first.ID, usho.ForkOptions{Failed: true, Team: builtin("default", model)})), 1, map[string]string{
		"scan.png": "done: 0 tools, 1 images: scan.png {text}: (See the attached image.)",
	})
}

func TestALongTextIsReadInParts(t *testing.T) {
	ctx, c := setup(t)
	const window, amounts = 2000, 300
	var long strings.Builder
	for range amounts {
		long.WriteString("Nothing else of note happened on that day, or on the day after it. The sum was $1.\n\n")
	}
	dir := t.TempDir()
	writeFile(t, dir, "long.txt", long.String())
	var padding, combined atomic.Int32
	model := described{info: llm.Info{Context: window, Tools: true}, Func: func(_ context.Context, req llm.Request) (llm.Message, error) {
		task, total := req.Messages[0].Text, 0
		if len(req.System)+len(task) > 3*window || !strings.HasPrefix(task, "Add up: ") || padding.Load() < 0 {
			return llm.Message{}, fmt.Errorf("a task of %d bytes was refused", len(task))
		}
		for _, amount := range regexp.MustCompile(`\$(\d+)`).FindAllStringSubmatch(task, -1) {
			total += int(must(json.Number(amount[1]).Int64()))
		}
		if strings.Contains(task, "Combine them") {
			combined.Add(1)
		}
		if req.Output != nil {
			return llmtest.Say(fmt.Sprintf(`{"total":%d}`, total)), nil
		}
		return llmtest.Say(fmt.Sprintf("$%d%s.", total, strings.Repeat(" so", int(padding.Load())))), nil
	}}
	req := usho.Request{
		Team: builtin("default", model), Task: "Add up: {text}", Dir: dir, Each: usho.Each{Files: "*"},
		Output: json.RawMessage(`{"type":"object","properties":{"total":{"type":"integer"}},"required":["total"]}`),
	}
	for _, k := range []struct {
		padding int32
		levels  bool // the parts' answers are themselves too long for one call
		want    string
	}{
		{0, false, `done: {"total":300}`}, {150, true, `done: {"total":300}`},
		{1000, false, "are too long to combine"}, {-1, false, "failed: part 1 of "},
	} {
		padding.Store(k.padding)
		combined.Store(0)
		job := must(c.Run(ctx, req))
		if got := outcomes(ctx, c, job)["long.txt"]; !strings.Contains(got, k.want) || combined.Load() > 1 != k.levels || job.Counts.Total != 1 {
			t.Errorf("%+v: got %q, with %d calls that combine and %+v", k, got, combined.Load(), job.Counts)
		}
	}
}

func TestFileToolsReadDocuments(t *testing.T) {
	ctx, c := setup(t)
	dir := folder(t, "contract.docx", "scan.png")
	run := func(crew *team.Team) usho.Job { return must(c.Run(ctx, usho.Request{Team: crew, Task: "x", Dir: dir})) }
	call := func(name, arguments string) usho.Job { return run(solo(relay(llmtest.Call(name, arguments)), name)) }
	if a, b := call("read_file", `{"path":"contract.docx"}`), call("read_document", `{"path":"contract.docx"}`); a.Answer != b.Answer || !strings.Contains(a.Answer, "ninety") {
		t.Errorf("read_file gives %q, and read_document %q", a.Answer, b.Answer)
	}
	want(t, call("search_files", `{"pattern":"ninety"}`), usho.Done, "contract.docx:7:   1.2 Either side")
	want(t, call("read_file", `{"path":"contract.docx","offset":7,"limit":1}`), usho.Done, "7\t  1.2 Either side")

	own := solo(relay(llmtest.Call("read_document", `{}`)), "read_document")
	own.Funcs = []tool.Tool{tool.New("read_document", "", tool.Read, func(context.Context, struct{}) (string, error) { return "the team's own", nil })}
	want(t, run(own), usho.Done, "the team's own")

	for _, native := range []bool{true, false} { // guidance rewrites the request, and must keep the image
		sees := described{info: llm.Info{Vision: true, Tools: native}, Func: func(_ context.Context, req llm.Request) (llm.Message, error) {
			if parts := req.Messages[len(req.Messages)-1].Parts; len(parts) == 1 {
				return llmtest.Say("I see " + parts[0].MediaType), nil
			}
			return llmtest.Use(llmtest.Call("read_file", `{"path":"scan.png"}`)), nil
		}}
		want(t, run(solo(sees, "read_file")), usho.Done, "I see image/png")
	}
}

func TestAQuoteFromAScanIsASource(t *testing.T) {
	ctx, c := setup(t)
	model := described{info: llm.Info{Tools: true, Vision: true}, Func: func(_ context.Context, req llm.Request) (llm.Message, error) {
		switch last := req.Messages[len(req.Messages)-1]; {
		case len(req.Tools) == 0:
			return llmtest.Say("This agreement renews by itself each year."), nil
		case len(last.Parts) == 0:
			return llmtest.Use(llmtest.Call("read_document", `{"path":"scan.png"}`)), nil
		}
		return citing("Yes.", "scan.png", 0, "renews by itself"), nil
	}}
	crew := solo(model, "read_document")
	crew.Coordinator.Cite = true
	job := must(c.Run(ctx, usho.Request{Team: crew, Task: "Does it renew?", Dir: folder(t, "scan.png")})) // too blurred for Tesseract
	if want(t, job, usho.Done, "`scan.png`, read by OCR: “renews by itself”"); job.Usage.ModelCalls != 3 || !strings.Contains(string(job.Output), `"ocr":true`) {
		t.Errorf("%d calls gave %s", job.Usage.ModelCalls, job.Output)
	}
}

func TestEachFileLeavesOutLitterUnlessItIsNamed(t *testing.T) {
	ctx, c := setup(t)
	dir := t.TempDir()
	for _, name := range []string{"a.txt", ".github/b.txt", "~$a.txt", "__MACOSX/._a.txt", ".Trash-1000/files/old.txt"} {
		writeFile(t, dir, name, "It renews.")
	}
	crew := builtin("default", llmtest.Func(func(context.Context, llm.Request) (llm.Message, error) { return llmtest.Say("Read."), nil }))
	for glob, want := range map[string]string{"**/*.txt": ".github/b.txt a.txt", ".Trash*/**": ".Trash-1000/files/old.txt"} {
		job := must(c.Run(ctx, usho.Request{Team: crew, Task: "{text}", Dir: dir, Each: usho.Each{Files: glob}}))
		if got := strings.Join(slices.Sorted(maps.Keys(outcomes(ctx, c, job))), " "); got != want {
			t.Errorf("%s gave %s", glob, got)
		}
	}
}
