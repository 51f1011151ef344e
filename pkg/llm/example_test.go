package llm_test

import (
	"context"
	"fmt"

	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
)

// metered is a wrapper of one's own: it prints what each request cost.
type metered struct{ llm.Model }

func (m metered) Generate(ctx context.Context, req llm.Request) (llm.Reply, error) {
	reply, err := m.Model.Generate(ctx, req)
	for _, u := range reply.Usage { // a failed request may have cost something too
		fmt.Printf("%s: %d in, %d out\n", u.Model, u.Input, u.Output)
	}
	return reply, err
}

func ExampleModel() {
	var model llm.Model = metered{llmtest.Script(llmtest.Say("Lima."))}
	reply, err := model.Generate(context.Background(), llm.Request{
		Messages: []llm.Message{{Role: llm.RoleUser, Text: "What is the capital of Peru?"}},
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(reply.Message.Text)
	// Output:
	// test/scripted: 10 in, 5 out
	// Lima.
}

func ExampleFaultOf() {
	err := fmt.Errorf("step 3: %w", &llm.Error{Fault: llm.FaultOutage, Message: "overloaded"})
	fmt.Println(llm.FaultOf(err) == llm.FaultOutage)
	// Output: true
}
