package conformance

import (
	"net/http"
	"strings"
	"testing"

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

func TestAModelThatCannotSeeSaysSo(t *testing.T) {
	blind := ollamaAPI.serve(t, turn{text: "Done."})
	blind.show = `{"capabilities":["completion","tools"]}`
	for _, s := range []*server{
		blind,
		openAIAPI.serve(t, turn{status: http.StatusInternalServerError, message: "image input is not supported - hint: you may need to provide the mmproj"}),
		openAIAPI.serve(t, turn{status: http.StatusBadRequest, message: "Invalid content type. image_url is only supported by certain models."}),
		deepSeekAPI.serve(t, turn{status: http.StatusBadRequest, message: "unknown variant `image_url`, expected `text`"}),
	} {
		_, err := s.model().Generate(t.Context(), withImages())
		if err == nil || llm.FaultOf(err) != llm.FaultRequest || !strings.Contains(err.Error(), "can't see images") || len(s.requests()) > 1 {
			t.Errorf("%s: %v, after %d requests", s.name, err, len(s.requests()))
		}
	}
	info, _ := blind.model().Info(t.Context())
	equal(t, "vision, and requests", []any{info.Vision, len(blind.requests())}, []any{false, 0})
}
