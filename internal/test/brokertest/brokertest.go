// Package brokertest starts stock JetStream servers inside a test, on loopback.
package brokertest

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Server starts one server, until the test ends.
func Server(t testing.TB) (url string) {
	t.Helper()
	return Start(t, &server.Options{}).ClientURL()
}

// Cluster starts three servers, until the test ends. It returns their comma-separated URLs
// once they can hold a stream with three replicas.
func Cluster(t testing.TB) (urls string) {
	t.Helper()
	var nodes []*server.Server
	var clientURLs []string
	// The first node must name a route too, before any port is known. Nothing can listen on port 0.
	seed := &url.URL{Scheme: "nats", Host: "127.0.0.1:0"}
	for i := range 3 {
		node := Start(t, &server.Options{
			ServerName: fmt.Sprint("n", i),
			Cluster:    server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: server.RANDOM_PORT},
			Routes:     []*url.URL{seed},
		})
		nodes, clientURLs = append(nodes, node), append(clientURLs, node.ClientURL())
		seed = &url.URL{Scheme: "nats", Host: nodes[0].ClusterAddr().String()}
	}
	for deadline := time.Now().Add(time.Minute); !formed(nodes); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the cluster elected no leader")
		}
	}
	return strings.Join(clientURLs, ",")
}

func formed(nodes []*server.Server) bool {
	led := false
	for _, node := range nodes {
		if !node.JetStreamIsCurrent() {
			return false
		}
		led = led || node.JetStreamIsLeader() && len(node.JetStreamClusterPeers()) == len(nodes)
	}
	return led
}

// Start starts a server with JetStream and any other options, until the test ends.
// The port and the store are new unless opts names them.
func Start(t testing.TB, opts *server.Options) *server.Server {
	t.Helper()
	opts.Host, opts.NoSigs, opts.NoLog, opts.JetStream = "127.0.0.1", true, true, true
	if opts.Port == 0 {
		opts.Port = server.RANDOM_PORT
	}
	if opts.StoreDir == "" {
		opts.StoreDir = t.TempDir()
	}
	s, err := server.NewServer(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	s.Start()
	if !s.ReadyForConnections(30 * time.Second) {
		t.Fatal("the NATS server did not start")
	}
	return s
}
