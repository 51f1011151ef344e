// Package seen lets a tool know which version of a file its run has seen. The agent's loop journals
// what a call records with that call's result, so the knowledge lasts through a resume.
package seen

import "context"

type key struct{}

type call struct {
	earlier  func(path string) string
	recorded map[string]string
}

// Track returns the context for one call. Earlier gives the digests that the run's other calls recorded.
func Track(ctx context.Context, earlier func(path string) string) context.Context {
	return context.WithValue(ctx, key{}, &call{earlier: earlier})
}

// Digest returns the digest of a file as the run last saw it, or "" if it never has.
// Outside a run, tracked is false.
func Digest(ctx context.Context, path string) (digest string, tracked bool) {
	c, ok := ctx.Value(key{}).(*call)
	if !ok {
		return "", false
	}
	return c.earlier(path), true
}

// Record notes that the run has now seen this version of a file. An empty digest forgets the file.
func Record(ctx context.Context, path, digest string) {
	if c, ok := ctx.Value(key{}).(*call); ok {
		if c.recorded == nil {
			c.recorded = map[string]string{}
		}
		c.recorded[path] = digest
	}
}

// Recorded returns the digests that the call has recorded, by path.
func Recorded(ctx context.Context) map[string]string {
	if c, ok := ctx.Value(key{}).(*call); ok {
		return c.recorded
	}
	return nil
}
