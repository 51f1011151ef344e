package ollama_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/ollama"
)

func ExampleNew() {
	// A stand-in, so that the example runs anywhere. Leave out the URL to use the local Ollama.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `{"message":{"content":"Lima."},"done":true}`)
	}))
	defer server.Close()

	model := ollama.New(llm.Endpoint{URL: server.URL, Context: 8192}, "qwen3")
	reply, err := model.Generate(context.Background(), llm.Request{
		Messages: []llm.Message{{Role: llm.RoleUser, Text: "What is the capital of Peru?"}},
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(reply.Message.Text)
	// Output: Lima.
}
