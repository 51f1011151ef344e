package gemini_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/gemini"
)

func ExampleNew() {
	// A stand-in, so that the example runs anywhere. Leave out the URL to use Google.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"candidates":[{"content":{"parts":[{"text":"Lima."}]},"finishReason":"STOP"}]}`, "\n\n")
	}))
	defer server.Close()

	model := gemini.New(llm.Endpoint{URL: server.URL, Key: "your key"}, "gemini-flash-latest")
	reply, err := model.Generate(context.Background(), llm.Request{
		Messages: []llm.Message{{Role: llm.RoleUser, Text: "What is the capital of Peru?"}},
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(reply.Message.Text)
	// Output: Lima.
}
