package llmtest_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
)

func ExampleScript() {
	model := llmtest.Script(llmtest.Say("first"), llmtest.Say("second"))
	var req llm.Request
	for range 3 {
		req.Messages = append(req.Messages, llm.Message{Role: llm.RoleUser, Text: "Go on."})
		reply, err := model.Generate(context.Background(), req)
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(reply.Message.Text)
		req.Messages = append(req.Messages, reply.Message)
	}
	// Output:
	// first
	// second
	// the script has 2 replies, and one more was asked for
}

func ExampleFunc() {
	model := llmtest.Func(func(_ context.Context, req llm.Request) (llm.Message, error) {
		return llmtest.Say(strings.ToUpper(req.Messages[0].Text)), nil
	})
	reply, err := model.Generate(context.Background(), llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "hello"}}})
	fmt.Println(reply.Message.Text, err)
	// Output: HELLO <nil>
}
