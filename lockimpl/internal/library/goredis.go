package library

import (
	"cmp"
	"errors"
	"runtime"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/lockimpl"
)

// GoRedisModule is the module path of go-redis.
const GoRedisModule = "github.com/redis/go-redis/v9"

// GoRedis is the part of go-redis's options that bears on a lock.
type GoRedis struct {
	PoolSize       int
	MaxRetries     int // MaxRedirects on a cluster; -1 for none
	ReadTimeout    time.Duration
	ContextTimeout bool
}

// WithDefaults spells out the values that go-redis gives to zero fields.
func (g GoRedis) WithDefaults(topology lockimpl.Topology) GoRedis {
	perCore := 10
	if topology == lockimpl.Cluster {
		perCore = 5
	}
	g.PoolSize = cmp.Or(g.PoolSize, perCore*runtime.GOMAXPROCS(0))
	g.MaxRetries = cmp.Or(g.MaxRetries, 3)
	g.ReadTimeout = cmp.Or(g.ReadTimeout, 5*time.Second)
	return g
}

// Check refuses the values that have no meaning.
func (g GoRedis) Check() error {
	if g.PoolSize < 0 || g.ReadTimeout < 0 {
		return errors.New("pool-size and read-timeout cannot be negative")
	}
	if g.MaxRetries < -1 {
		return errors.New("max-retries must be a count, or -1 for none")
	}
	return nil
}

// Clients are the go-redis clients of one instance of a lock.
type Clients []redis.UniversalClient

// Close closes every client.
func (c Clients) Close() error {
	var err error
	for _, client := range c {
		err = errors.Join(err, client.Close())
	}
	return err
}

// Clients returns one client for each independent node, or else one for the
// whole deployment. They connect on first use.
func (g GoRedis) Clients(target lockimpl.Target) Clients {
	sentinels := target.ForSentinels()
	options := redis.UniversalOptions{
		Addrs: target.Addrs, MasterName: target.Primary, DB: target.DB,
		Username: target.Username, Password: target.Password,
		SentinelUsername: sentinels.Username, SentinelPassword: sentinels.Password,
		PoolSize: g.PoolSize, ReadTimeout: g.ReadTimeout, ContextTimeoutEnabled: g.ContextTimeout,
	}
	node := func(options *redis.Options) *redis.Client {
		client := redis.NewClient(options)
		client.AddHook(dialHook(target.Dial))
		return client
	}
	if target.Topology == lockimpl.Cluster {
		cluster := options.Cluster()
		cluster.MaxRedirects, cluster.NewClient = g.MaxRetries, node
		if target.TLS != nil {
			cluster.TLSConfig = target.TLS.Config // By this go-redis picks the nodes' TLS ports.
		}
		return Clients{redis.NewClusterClient(cluster)}
	}
	options.MaxRetries = g.MaxRetries
	if target.Topology == lockimpl.Sentinel {
		options.Dialer = target.Dial
		return Clients{redis.NewFailoverClient(options.Failover())}
	}
	clients := make(Clients, len(target.Addrs))
	for i := range clients {
		options.Addrs = target.Addrs[i:]
		clients[i] = node(options.Simple())
	}
	return clients
}

// dialHook replaces the dialer unnoticed. Given the Dialer option, go-redis
// would dial a dead node four times as long as it does by default, and would
// not reload a cluster's slots afterwards.
type dialHook redis.DialHook

func (h dialHook) DialHook(redis.DialHook) redis.DialHook { return redis.DialHook(h) }

func (dialHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (dialHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
