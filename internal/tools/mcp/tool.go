package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/usho/usho/internal/schema"
	"github.com/usho/usho/pkg/tool"
)

const maxName = 64 // what every provider accepts

// ToolName is what a model calls a server's tool: SERVER_TOOL. Where that is too long, has
// characters that providers refuse, or could be split in another place, it ends in a digest.
func ToolName(server, tool string) string {
	plain := server + "_" + tool
	clean := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, plain)
	if clean == plain && len(clean) <= maxName && !strings.Contains(server, "_") {
		return clean
	}
	digest := sha256.Sum256([]byte(server + "\x00" + tool))
	return fmt.Sprintf("%.*s_%x", maxName-9, clean, digest[:4])
}

func offered(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func (s *Server) adapt(t *sdk.Tool) tool.Tool {
	effect := tool.Write
	if t.Annotations != nil && t.Annotations.ReadOnlyHint {
		effect = tool.Read
	}
	description := cmp.Or(t.Description, t.Title)
	parameters, usable := usableSchema(t.InputSchema)
	if !usable { // the model can still read it, and the server checks the arguments
		description += "\nIts arguments match this JSON Schema: " + string(parameters)
		parameters = json.RawMessage(`{"type":"object"}`)
	}
	return tool.Tool{
		Name: ToolName(s.name, t.Name), Description: s.env.Redact(description), Parameters: parameters,
		Effect: effect, Approve: effect != tool.Read, ShowEnd: true,
		Run: func(ctx context.Context, args json.RawMessage) (string, error) {
			return s.call(ctx, t.Name, effect, args)
		},
	}
}

// usableSchema reports whether arguments can be checked against the schema that it returns.
func usableSchema(input any) (json.RawMessage, bool) {
	object, ok := input.(map[string]any)
	if !ok {
		return json.RawMessage(`{"type":"object"}`), true
	}
	// Servers name many dialects, which hardly differ in what tools use, and a provider may refuse the name.
	delete(object, "$schema")
	raw, _ := json.Marshal(object)
	if schema.Check(raw) == nil {
		return raw, true
	}
	raw, _ = json.Marshal(withoutPatterns(object))
	return raw, schema.Check(raw) == nil
}

// withoutPatterns drops regular expressions, for a server whose own are not JavaScript's, as the standard has them.
func withoutPatterns(node any) any {
	switch node := node.(type) {
	case map[string]any:
		if _, ok := node["pattern"].(string); ok {
			delete(node, "pattern")
		}
		for _, child := range node {
			withoutPatterns(child)
		}
	case []any:
		for _, child := range node {
			withoutPatterns(child)
		}
	}
	return node
}

// render turns a result into text, and says what it had to leave out.
func render(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, c.Text)
		case *sdk.ImageContent:
			parts = append(parts, notShown(c.MIMEType, c.Data))
		case *sdk.AudioContent:
			parts = append(parts, notShown(c.MIMEType, c.Data))
		case *sdk.ResourceLink:
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("[%s](%s) %s", c.Name, c.URI, c.Description)))
		case *sdk.EmbeddedResource:
			if r := c.Resource; r != nil {
				parts = append(parts, r.URI+":\n"+cmp.Or(r.Text, blobText(r.MIMEType, r.Blob)))
			}
		}
	}
	if result.StructuredContent != nil {
		var data strings.Builder
		encoder := json.NewEncoder(&data)
		encoder.SetEscapeHTML(false)
		if encoder.Encode(result.StructuredContent) == nil && !repeats(data.String(), parts) {
			parts = append(parts, strings.TrimSpace(data.String()))
		}
	}
	return strings.Join(parts, "\n")
}

// repeats reports whether structured data says nothing that one of the texts does not. Servers send
// it as JSON text too, or wrap the text in an object of one key.
func repeats(data string, texts []string) bool {
	whole, _ := parse(data)
	var inner any
	if object, ok := whole.(map[string]any); ok && len(object) == 1 {
		inner = slices.Collect(maps.Values(object))[0]
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		value, ok := parse(text)
		return inner == any(text) || ok && (reflect.DeepEqual(value, whole) || inner != nil && reflect.DeepEqual(value, inner))
	})
}

// parse keeps numbers as they are written, so that two long ones are never taken for the same.
func parse(text string) (value any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	ok = decoder.Decode(&value) == nil
	return value, ok
}

// blobText is the text in a resource that was sent as bytes.
func blobText(mimeType string, data []byte) string {
	if len(data) > 0 && utf8.Valid(data) && (strings.HasPrefix(mimeType, "text/") || strings.Contains(mimeType, "json")) {
		return string(data)
	}
	return notShown(mimeType, data)
}

func notShown(mimeType string, data []byte) string {
	return fmt.Sprintf("[%d bytes of %s, not shown]", len(data), cmp.Or(mimeType, "data"))
}
