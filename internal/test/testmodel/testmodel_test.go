package testmodel_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/usho/usho/internal/test/testmodel"
	"github.com/usho/usho/pkg/llm"
	"github.com/usho/usho/pkg/llm/llmtest"
	"github.com/usho/usho/pkg/llm/openai"
)

func TestScriptSeesTheRequestAsItWasMade(t *testing.T) {
	call := llm.Call{ID: "a", Name: "look", Arguments: json.RawMessage(`{"at":"it"}`)}
	server := testmodel.Start(t, llmtest.Script(llmtest.Say("unused"), llm.Message{Text: "one\ntwo", Calls: []llm.Call{call}}))
	req := llm.Request{
		System: "Be brief.",
		Tools:  []llm.Tool{{Name: "look", Description: "Looks.", Parameters: json.RawMessage(`{"type":"object"}`)}},
		Messages: []llm.Message{
			{Role: llm.RoleUser, Text: "Go."},
			llmtest.Use(call),
			{Role: llm.RoleTool, CallID: "a", Tool: "look", Text: "seen"},
		},
	}
	reply, err := openai.New(llm.Endpoint{URL: server.URL, Key: testmodel.Key}, "scripted").Generate(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	if m := reply.Message; m.Text != "one\ntwo" || len(m.Calls) != 1 || string(m.Calls[0].Arguments) != `{"at":"it"}` {
		t.Errorf("reply = %+v", m)
	}
	got := server.Requests()[0]
	if got.System != req.System || !testmodel.Offers(got, "look") || !reflect.DeepEqual(got.Messages, req.Messages) {
		t.Errorf("the script saw %+v", got)
	}
	_, err = openai.New(llm.Endpoint{URL: server.URL, Key: "other"}, "scripted").Generate(t.Context(), req)
	if llm.FaultOf(err) != llm.FaultSetup {
		t.Errorf("with a wrong key: %v", err)
	}
}
