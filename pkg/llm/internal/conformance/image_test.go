package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/usho/usho/pkg/llm"
)

// withImages has an image in its task, and one in the first of two results.
func withImages() llm.Request {
	req := request()
	req.Messages = []llm.Message{
		{Role: llm.RoleUser, Text: "Compare them.", Parts: []llm.Part{{MediaType: "image/png", Data: []byte("one")}}},
		{Role: llm.RoleAssistant, Calls: []llm.Call{{ID: "a", Name: "read", Arguments: []byte("{}")}, {ID: "b", Name: "read", Arguments: []byte("{}")}}},
		{Role: llm.RoleTool, CallID: "a", Tool: "read", Text: "A scan.", Parts: []llm.Part{{MediaType: "image/jpeg", Data: []byte("two")}}},
		{Role: llm.RoleTool, CallID: "b", Tool: "read", Text: "Text."},
		{Role: llm.RoleUser, Text: "Answer now.", Aside: true},
	}
	return req
}

func TestImagesGoInUserMessages(t *testing.T) {
	const urls = `["data:image/png;base64,b25l","data:image/jpeg;base64,dHdv"]`
	each(t, func(t *testing.T, a api) {
		s := a.serve(t, turn{text: "Done."})
		generate(t, s.model(), withImages())
		path, want := `messages.#(role=="user")#.content.#.image_url.url`, urls
		switch a.path {
		case ollamaAPI.path:
			path, want = `messages.#(role=="user")#.images`, `["b25l","dHdv"]`
		case responsesAPI.path:
			path = `input.#(role=="user")#.content.#(type=="input_image")#.image_url`
		case anthropicAPI.path:
			path, want = `messages.#(role=="user")#.content.#(type=="image")#.source.[type,media_type,data]`, `["base64","image/png","b25l","base64","image/jpeg","dHdv"]`
		case geminiAPI.path:
			path, want = `contents.#(role=="user")#.parts.#(inlineData)#.inlineData.[mimeType,data]`, `["image/png","b25l","image/jpeg","dHdv"]`
		}
		equal(t, "images", s.last().body.Get(path+`|@flatten:{"deep":true}`).Raw, want)
		equal(t, "results", s.last().results, []string{"A scan.", "Text."})
		equal(t, "the last words are kept", strings.Contains(s.last().body.Raw, "Answer now."), true)
	})
}

func TestAModelThatCannotSee(t *testing.T) {
	for _, c := range []struct {
		api     api
		refusal string
	}{
		{ollamaAPI, "no image may get this far"},
		{openAIAPI, "Invalid content type. image_url is only supported by certain models."},
		{responsesAPI, "This model does not support image inputs."},
		{deepSeekAPI, "unknown variant `image_url`, expected `text`"},
	} {
		s, req := c.api.serve(t, turn{text: "Done."}), withImages()
		s.show = `{"capabilities":["completion","tools"]}`
		s.refusals = append(s.refusals, func(b gjson.Result) string {
			return choose(strings.Contains(b.Raw, "b25l") || strings.Contains(b.Raw, "dHdv"), c.refusal, "")
		})
		m := s.model()
		if _, err := m.Generate(t.Context(), req); err == nil || llm.FaultOf(err) != llm.FaultRequest || !strings.Contains(err.Error(), "can't see images") {
			t.Errorf("%s, with an image in the task: %v", s.name, err)
		}
		req.Messages[0].Parts = nil
		generate(t, m, req)
		info, _ := m.Info(t.Context())
		equal(t, s.name+" is told, and is then known not to see", []bool{strings.Contains(s.last().results[0], "can't see images"), info.Vision}, []bool{true, false})
	}
	s := openAIAPI.serve(t, turn{status: http.StatusInternalServerError, message: "image input is not supported - hint: you may need to provide the mmproj"})
	_, err := s.model().Generate(t.Context(), withImages())
	equal(t, "llama.cpp's refusal is no outage", llm.FaultOf(err), llm.FaultRequest)
}
