package basic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/usho/usho/pkg/tool"
)

const (
	maxDocument = 512 << 10
	maxTask     = 1000 // characters
	listedDone  = 20   // how many completed items list_todos shows
)

// List stores one document of at most 512 KiB.
type List interface {
	// Update replaces the document by compare-and-swap, so change may run several times.
	// Its argument is nil at first. If it returns nil or an error, nothing is written.
	Update(ctx context.Context, change func(old []byte) ([]byte, error)) error
}

// Todos returns add_todo, list_todos and complete_todo. A call that runs again after a crash
// changes nothing more, and gives the same result.
func Todos(list List) []tool.Tool {
	type addArgs struct {
		Task string `json:"task"`
	}
	type completeArgs struct {
		ID int `json:"id"`
	}
	return []tool.Tool{
		tool.New("add_todo", "Add a task to the to-do list.", tool.Idempotent,
			func(ctx context.Context, args addArgs) (string, error) {
				return edit(ctx, list, func(t *todos) (string, error) { return t.add(args.Task, tool.CallID(ctx)) })
			}),
		tool.New("list_todos", "Show the to-do list.", tool.Read,
			func(ctx context.Context, _ struct{}) (string, error) {
				return edit(ctx, list, func(t *todos) (string, error) { return t.show(), nil })
			}),
		tool.New("complete_todo", "Mark a to-do as done, by its id.", tool.Idempotent,
			func(ctx context.Context, args completeArgs) (string, error) {
				return edit(ctx, list, func(t *todos) (string, error) { return t.complete(args.ID, tool.CallID(ctx)) })
			}),
	}
}

type todos struct {
	LastID  int    `json:"last_id"`
	Items   []todo `json:"items"`
	changed bool
}

// todo remembers the calls that changed it, to tell a repeated call from a duplicate.
type todo struct {
	ID      int    `json:"id"`
	Task    string `json:"task"`
	Done    bool   `json:"done,omitempty"`
	AddedBy string `json:"added_by,omitempty"`
	DoneBy  string `json:"done_by,omitempty"`
}

func (t todo) String() string { return fmt.Sprintf("%s (id %d)", t.Task, t.ID) }

func edit(ctx context.Context, list List, apply func(*todos) (string, error)) (result string, err error) {
	err = list.Update(ctx, func(old []byte) (_ []byte, err error) {
		var t todos
		if len(old) > 0 {
			if err := json.Unmarshal(old, &t); err != nil {
				return nil, fmt.Errorf("the stored to-do list is unreadable: %w", err)
			}
		}
		if result, err = apply(&t); err != nil || !t.changed {
			return nil, err
		}
		return t.encode()
	})
	if err != nil {
		return "", err
	}
	return result, nil
}

// encode makes room, when it must, by forgetting the oldest completed items.
func (t *todos) encode() ([]byte, error) {
	for {
		data, err := json.Marshal(t)
		if err != nil || len(data) <= maxDocument {
			return data, err
		}
		i := slices.IndexFunc(t.Items, func(item todo) bool { return item.Done })
		if i < 0 {
			return nil, errors.New("the to-do list is full: complete some tasks first")
		}
		t.Items = slices.Delete(t.Items, i, i+1)
	}
}

func (t *todos) add(task, call string) (string, error) {
	task = strings.Join(strings.Fields(task), " ")
	if task == "" || utf8.RuneCountInString(task) > maxTask {
		return "", fmt.Errorf("task must have 1 to %d characters", maxTask)
	}
	for _, item := range t.Items {
		switch {
		case call != "" && item.AddedBy == call:
			return "Added: " + item.String(), nil
		case !item.Done && strings.EqualFold(item.Task, task):
			return "Already on the list: " + item.String(), nil
		}
	}
	t.LastID++
	item := todo{ID: t.LastID, Task: task, AddedBy: call}
	t.Items, t.changed = append(t.Items, item), true
	return "Added: " + item.String(), nil
}

func (t *todos) complete(id int, call string) (string, error) {
	i := slices.IndexFunc(t.Items, func(item todo) bool { return item.ID == id })
	if i < 0 {
		return "", fmt.Errorf("no to-do has id %d; list_todos shows the ids", id)
	}
	item := &t.Items[i]
	switch {
	case !item.Done:
		item.Done, item.DoneBy, t.changed = true, call, true
	case call == "" || item.DoneBy != call:
		return "Already done: " + item.String(), nil
	}
	return "Completed: " + item.String(), nil
}

func (t *todos) show() string {
	if len(t.Items) == 0 {
		return "The to-do list is empty."
	}
	var open, done []string
	for _, item := range t.Items {
		if item.Done {
			done = append(done, "\n- "+item.String())
		} else {
			open = append(open, "\n- "+item.String())
		}
	}
	out := "Nothing is left to do."
	if len(open) > 0 {
		out = "To do:" + strings.Join(open, "")
	}
	if older := len(done) - listedDone; older > 0 {
		done = append(done[older:], fmt.Sprintf("\n- and %d older", older))
	}
	if len(done) > 0 {
		out += "\nDone:" + strings.Join(done, "")
	}
	return out
}
