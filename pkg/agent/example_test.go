package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/usho/usho/pkg/agent"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/tool"
)

func ExampleAgent_Ask() {
	type place struct {
		City string `json:"city"`
	}
	weather := tool.New("weather", "Today's weather in a city.", tool.Read, func(_ context.Context, p place) (string, error) {
		fmt.Println("looking up", p.City)
		return "sunny", nil
	})
	a := agent.Agent{
		Instructions: "Answer questions about the weather.",
		Tools:        []tool.Tool{weather},
		// A script stands in for a provider's model, such as one from ollama.New.
		Model: llmtest.Script(llmtest.Use(llmtest.Call("weather", `{"city":"Gifu"}`)), llmtest.Say("It is sunny.")),
	}
	outcome, err := a.Ask(context.Background(), "How is the weather in Gifu?")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome.Answer)
	// Output:
	// looking up Gifu
	// It is sunny.
}

// A call that needs approval makes Run return. After the decision, Run goes on from there.
func ExampleHistory_Decide() {
	deploy := tool.New("deploy", "Deploy the site.", tool.Write, func(context.Context, struct{}) (string, error) {
		return "deployed", nil
	})
	deploy.Approve = true
	a := agent.Agent{
		Tools: []tool.Tool{deploy},
		Model: llmtest.Script(llmtest.Use(llmtest.Call("deploy", `{}`)), llmtest.Say("The site is live.")),
	}
	ctx := context.Background()
	h := agent.NewHistory("job", "run", nil, agent.Entry{Kind: agent.KindTask, Text: "Deploy the site."})
	for {
		outcome, err := a.Run(ctx, h)
		if err != nil {
			log.Fatal(err)
		}
		if !outcome.Pending() {
			fmt.Println(outcome.Answer)
			return
		}
		for _, ask := range outcome.Asks {
			fmt.Println("approving", ask.Preview.Text)
			if err := h.Decide(ctx, ask.ID, true, ""); err != nil {
				log.Fatal(err)
			}
		}
	}
	// Output:
	// approving deploy {}
	// The site is live.
}
