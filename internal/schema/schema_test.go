package schema

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func verdict(schema, doc string) string {
	if err := Validate([]byte(schema), []byte(doc)); err != nil {
		return err.Error()
	}
	return ""
}

// The files hold one model, as Pydantic and Zod wrote it for each of their targets.
func TestGeneratedSchemas(t *testing.T) {
	const good = `{"label":"a","n":1,"note":null,"point":[1.5,"x"],"tree":{"name":"r","children":[{"name":"c","children":[]}]},
		"pet":{"kind":"dog","bark":true},"emoji":"🙂","wait":"PT5M"}`
	files, _ := filepath.Glob("testdata/*.json")
	if len(files) == 0 {
		t.Fatal("no schemas")
	}
	for _, file := range files {
		raw, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		cases := []struct{ old, new, want string }{
			{"", "", ""},
			{`"a"`, `"c"`, `label must be "a" or "b", not "c"`},
			{`"n":1`, `"n":0`, `n must be more than 0, not 0`},
			{`null`, `5`, `note must be null or a string, not 5`},
			{`"x"]`, `true]`, `point[1] must be `},
			{`"name":"c"`, `"name":7`, `tree.children[0].name must be a string, not 7`},
			{`"dog"`, `"cow"`, `pet.kind must be "cat" or "dog", not "cow"`},
			{`,"bark":true`, ``, `pet is missing "bark"`},
		}
		if strings.Contains(file, "zod") {
			cases = append(cases, struct{ old, new, want string }{"🙂", "x", "emoji must be text that matches"})
		}
		for _, c := range cases {
			if got := verdict(string(raw), strings.Replace(good, c.old, c.new, 1)); !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
				t.Errorf("%s with %s: got %q, want %q", file, c.new, got, c.want)
			}
		}
	}
}

func TestEveryDraft(t *testing.T) {
	for _, draft := range []string{
		"http://json-schema.org/draft-04/schema#", "http://json-schema.org/draft-06/schema#", "https://json-schema.org/draft-07/schema",
		"https://json-schema.org/draft/2019-09/schema", "https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/schema#",
	} {
		schema := `{"$schema":"` + draft + `","required":["a"],"properties":{"a":{"$ref":"#/definitions/mail"}},"definitions":{"mail":{"type":"string","format":"email"}}}`
		if good, bad := verdict(schema, `{"a":"a format is only a note"}`), verdict(schema, `{"a":1}`); good != "" || bad != "a must be a string, not 1" {
			t.Errorf("%s: %q and %q", draft, good, bad)
		}
	}
}

func TestValidate(t *testing.T) {
	for _, c := range []struct{ schema, doc, want string }{
		{``, `5`, ``},
		{`{"multipleOf":0.01}`, `19.99`, ``},
		{`{"type":"object","required":null,"properties":null}`, `{}`, ``},
		{`{"required":["a","a"]}`, `{}`, `the value is missing "a"`},
		{`{"properties":{"format":{"const":{"format":"x"}}},"additionalProperties":false}`, `{"format":{"format":"x"}}`, ``},
		{`{"additionalProperties":false}`, `{"b":1,"a":2}`, `the value must not have "a" or "b"`},
		{`{"allOf":[{"type":"string"}],"nullable":true}`, `null`, ``},
		{`{"anyOf":[{"enum":["a","b"]},{"type":"null"}]}`, `"c"`, `the value must be "a" or "b", not "c"`},
		{`{"anyOf":[{"type":"string","maxLength":2},{"type":"null"}]}`, `"abc"`, `the value must have 2 or fewer characters, not 3`},
		{`{"pattern":"^(?!^[-+.]*$)[+-]?0*\\d*\\.?\\d*$"}`, `"1.5"`, ``},
		{`{"pattern":"^[\\u4e00-\\u9fa5\\_]+$"}`, `"日_本"`, ``},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","items":{"$ref":"#n"},"definitions":{"n":{"id":"#n","maximum":1000}}}`, `[1001]`, `[0] must be at most 1000, not 1001`},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"a":{"id":"x"},"b":{"id":"x"}}}`, `{}`, ``},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","id":"A","items":{"id":"B","items":{"$ref":"#/definitions/C"}},"definitions":{"C":{"id":"C","maximum":1}}}`, `[[2]]`, `[0][0] must be at most 1, not 2`},
		{`{"items":{"enum":[0]}}`, `[1,1,1,1,1,1]`, `[0] must be 0, not 1; [1] must be 0, not 1; [2] must be 0, not 1; [3] must be 0, not 1; [4] must be 0, not 1; and more`},
		{`{"items":{"$ref":"#"}}`, strings.Repeat("[", 3000) + strings.Repeat("]", 3000), `it is nested more than 256 deep`},
		{`{"anyOf":[{"items":{"$ref":"#"},"minItems":2},{"items":{"$ref":"#"}}]}`, strings.Repeat("[", 60) + strings.Repeat("]", 60), errTooCostly.Error()},
		{`{"pattern":"^(?=a)(a|a?)+$"}`, `"` + strings.Repeat("a", 60) + `!"`, errTooCostly.Error()},
	} {
		if got := verdict(c.schema, c.doc); got != c.want {
			t.Errorf("%s on %.40s: got %q, want %q", c.schema, c.doc, got, c.want)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a $ref was fetched") }))
	defer server.Close()
	file, _ := filepath.Abs("testdata/pydantic-2.json")
	doubling := `{"$ref":"#/$defs/0","$defs":{"40":{}`
	for i := range 40 {
		doubling += fmt.Sprintf(`,"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1)
	}
	for schema, want := range map[string]string{
		strings.Repeat(`{"items":`, 3000) + "{}" + strings.Repeat("}", 3000): "nested 3001 deep, and the limit is 256",
		`{"anyOf":[{}` + strings.Repeat(",{}", maxObjects) + "]}":            "the limit is 10000",
		doubling + "}}":                 "too many steps",
		`{"$ref":"#"}`:                  "leads back to itself",
		`{"$ref":"` + server.URL + `"}`: "points outside",
		`{"$ref":"file://` + filepath.ToSlash(file) + `"}`: "points outside",
		`{"$ref":"testdata/pydantic-2.json"}`:              `"testdata/pydantic-2.json" points outside`,
		`{"$ref":"#/missing"}`:                             "#/missing",
		`{"properties":{"a":{"minimum":"1"}}}`:             `properties.a.minimum must be a number, not "1"`,
		`{"pattern":"("}`:                                  "pattern is not a valid regex",
		`[]`:                                               "must be a boolean or an object",
	} {
		if err := Check([]byte(schema)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.60s: got %v, want %q", schema, err, want)
		}
	}
}
