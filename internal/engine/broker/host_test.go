package broker

import (
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

func TestAHostHasNoClientOrRequestLeftWhenItShutsDown(t *testing.T) {
	h, err := tryHost(t.TempDir(), Config{NoSync: true, Log: slog.New(slog.DiscardHandler)}, func() {})
	if err != nil {
		t.Fatal(err)
	}
	defer h.stop()
	nc, err := nats.Connect(h.record.Address, nats.Token(h.record.Token), nats.NoReconnect())
	if err != nil {
		t.Fatal(err)
	}
	defer nc.Close()
	for range 1000 {
		if err := nc.PublishRequest("$JS.API.STREAM.INFO.NONE", "nobody", nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := nc.Flush(); err != nil {
		t.Fatal(err)
	}
	h.drain(time.Minute)
	if requests, clients := h.requests(), h.server.NumClients(); requests != 0 || clients != 0 {
		t.Errorf("%d requests and %d clients are left", requests, clients)
	}
}
