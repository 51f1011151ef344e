// Package telemetry turns the records that a process writes into Prometheus metrics and
// OpenTelemetry traces.
package telemetry

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/usho/usho"
	"github.com/usho/usho/internal/version"
)

// flushTimeout is how long a collector that is down can delay an exit.
const flushTimeout = 3 * time.Second

// Telemetry is safe for concurrent use.
type Telemetry struct {
	counters *counters
	tracer   *tracer // nil unless the environment asks for traces
}

// New reads the standard OTEL_* variables. It contacts nobody.
func New(ctx context.Context) (*Telemetry, error) {
	t := &Telemetry{counters: newCounters()}
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, err
	}
	if exporter == nil {
		return t, nil
	}
	host, _ := os.Hostname() // an empty name does no harm
	res, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "usho"),
		attribute.String("service.version", version.String()),
		attribute.String("service.instance.id", uuid.NewString()),
		attribute.String("host.name", host),
		attribute.Int("process.pid", os.Getpid()),
	), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES must be KEY=VALUE,KEY=VALUE: %w", err)
	}
	t.tracer = newTracer(exporter, res, env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT") == "true")
	return t, nil
}

// OnRecord goes in [usho.Config].
func (t *Telemetry) OnRecord(e usho.Event) {
	t.counters.record(e)
	if t.tracer != nil {
		t.tracer.record(e)
	}
}

// Close sends the spans that are left.
func (t *Telemetry) Close() error {
	if t.tracer == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := t.tracer.provider.Shutdown(ctx); err != nil {
		return fmt.Errorf("traces were not sent; check OTEL_EXPORTER_OTLP_ENDPOINT: %w", err)
	}
	return nil
}

// newExporter returns nil when no traces are wanted.
func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	switch kind := env("OTEL_TRACES_EXPORTER"); {
	case kind == "none", env("OTEL_SDK_DISABLED") == "true":
		return nil, nil
	case kind == "" && env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT") == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q: use otlp or none", kind)
	}
	// The exporters would replace a bad endpoint with their default, and send the spans there.
	if to := env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"); to != "" && !isURL(to) {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL, as http://localhost:4318")
	}
	switch protocol := env("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q: use http/protobuf or grpc", protocol)
	}
}

func isURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// env returns the first of the variables that is set, in lower case.
func env(names ...string) string {
	for _, name := range names {
		if v := strings.TrimSpace(os.Getenv(name)); v != "" {
			return strings.ToLower(v)
		}
	}
	return ""
}
