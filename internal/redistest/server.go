// Package redistest helps the tests of lockbench to use real servers. It starts
// servers that stand for a user's own: configured line by line, with TLS, ACL users
// or renamed commands.
package redistest

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
)

// Password opens every user in the tests. It needs escaping in a URL, and Secret
// is a part of it that no escaping changes.
const (
	Secret   = "s3cr3tw0rd"
	Password = Secret + "@/#%?,x"
)

// Server listens on loopback until the test ends.
type Server struct {
	Addr, Port string
	// Admin is the user "admin", who may do anything, without TLS.
	Admin *redis.Client
	// TLSAddr is where it listens with TLS, if it was started by a PKI.
	TLSAddr string
}

// Start runs a server with lines added to its configuration. It is a Sentinel
// if the first line starts with "sentinel".
func Start(t testing.TB, lines ...string) *Server {
	t.Helper()
	return start(t, nil, lines)
}

func start(t testing.TB, pki *PKI, lines []string) *Server {
	t.Helper()
	host := newHost(t)
	s := &Server{Addr: host.Addr, Port: fmt.Sprint(host.Port)}
	config := fmt.Sprintf("bind %s\nport %d\nuser admin on >admin ~* &* +@all\n", host.IP, host.Port)
	args := []string{containers.ConfigFile}
	if len(lines) > 0 && strings.HasPrefix(lines[0], "sentinel") {
		args = append(args, "--sentinel")
	} else {
		config += fmt.Sprintf("save \"\"\ncluster-port %d\nrepl-diskless-sync-delay 0\n", host.BusPort)
	}
	if pki != nil {
		spare := newHost(t)
		s.TLSAddr = spare.Addr
		config += fmt.Sprintf("tls-port %d\ntls-ca-cert-file %q\ntls-cert-file %q\ntls-key-file %q\n",
			spare.Port, pki.CAFile, pki.serverCert, pki.serverKey)
	}
	exit, err := host.Start(t.Context(), containers.Launch{Config: config + strings.Join(lines, "\n") + "\n", Args: args})
	require.NoError(t, err)
	s.Admin = redis.NewClient(&redis.Options{Addr: s.Addr, Username: "admin", Password: "admin", ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = s.Admin.Close() })
	Await(t, "the server listens", func() bool {
		select {
		case end := <-exit:
			t.Fatalf("the server ended (%s):\n%s", end.Status, end.Log)
		default:
		}
		conn, err := net.Dial("tcp", s.Addr)
		return err == nil && conn.Close() == nil
	})
	return s
}

func newHost(t testing.TB) containers.Host {
	t.Helper()
	site, err := containerstest.Runtime(t).Provision(t.Context(), 1)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, site.Remove()) })
	return site.Hosts[0]
}

// ClosedPort returns a loopback address that is reserved, and where nothing listens.
func ClosedPort(t testing.TB) string { return newHost(t).Addr }

// URL reaches the server as the default user, without TLS.
func (s *Server) URL() string { return "redis://" + s.Addr }

// NamedURL reaches the server's TLS port by the name localhost.
func (s *Server) NamedURL() string {
	return "rediss://" + strings.Replace(s.TLSAddr, "127.0.0.1", "localhost", 1)
}

// User is the configuration line for the user "bench", with Password and rules.
func User(rules string) string { return "user bench on >" + Password + " " + rules }

// ReplicaOf is the configuration line that makes a replica of s.
func (s *Server) ReplicaOf() string { return "replicaof 127.0.0.1 " + s.Port }

// Await polls on the test's goroutine, and fails the test after a minute.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
