package wire

import (
	"encoding/base64"
	"slices"

	"github.com/usho/usho/pkg/llm"
)

// blindTexts are how servers refuse an image for a model that can't see, some of them with a 500.
var blindTexts = []string{
	"image input", "image_url is only supported", "not a multimodal model", "not support image", "not support multimodal",
	"not support vision", "unknown variant `image_url`", "at most 0 image",
}

const blindFix = "the model can't see images: use one that can, or run OCR on the file first"

// Blind returns the error for a request with images, to a model that is known not to see.
func (t *Target) Blind(req llm.Request) error {
	if slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return len(m.Parts) > 0 }) {
		return t.Errorf(llm.FaultRequest, blindFix)
	}
	return nil
}

// UserImages moves the images of tool messages to a user message after the last result of
// their step, which is the one place where every API takes them.
func UserImages(messages []llm.Message) (out []llm.Message) {
	var parts []llm.Part
	for i, m := range messages {
		if m.Role == llm.RoleTool {
			parts, m.Parts = append(parts, m.Parts...), nil
		}
		out = append(out, m)
		if len(parts) > 0 && (i+1 == len(messages) || messages[i+1].Role != llm.RoleTool) {
			out, parts = append(out, llm.Message{Role: llm.RoleUser, Text: "The images of those results, in order:", Parts: parts}), nil
		}
	}
	return out
}

// Base64 is a part's data as JSON carries it.
func Base64(p llm.Part) string { return base64.StdEncoding.EncodeToString(p.Data) }

// DataURL is a part as OpenAI's APIs take it.
func DataURL(p llm.Part) string { return "data:" + p.MediaType + ";base64," + Base64(p) }
