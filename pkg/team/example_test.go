package team_test

import (
	"fmt"

	"github.com/usho/usho/pkg/team"
)

func ExampleLoad() {
	t, err := team.Load("review")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(t.Names())
	// Output: [coordinator reviewer]
}

func ExampleParse() {
	_, err := team.Parse([]byte(`
workers:
  math:
    tools: [calculater]
`))
	fmt.Println(err)
	// Output: line 4: workers.math.tools[0]: unknown tool "calculater"; did you mean "calculator"?
}
