package store

import "strings"

// TextPlaceholder stands in a stored task for the text of its document.
const TextPlaceholder = "{text}"

// Document is the file that an item is about.
type Document struct {
	Path string `json:"path"`
	// At lists the offsets in the item's task at which the placeholder stands.
	At []int `json:"at,omitempty"`
	// Part says that the task has one part of a long text in it, and that the pages in Pictures go along as images.
	Part     bool  `json:"part,omitempty"`
	Pictures []int `json:"pictures,omitempty"`
}

// Inline reports whether the task brings its document along. The run then has to read that before its history can begin.
func (d *Document) Inline() bool { return d != nil && (len(d.At) > 0 || d.Part) }

// WithText returns the task with a text in place of its placeholders.
func (i Item) WithText(text string) string {
	var task strings.Builder
	from := 0
	for _, at := range i.Document.At {
		task.WriteString(i.Task[from:at] + text)
		from = at + len(TextPlaceholder)
	}
	return task.String() + i.Task[from:]
}
