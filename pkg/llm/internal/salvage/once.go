package salvage

import "context"

type onceKey struct{}

// Once asks repair not to press the model after an unusable reply: its caller has a better way.
func Once(ctx context.Context) context.Context { return context.WithValue(ctx, onceKey{}, true) }

// IsOnce reports whether ctx comes from [Once].
func IsOnce(ctx context.Context) bool { return ctx.Value(onceKey{}) != nil }
