package examples_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/usho/usho/internal/secret"
	"github.com/usho/usho/internal/tools/command"
	"github.com/usho/usho/pkg/team"
)

func needPython(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3")
	}
}

// load returns an example's command tool, and a function that calls it as it then is.
func load(t *testing.T, example, name string) (*team.Command, func(key, value string) (string, error)) {
	t.Helper()
	needPython(t)
	file, err := team.Load(filepath.Join(example, "team.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	c := file.Tools[name]
	return &c, func(key, value string) (string, error) {
		args, _ := json.Marshal(map[string]string{key: value})
		return command.New(name, c, file.Dir, &secret.Env{}).Run(t.Context(), args)
	}
}

func TestWeather(t *testing.T) {
	c, call := load(t, "weather", "weather")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("name") == "São Paulo":
			fmt.Fprint(w, `{"results": [{"name": "São Paulo", "country": "Brazil", "latitude": -23.5, "longitude": -46.6}]}`)
		case r.FormValue("latitude") == "-23.5":
			fmt.Fprint(w, `{"current": {"temperature_2m": 21.5, "precipitation": 0, "wind_speed_10m": 9},
				"current_units": {"temperature_2m": "°C", "precipitation": "mm", "wind_speed_10m": "km/h"}}`)
		default:
			fmt.Fprint(w, `{}`)
		}
	}))
	defer server.Close()
	c.Env = map[string]string{"PLACES_URL": server.URL, "FORECAST_URL": server.URL, "no_proxy": "*"}
	if got, err := call("city", "São Paulo"); got != "São Paulo (Brazil): temperature 21.5 °C, precipitation 0 mm, wind 9 km/h" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := call("city", "Atlantis"); !strings.Contains(fmt.Sprint(err), "No city is named") {
		t.Errorf("got %v", err)
	}
}

func TestSQLiteOnlyReads(t *testing.T) {
	c, call := load(t, "sqlite", "query")
	dir := t.TempDir()
	file, other := filepath.Join(dir, "shop #1.db"), filepath.Join(dir, "other.db")
	const create = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(open('sqlite/shop.sql').read())"
	if out, err := exec.Command("python3", "-c", create, file).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, sql := range []string{"DELETE FROM sales", "SELECT 1; DROP TABLE sales", "ATTACH '" + other + "' AS o", "VACUUM INTO '" + other + "'"} {
		c.Command[2] = file
		if _, err := call("sql", sql); !strings.Contains(fmt.Sprint(err), "Only one SELECT") {
			t.Errorf("%s: got %v", sql, err)
		}
	}
	if _, err := os.Stat(other); err == nil {
		t.Error("a query made a file")
	}
	for _, c.Command[2] = range []string{file, "shop.sql"} {
		if got, err := call("sql", "SELECT sum(quantity) AS sold FROM sales"); got != "sold\n635" {
			t.Errorf("%s: got %q, %v", c.Command[2], got, err)
		}
	}
}

func TestMaintainSampleHasOneFailingTest(t *testing.T) {
	needPython(t)
	cmd := exec.Command("python3", "-B", "-m", "unittest")
	cmd.Dir = "maintain-sample"
	if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "FAILED (failures=1)") {
		t.Errorf("got %s", out)
	}
}
