package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"

	"go.opentelemetry.io/otel/trace"
)

// runSpan identifies the span of a run. Every process works out the same ids, so no context has to travel with a job.
func runSpan(key, run string) trace.SpanContext {
	job, span := sha256.Sum256([]byte(key)), sha256.Sum256([]byte(key+"/"+run))
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(job[:16]), SpanID: trace.SpanID(span[:8])})
}

type idsKey struct{}

// withIDs gives the next span that starts from ctx those ids.
func withIDs(ctx context.Context, ids trace.SpanContext) context.Context {
	return context.WithValue(ctx, idsKey{}, ids)
}

// derivedIDs hands the SDK the ids that withIDs chose, and a random one for any other span.
type derivedIDs struct{}

func (d derivedIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	ids, _ := ctx.Value(idsKey{}).(trace.SpanContext)
	return ids.TraceID(), d.NewSpanID(ctx, ids.TraceID())
}

func (derivedIDs) NewSpanID(ctx context.Context, _ trace.TraceID) (id trace.SpanID) {
	if ids, ok := ctx.Value(idsKey{}).(trace.SpanContext); ok {
		return ids.SpanID()
	}
	_, _ = rand.Read(id[:]) // it never fails
	return id
}
