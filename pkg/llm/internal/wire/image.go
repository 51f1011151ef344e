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

// imagesPart is the name under which a target remembers that it has refused images.
const imagesPart = "images"

// Sees reports whether the server has yet to refuse an image of a result.
func (t *Target) Sees() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.refused[imagesPart]
}

// Images returns the request as it is, or without the images of its results once the server has refused those.
func (o *Offer) Images(req llm.Request) llm.Request {
	if slices.ContainsFunc(req.Messages, isResultWithImages) && !o.Try(imagesPart, blindTexts...) {
		return withoutResultImages(req)
	}
	return req
}

// Blind returns a request for a model that is known not to see. A task that has images is an error.
func (t *Target) Blind(req llm.Request) (llm.Request, error) {
	if req = withoutResultImages(req); slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return len(m.Parts) > 0 }) {
		return req, t.Errorf(llm.FaultRequest, blindFix)
	}
	return req, nil
}

func isResultWithImages(m llm.Message) bool { return m.Role == llm.RoleTool && len(m.Parts) > 0 }

// withoutResultImages tells the model what it has missed, as a failed tool would, so that its run can go on.
func withoutResultImages(req llm.Request) llm.Request {
	req.Messages = slices.Clone(req.Messages)
	for i, m := range req.Messages {
		if isResultWithImages(m) {
			req.Messages[i].Parts, req.Messages[i].Text = nil, m.Text+"\n[error: nothing is attached, since "+blindFix+"]"
		}
	}
	return req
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
