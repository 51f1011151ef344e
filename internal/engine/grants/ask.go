package grants

import (
	"context"
	"errors"
	"strings"

	"github.com/usho/usho/internal/caller"
	"github.com/usho/usho/pkg/tool"
)

func askUser() tool.Tool {
	type args struct {
		Question string   `json:"question"`
		Options  []string `json:"options,omitempty"`
	}
	description := "Ask the user a question, and wait for the answer. Use it when the task is unclear, or the choice is theirs."
	return tool.New("ask_user", description, tool.Read, func(ctx context.Context, a args) (string, error) {
		if a.Question = strings.TrimSpace(a.Question); a.Question == "" {
			return "", errors.New("the question is empty")
		}
		answer, err := caller.From(ctx).Ask(a.Question, a.Options)
		if answer.Declined {
			return "", errors.New(strings.TrimSuffix("the user declined to answer: "+answer.Text, ": "))
		}
		return answer.Text, err
	})
}
