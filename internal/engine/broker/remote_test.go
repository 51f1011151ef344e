package broker

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/usho/usho/internal/test/brokertest"
	"github.com/usho/usho/internal/test/testport"
)

const password = "hunter2"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, cfg Config) *Conn {
	t.Helper()
	c, err := Connect(t.Context(), cfg)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func refused(t *testing.T, cfg Config, fix string) {
	t.Helper()
	c, err := Connect(t.Context(), cfg)
	if err == nil {
		c.Close()
		t.Fatalf("%+v connected", cfg)
	}
	if !strings.Contains(err.Error(), fix) || strings.Contains(err.Error(), password) {
		t.Errorf("want %q and no password in: %v", fix, err)
	}
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestToken(t *testing.T) {
	url := brokertest.Start(t, &server.Options{Authorization: password}).ClientURL()
	t.Setenv("NATS_TOKEN", password+"x")
	refused(t, Config{Server: url, Wait: true}, "NATS_TOKEN")
	t.Setenv("NATS_TOKEN", password)
	connect(t, Config{Server: " " + url + ", "})
}

func TestPassword(t *testing.T) {
	address := brokertest.Start(t, &server.Options{Username: "u", Password: password + "/,"}).Addr().String()
	connect(t, Config{Server: "nats://u:" + password + "%2F%2C@" + address})
	refused(t, Config{Server: "nats://u:" + password + "@" + address}, "USER:PASSWORD@")
	for _, user := range []string{"u:" + password + "/", "u:" + password + "%", password + ",x", password + "#"} {
		if _, _, err := parseServers("nats://" + user + "@" + address); err == nil || strings.Contains(err.Error(), password) {
			t.Errorf("%s: %v", user, err)
		}
	}
}

func TestCredsFile(t *testing.T) {
	identity := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		pair, err := create()
		must(t, err)
		public, _ := pair.PublicKey()
		return pair, public
	}
	operator, operatorID := identity(nkeys.CreateOperator)
	account, accountID := identity(nkeys.CreateAccount)
	_, systemID := identity(nkeys.CreateAccount)
	user, userID := identity(nkeys.CreateUser)
	accounts := &server.MemAccResolver{}
	for _, id := range []string{accountID, systemID} {
		token, _ := jwt.NewAccountClaims(id).Encode(operator)
		must(t, accounts.Store(id, token))
	}
	token, _ := jwt.NewUserClaims(userID).Encode(account)
	seed, _ := user.Seed()
	creds, err := jwt.FormatUserConfig(token, seed)
	must(t, err)
	url := brokertest.Start(t, &server.Options{TrustedKeys: []string{operatorID}, AccountResolver: accounts, SystemAccount: systemID}).ClientURL()

	refused(t, Config{Server: url}, "NATS_CREDS")
	t.Setenv("NATS_CREDS", password)
	refused(t, Config{Server: url, Wait: true}, "NATS_CREDS")
	t.Setenv("NATS_CREDS", write(t, string(creds)))
	connect(t, Config{Server: url})
}

func TestMutualTLS(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	keyDER, _ := x509.MarshalPKCS8PrivateKey(private)
	cert := write(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	key := write(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))
	config, err := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true, MinVersion: tls.VersionTLS12})
	must(t, err)
	url := "tls://" + brokertest.Start(t, &server.Options{TLSConfig: config, TLSVerify: true, TLSTimeout: 30}).Addr().String()

	refused(t, Config{Server: strings.Replace(brokertest.Server(t), "nats:", "tls:", 1)}, "has no TLS")
	refused(t, Config{Server: url, Wait: true}, "NATS_CA")
	t.Setenv("NATS_CA", cert)
	refused(t, Config{Server: url}, "connect to NATS")
	t.Setenv("NATS_CERT", cert)
	refused(t, Config{Server: url}, "NATS_KEY")
	t.Setenv("NATS_KEY", key)
	connect(t, Config{Server: url})
}

type logLines chan string

func (l logLines) Write(p []byte) (int, error) {
	select {
	case l <- string(p):
	default:
	}
	return len(p), nil
}

func TestWaitsAndReconnects(t *testing.T) {
	port := testport.Free()
	s := brokertest.Start(t, &server.Options{Port: port})
	url := "u:" + password + "@" + s.Addr().String()
	restart := func(password string) {
		s.Shutdown()
		s = brokertest.Start(t, &server.Options{Port: port, Username: "u", Password: password})
	}
	s.Shutdown()
	refused(t, Config{Server: url}, "start it")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Connect(ctx, Config{Server: url, Wait: true}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}

	lines := make(logLines, 100)
	await := func(text string) {
		for line := ""; !strings.Contains(line, text); {
			if line = <-lines; strings.Contains(line, password) {
				t.Errorf("the log shows the password: %s", line)
			}
		}
	}
	connected := make(chan *Conn)
	go func() {
		c, _ := Connect(t.Context(), Config{Server: url, Wait: true, Log: slog.New(slog.NewTextHandler(lines, nil))})
		connected <- c
	}()
	await("waiting for the broker")
	restart(password)
	c := <-connected
	defer c.Close()

	// By default the client would give up at the second refusal.
	refusals := make(chan bool, 100)
	c.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- errors.Is(err, nats.ErrAuthorization) })
	restart("another")
	for range 3 {
		if !<-refusals {
			t.Fatal("the error was not a refusal")
		}
	}
	restart(password)
	await("reconnected")
	must(t, c.Flush())
}

func TestCluster(t *testing.T) {
	t.Parallel()
	js, err := jetstream.New(connect(t, Config{Server: brokertest.Cluster(t)}).Conn)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: "s", Replicas: 3})
	must(t, err)
}
