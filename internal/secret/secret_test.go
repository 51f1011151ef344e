package secret

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func load(t *testing.T, content string) *Env {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, ".env"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	env, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return env
}

const sample = `# keys
export A=pa$$W0rd${X}

B = two words # why
C="say \"hi\"\n\$5 C:\dir" # why
D='$HOME\n # kept'
E="one
two"
F=
G=a#b==
BARE
app.log-level: 日本語
`

func TestReadsFilesAsPeopleSaveThem(t *testing.T) {
	want := map[string]string{
		"A": "pa$$W0rd${X}", "B": "two words", "C": "say \"hi\"\n$5 C:\\dir", "D": `$HOME\n # kept`,
		"E": "one\ntwo", "F": "", "G": "a#b==", "app.log-level": "日本語",
	}
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for form, content := range map[string]string{"plain": sample, "BOM and CRLF": "\uFEFF" + crlf, "UTF-16": utf16, "unended": strings.TrimSpace(sample)} {
		if got := load(t, content).file; !maps.Equal(got, want) {
			t.Errorf("%s: got %q", form, got)
		}
	}
}

func TestErrorsShowNoValue(t *testing.T) {
	for _, line := range []string{"sk-hunter2", `K="hunter2`, `K='x'hunter2`, "my key=hunter2", "=hunter2"} {
		_, err := parse("\nA=1\n" + line + "\nB=hunter2\n")
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestNoFile(t *testing.T) {
	virtualenv := t.TempDir()
	if err := os.Mkdir(filepath.Join(virtualenv, ".env"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{t.TempDir(), virtualenv} {
		if env, err := Load(dir); err != nil || env.Redact("text") != "text" {
			t.Errorf("%s: %v", dir, err)
		}
	}
}

func TestExpand(t *testing.T) {
	t.Setenv("BOTH", "process")
	t.Setenv("BLANK", "")
	env := load(t, "BOTH=file\nBLANK=${BOTH}")
	if got, err := env.Expand("${BOTH} $BOTH $ ${BLANK}"); got != "process $BOTH $ ${BOTH}" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for s, want := range map[string]string{"${NOT_SET}": "NOT_SET is not set", "${A:-hunter2}": "${API_KEY}", "${hunter2": "${API_KEY}"} {
		if _, err := env.Expand(s); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", s, err)
		}
	}
}

func TestRedact(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "sk-contract")
	t.Setenv("NATS_URL", "nats://a:4222,nats://u:nats-pass@b:4222")
	t.Setenv("LATER", "handed/out&\"")
	t.Setenv("HOME", "/home/someone")
	env := load(t, "DEBUG=true\nN=1\nHOST=localhost\nMAX_TOKENS=100000\nPASS=hunter2\nLONG=hunter2-and-more\nDB=pg://u:db-pass@h/x")
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() { env.Redact("x"); _, _ = env.Expand("${LATER} ${HOME}") })
	}
	wg.Wait()
	for _, s := range []string{"sk-contract", "nats-pass", "hunter2", "hunter2-and-more", "db-pass", `handed/out&"`, "handed%2Fout%26%22", `handed/out\u0026\"`} {
		if got := env.Redact("<" + s + ">"); got != "<[redacted]>" {
			t.Errorf("%s became %s", s, got)
		}
	}
	const ordinary = "true 1 localhost 100000 /home/someone nats://a:4222"
	if got := env.Redact(ordinary); got != ordinary {
		t.Errorf("got %s", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, s string) {
		_, _ = parse(s)
		if strings.Contains(s, "\r") {
			return
		}
		if got, err := parse(`K="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"`); got["K"] != s || err != nil {
			t.Errorf("%q came back as %q, %v", s, got["K"], err)
		}
	})
}
