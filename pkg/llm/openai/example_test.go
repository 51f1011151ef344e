package openai_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/openai"
)

func ExampleNew() {
	// A stand-in, so that the example runs anywhere. Leave out the URL to use OpenAI.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Lima."},"finish_reason":"stop"}]}`, "\n\n")
	}))
	defer server.Close()

	model := openai.New(llm.Endpoint{URL: server.URL, Key: "your key"}, "your-model")
	reply, err := model.Generate(context.Background(), llm.Request{
		Messages: []llm.Message{{Role: llm.RoleUser, Text: "What is the capital of Peru?"}},
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(reply.Message.Text)
	// Output: Lima.
}
