package telemetry

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// receiver takes OTLP on loopback, over HTTP and over gRPC.
type receiver struct {
	collector.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans []received
}

type received struct {
	*otlp.Span
	resource []*common.KeyValue
}

// configure replaces the OTEL_* variables with those given as NAME=VALUE.
func configure(t *testing.T, variables ...string) {
	for _, v := range os.Environ() {
		if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	for _, v := range variables {
		name, value, _ := strings.Cut(v, "=")
		t.Setenv(name, value)
	}
}

func newReceiver(t *testing.T, variables ...string) *receiver {
	r, rpc := &receiver{}, grpc.NewServer()
	collector.RegisterTraceServiceServer(rpc, r)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/v1/traces" {
			rpc.ServeHTTP(w, req)
			return
		}
		var export collector.ExportTraceServiceRequest
		if body, err := io.ReadAll(req.Body); err == nil && proto.Unmarshal(body, &export) == nil {
			_, _ = r.Export(req.Context(), &export)
		}
	}))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	configure(t, append(variables, "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL)...)
	return r
}

func (r *receiver) Export(_ context.Context, req *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, resource := range req.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				r.spans = append(r.spans, received{s, resource.Resource.Attributes})
			}
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

func (r *receiver) all() []received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.spans
}

func (s received) get(key string) *common.AnyValue {
	for _, attributes := range [][]*common.KeyValue{s.Attributes, s.resource} {
		for _, a := range attributes {
			if a.Key == key {
				return a.Value
			}
		}
	}
	return nil
}
