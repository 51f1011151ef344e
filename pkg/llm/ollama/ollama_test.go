package ollama

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/usho/usho/pkg/llm"
)

func TestInfo(t *testing.T) {
	const small = `{"capabilities":["completion"],"model_info":{"general.architecture":"a","a.context_length":8192,"general.parameter_count":1.7e9}}`
	const large = `{"capabilities":["completion","tools"],"details":{"parameter_size":"8.2B","context_length":40960}}`
	for _, c := range []struct {
		show    string
		context int
		want    llm.Info
	}{
		{small, 32768, llm.Info{Context: 8192, Schema: true, Small: true}},
		{large, 0, llm.Info{Context: 16384, Tools: true, Schema: true}},
		{large, 32768, llm.Info{Context: 32768, Tools: true, Schema: true}},
		{`{"remote_host":"elsewhere",` + large[1:], 0, llm.Info{Context: 40960, Tools: true}},
	} {
		requests := 0
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests++
			fmt.Fprint(w, c.show)
		}))
		m := New(llm.Endpoint{URL: s.URL, Context: c.context}, "m")
		c.want.Name = "ollama/m"
		for range 2 {
			if got, err := m.Info(t.Context()); err != nil || got != c.want {
				t.Errorf("%s: got %+v, %v; want %+v", c.show, got, err, c.want)
			}
		}
		if s.Close(); requests != 1 {
			t.Errorf("asked %d times", requests)
		}
	}
}

func TestACallAllocatesLittle(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `{"message":{"content":"Hi."},"done":true}`)
	}))
	defer s.Close()
	m := New(llm.Endpoint{URL: s.URL}, "m")
	const calls = 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range calls {
		if _, err := m.Generate(t.Context(), llm.Request{}); err != nil {
			t.Fatal(err)
		}
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / calls; each > 256<<10 {
		t.Errorf("%d bytes a call", each)
	} else {
		t.Logf("%d bytes a call", each)
	}
}

func TestALoopIsCutUnlessTheLimitWasChosen(t *testing.T) {
	const sentence, copies = "Here is the answer. ", 500
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, strings.Repeat(`{"message":{"content":"`+sentence+`"}}`+"\n", copies)+`{"done":true}`)
	}))
	defer s.Close()
	for maxOutput, want := range map[int]int{0: 100, 8000: copies} {
		reply, err := New(llm.Endpoint{URL: s.URL}, "m").Generate(t.Context(), llm.Request{Settings: llm.Settings{MaxOutput: maxOutput}})
		if got := strings.Count(reply.Message.Text, sentence); err != nil || got != want || reply.Truncated != (want < copies) || len(reply.Usage) != 1 {
			t.Errorf("max_output %d: %d copies, truncated %v, usage %v, %v", maxOutput, got, reply.Truncated, reply.Usage, err)
		}
	}
}

func TestTheKeyOfASignInSignsRequests(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("OLLAMA_AUTH", "1")
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, encoded, _ := strings.Cut(r.Header.Get("Authorization"), ":")
		signature, _ := base64.StdEncoding.DecodeString(encoded)
		if !ed25519.Verify(ed25519.PublicKey(key[ed25519.SeedSize:]), []byte(r.Method+","+r.RequestURI), signature) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintln(w, `{"message":{"content":"Hi."},"done":true}`)
	}))
	defer s.Close()
	m := New(llm.Endpoint{URL: s.URL}, "m")
	if _, err := m.Generate(t.Context(), llm.Request{}); llm.FaultOf(err) != llm.FaultSetup || !strings.Contains(err.Error(), "can't be signed") {
		t.Errorf("with no key: %v", err)
	}

	der, _ := x509.MarshalPKCS8PrivateKey(key)
	if err := os.Mkdir(filepath.Join(home, ".ollama"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, ".ollama", "id_ed25519"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	if reply, err := m.Generate(t.Context(), llm.Request{}); err != nil || reply.Message.Text != "Hi." {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestSchemasSurviveTheAPI(t *testing.T) {
	for schema, want := range map[string]string{
		`{"properties":{"z":{"$ref":"#/$defs/n","description":"Count"},"a":true},"required":["z"],"$defs":{"n":{"type":"integer","minimum":1}}}`: `{"z":{"type":"integer","description":"Count (minimum 1)"},"a":{}}`,
		`{"properties":{"v":{"oneOf":[{"const":"x"},{"type":["integer","null"]}]}}}`:                                                             `{"v":{"anyOf":[{"enum":["x"]},{"type":["integer","null"]}]}}`,
		`{"allOf":[{"properties":{"a":{"type":"array","items":{"type":"string"}}}}]}`:                                                            `{"a":{"type":"array","items":{"type":"string"}}}`,
		`{"type":"object","properties":{"next":{"$ref":"#"}}}`:                                                                                   `{"next":{"type":"object","properties":{"next":{}}}}`,
		``: `{}`,
	} {
		got, err := json.Marshal(tool(llm.Tool{Parameters: json.RawMessage(schema)}).Function.Parameters.Properties)
		if err != nil || string(got) != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", schema, got, err, want)
		}
	}
}
