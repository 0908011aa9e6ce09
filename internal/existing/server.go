package existing

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/admin"
	"github.com/lockbench/lockbench/lockimpl"
)

// The modes that a server gives in HELLO.
const (
	modeStandalone = "standalone"
	modeCluster    = "cluster"
	modeSentinel   = "sentinel"
)

// Server is one existing server, as it describes itself.
type Server struct {
	// Addr is what was dialled, and Peer is where that led.
	Addr string
	Peer netip.AddrPort
	// Version is the product and its version: "redis 7.0.15".
	Version string
	Replica bool
	// Info is the reply to INFO by field, and empty if INFO is refused.
	Info admin.Info
	// Client never retries, keeps to deadlines, and refuses to change anything
	// but by DEL.
	Client *redis.Client

	mode string
	// announced is the address that the other servers give for it.
	announced string
	number    int // from 1, among the data nodes
	// silentReplica is set while a Poller gets no answer from it and it is not a master.
	silentReplica atomic.Bool
}

// Settings returns those of the named settings that the server will tell.
func (s *Server) Settings(ctx context.Context, names ...string) map[string]string {
	read := map[string]string{}
	for _, name := range names {
		reply, err := s.Client.ConfigGet(ctx, name).Result()
		if err != nil {
			break // Each refusal is a line in the server's ACL log.
		}
		if value, ok := reply[name]; ok {
			read[name] = value
		}
	}
	return read
}

// same reports whether two addresses are known to lead to one server.
func (s *Server) same(other *Server) bool {
	if id, otherID := s.Info["run_id"], other.Info["run_id"]; id != "" && otherID != "" {
		return id == otherID
	}
	return s.Peer == other.Peer
}

func newServer(target lockimpl.Target, announced string) *Server {
	addr := cmp.Or(target.Routes[announced], announced)
	client := admin.NewClient(target, addr)
	client.AddHook(guard{})
	return &Server{Addr: addr, Client: client, announced: announced}
}

// greet connects to the server and asks what it is.
func (s *Server) greet(ctx context.Context, target lockimpl.Target) error {
	ctx, cancel := context.WithTimeout(ctx, 3*admin.ReplyTimeout)
	defer cancel()
	// go-redis would log a failed dial, and does not tell the peer's address.
	conn, err := target.Dial(ctx, "tcp", s.Addr)
	if err != nil {
		return err
	}
	s.Peer, _ = netip.ParseAddrPort(conn.RemoteAddr().String())
	_ = conn.Close()

	// Every user may send HELLO, but a proxy may have only INFO.
	hello := redis.NewMapStringInterfaceCmd(ctx, "HELLO", 3)
	var refusal redis.Error
	if err := s.Client.Process(ctx, hello); err != nil && !errors.As(err, &refusal) {
		return err
	}
	state, err := admin.ReadInfo(ctx, s.Client)
	s.Info = state
	if hello.Err() != nil && err != nil {
		return err
	}
	said := func(field string) string {
		text, _ := hello.Val()[field].(string)
		return text
	}
	s.mode = cmp.Or(said("mode"), state["redis_mode"], state["server_mode"], modeStandalone)
	role := cmp.Or(said("role"), state["role"])
	s.Replica = role == "replica" || role == "slave"
	s.Version = said("server") + " " + said("version")
	if err == nil {
		s.Version = state.Product()
	}
	return nil
}

func unreachable(addr string, err error, target lockimpl.Target) Trouble {
	reason := strings.TrimRight(err.Error(), ". ")
	if target.Password != "" {
		// A server repeats the arguments of a command that it does not know,
		// which it cuts short and strips of line breaks.
		reason, _, _ = strings.Cut(reason, ", with args beginning with")
		reason = strings.ReplaceAll(reason, target.Password, "(password)")
	}
	return Trouble{fmt.Sprintf("%s cannot be used: %s", addr, reason), advice(err, target)}
}

const checkLogin = "check the user, and the password in the URL or LOCKBENCH_PASSWORD"

// advice is the likeliest cure for a failed greeting.
func advice(err error, target lockimpl.Target) string {
	var (
		authority x509.UnknownAuthorityError
		hostname  x509.HostnameError
		network   *net.OpError
	)
	dialled := !errors.As(err, &network) || network.Op != "dial"
	dropped := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	silent := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
	switch {
	case redis.IsAuthError(err):
		return checkLogin
	case redis.HasErrorPrefix(err, "SELECT"), redis.HasErrorPrefix(err, "DB index"):
		return "take the database number out of the URL"
	case redis.IsPermissionError(err):
		return "allow the user that command"
	case errors.As(err, &authority):
		return "set tls-ca to the certificate of the CA that signed the server's"
	case errors.As(err, &hostname):
		return "give the URL a host name that every node's certificate has, or have the nodes announce the names in theirs"
	case !dialled:
	case target.TLS == nil && (dropped || silent):
		return "if the server wants TLS, use rediss://"
	case target.TLS != nil && (dropped || network != nil && network.Op == "remote error"):
		return "check that the port has TLS, and that tls-cert and tls-key are a client certificate that it accepts"
	case target.TLS != nil && silent:
		return "if the server has no TLS, use redis://"
	}
	return "check that Redis listens at that address"
}

func closeAll(servers []*Server) {
	for _, s := range servers {
		_ = s.Client.Close() // It fails only if it is closed already.
	}
}
