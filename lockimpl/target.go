package lockimpl

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

// Target tells one instance of a lock how to reach a deployment.
type Target struct {
	Topology Topology
	// Addrs can be dialled as they are: the one node, every independent node,
	// some nodes of a cluster, or the Sentinels.
	Addrs []string
	// Primary is the name under which the Sentinels know the primary.
	Primary string
	// Username and Password open every node.
	Username, Password string
	// SentinelLogin opens the Sentinels. If it is nil, Username and Password do.
	SentinelLogin *Login
	DB            int
	// TLS is nil for plain TCP.
	TLS *TLS
	// Routes maps the addresses that cluster nodes and Sentinels announce to
	// those that reach them from here. If it is not nil, Dial refuses any
	// address that is neither in it nor in Addrs.
	Routes map[string]string
	// Down, if not nil, tells Dial which direct addresses have a dead server
	// behind them. Dial refuses those as a host would, where a proxy would accept
	// and a stopped container would be silent.
	Down func(addr string) bool
	// KeepFor, if not 0, is longer than the lock will be in use. A key that would
	// have no expiry, such as a fencing counter, should expire that long after it
	// is made, since the servers are someone else's.
	KeepFor time.Duration
	// Traffic, if not nil, counts what is sent on connections made by Dial.
	Traffic *Traffic
}

// Login is a user and a password. The zero value is for a server that asks for neither.
type Login struct{ Username, Password string }

// ForSentinels returns the target as a client of the Sentinels needs it: with
// their login, and no database.
func (t Target) ForSentinels() Target {
	if t.SentinelLogin != nil {
		t.Username, t.Password = t.SentinelLogin.Username, t.SentinelLogin.Password
	}
	t.DB = 0
	return t
}

// TLS is a client configuration, beside the files that it was read from for
// locks that run in another process. Config has a ServerName if the nodes are
// announced by addresses that their certificate lacks.
type TLS struct {
	Config                    *tls.Config
	CAFile, CertFile, KeyFile string
}

// Dial connects to a node by its announced or its direct address, with TLS if
// the target has it. It fits go-redis's Dialer option.
func (t Target) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	addr, err := t.route(addr)
	if err != nil {
		return nil, err
	}
	if t.Down != nil && t.Down(addr) {
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	}
	var conn net.Conn
	if t.TLS != nil {
		conn, err = (&tls.Dialer{Config: t.TLS.Config}).DialContext(ctx, network, addr)
	} else {
		conn, err = new(net.Dialer).DialContext(ctx, network, addr)
	}
	if err != nil || t.Traffic == nil {
		return conn, err
	}
	return t.Traffic.count(conn), nil
}

func (t Target) route(addr string) (string, error) {
	if direct, ok := t.Routes[addr]; ok {
		return direct, nil
	}
	if t.Routes == nil {
		return addr, nil
	}
	for _, direct := range t.Addrs {
		if direct == addr {
			return addr, nil
		}
	}
	return "", fmt.Errorf("%s is not a node of this deployment", addr)
}

// Options returns go-redis's default options for the node at addr, with the
// target's credentials and dialer.
func (t Target) Options(addr string) *redis.Options {
	return &redis.Options{Addr: addr, Username: t.Username, Password: t.Password, DB: t.DB, Dialer: t.Dial}
}

// Client returns a go-redis client with default options for the deployment, or
// for the first of its independent nodes.
func (t Target) Client() redis.UniversalClient {
	if !t.Topology.OneKeyspace() {
		t.Addrs = t.Addrs[:1]
	}
	return t.Clients(0)[0]
}

// Clients returns go-redis clients with default options: one for each
// independent node, or else one for the whole deployment. A poolSize of 0
// keeps the default.
func (t Target) Clients(poolSize int) []redis.UniversalClient {
	switch t.Topology {
	case Cluster:
		options := &redis.ClusterOptions{Addrs: t.Addrs, Username: t.Username, Password: t.Password, Dialer: t.Dial, PoolSize: poolSize}
		if t.TLS != nil {
			options.TLSConfig = t.TLS.Config // By this go-redis picks the nodes' TLS ports.
		}
		return []redis.UniversalClient{redis.NewClusterClient(options)}
	case Sentinel:
		sentinels := t.ForSentinels()
		return []redis.UniversalClient{redis.NewFailoverClient(&redis.FailoverOptions{
			MasterName: t.Primary, SentinelAddrs: t.Addrs, DB: t.DB, Dialer: t.Dial, PoolSize: poolSize,
			Username: t.Username, Password: t.Password, SentinelUsername: sentinels.Username, SentinelPassword: sentinels.Password,
		})}
	}
	clients := make([]redis.UniversalClient, len(t.Addrs))
	for i, addr := range t.Addrs {
		options := t.Options(addr)
		options.PoolSize = poolSize
		clients[i] = redis.NewClient(options)
	}
	return clients
}
