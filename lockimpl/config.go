package lockimpl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

// Algorithm names a built-in lock.
type Algorithm string

// The built-in locks. All but None and Atomic acquire with SET key token NX PX ttl.
const (
	// None grants every request. It is the baseline that shows what happens with no lock.
	None Algorithm = "none"
	// Atomic takes no lock either: the store checks its stock and sells in one step.
	Atomic Algorithm = "atomic"
	// Del releases with DEL, whoever holds the key.
	Del Algorithm = "del"
	// GetDel releases with GET, a comparison, and DEL.
	GetDel Algorithm = "getdel"
	// Lua compares and deletes in one script.
	Lua Algorithm = "lua"
	// DelEx compares and deletes with the server's own command: DELEX from
	// Redis 8.4, DELIFEQ from Valkey 9.0. Open refuses any other server.
	DelEx Algorithm = "delex"
	// RedLock takes the key on a majority of the masters.
	RedLock Algorithm = "redlock"
)

// Transport is how commands reach a node.
type Transport string

// The transports.
const (
	// Pipelined lets concurrent clients' commands share round trips.
	Pipelined Transport = "pipelined"
	// Pool gives each command a connection from go-redis's default pool.
	Pool Transport = "pool"
)

// Ack is what must confirm a grant before it counts.
type Ack string

// The acknowledgements.
const (
	AckNone Ack = "none"
	// AckWait waits until a replica has the key in memory.
	AckWait Ack = "wait"
	// AckWaitAOF waits until the master has synced it to disk, and, in a
	// cluster or under Sentinel, a replica too.
	AckWaitAOF Ack = "waitaof"
)

// Flaw is a step of RedLock that is left out, to show what the step is for.
type Flaw string

// The flaws.
const (
	NoValidityCheck Flaw = "no-validity-check"
	NoCleanup       Flaw = "no-release-after-failure"
	NoNodeTimeout   Flaw = "no-node-timeout"
)

// DefaultNodeTimeout is RedLock's: the top of the range that its author advises
// for a TTL of 10 s.
const DefaultNodeTimeout = 50 * time.Millisecond

// Config chooses a built-in lock. Only Algorithm is required.
type Config struct {
	Algorithm Algorithm
	Transport Transport // "" is Pipelined
	Ack       Ack       // "" is AckNone
	// NodeTimeout bounds each command. 0 is DefaultNodeTimeout for RedLock, and
	// no bound but the caller's for the others.
	NodeTimeout time.Duration
	// Renew extends the lease each third of its TTL.
	Renew bool
	// Fence issues a fencing token with each grant.
	Fence bool
	// Queue makes Acquire wait its turn, rather than return ErrBusy.
	Queue bool
	Flaw  Flaw
}

// Check reports, with ErrUnsupported, why the lock cannot run on topology.
func (c Config) Check(topology Topology) error {
	if reason := c.objection(topology); reason != "" {
		return fmt.Errorf("%w: %s", ErrUnsupported, reason)
	}
	return nil
}

func (c Config) objection(topology Topology) string {
	name := string(c.Algorithm)
	switch c.Algorithm {
	case None, Atomic, Del, GetDel, Lua, DelEx, RedLock:
	default:
		return fmt.Sprintf("there is no built-in lock named %q", name)
	}
	switch {
	case !slices.Contains([]Transport{"", Pipelined, Pool}, c.Transport):
		return fmt.Sprintf("transport must be pipelined or pool, not %q", c.Transport)
	case !slices.Contains([]Ack{"", AckNone, AckWait, AckWaitAOF}, c.Ack):
		return fmt.Sprintf("ack must be none, wait or waitaof, not %q", c.Ack)
	case !slices.Contains([]Flaw{"", NoValidityCheck, NoCleanup, NoNodeTimeout}, c.Flaw):
		return fmt.Sprintf("there is no flaw named %q", c.Flaw)
	case c.Algorithm == RedLock && !topology.SeveralMasters():
		return "redlock needs several masters: use " + TopologiesThat(Topology.SeveralMasters)
	case c.Algorithm != RedLock && c.Algorithm != None && c.Algorithm != Atomic && !topology.OneKeyspace():
		return name + " keeps its key on one master; independent nodes are for redlock"
	case c.Renew && !c.checksToken():
		return name + " cannot renew; lua, delex and redlock can"
	case c.Fence && c.Algorithm == RedLock:
		return "redlock cannot fence, since its nodes share no counter; lua can"
	case c.Fence && !c.checksToken():
		return name + " cannot fence; lua and delex can"
	case c.Queue && c.Algorithm == DelEx:
		return "delex cannot wait in a queue, since passing the key on takes a script; lua can"
	case c.Queue && c.Algorithm != Lua:
		return name + " cannot wait in a queue; lua can"
	case c.acks() && !c.checksToken():
		return name + " cannot wait for an ack; lua, delex and redlock can"
	case c.Flaw != "" && c.Algorithm != RedLock:
		return "only redlock has steps to leave out"
	}
	return ""
}

// checksToken reports whether the lock can act on its own key alone, in one step.
func (c Config) checksToken() bool {
	return c.Algorithm == Lua || c.Algorithm == DelEx || c.Algorithm == RedLock
}

func (c Config) acks() bool { return c.Ack == AckWait || c.Ack == AckWaitAOF }

// Open connects one instance of the lock. It is an Opener.
func (c Config) Open(ctx context.Context, target Target) (Locker, error) {
	if err := c.Check(target.Topology); err != nil {
		return nil, err
	}
	switch c.Algorithm {
	case None:
		return noLock{}, nil
	case Atomic:
		return Lockless{}, nil
	case RedLock:
		c.NodeTimeout = cmp.Or(c.NodeTimeout, DefaultNodeTimeout)
	}
	if c.Flaw == NoNodeTimeout {
		c.NodeTimeout = 0
	}
	router, err := driver.Open(ctx, c.driverConfig(target))
	if err != nil {
		return nil, err
	}
	lock := newRedisLock(c, router, target.KeepFor)
	if err := lock.askServers(ctx); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func (c Config) driverConfig(target Target) driver.Config {
	config := driver.Config{
		Addrs: target.Addrs, Options: target.Options, Pipelined: c.Transport != Pool,
		Ack: driver.Ack{Synced: c.Ack == AckWaitAOF},
	}
	switch target.Topology {
	case Cluster:
		config.Locate = driver.AskCluster
	case Sentinel:
		config.Locate = driver.AskSentinel(target.Primary)
		config.SeedOptions = target.ForSentinels().Options
		config.Announcements = "+switch-master"
	}
	if c.Ack == AckWait || target.Topology.Replicated() {
		config.Ack.Replicas = 1
	}
	return config
}

// askServers finds out whether the masters can do what the lock needs, and how.
func (l *redisLock) askServers(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if l.Algorithm == DelEx {
		if l.deleteIfEqual, err = findConditionalDelete(ctx, l.router); err != nil {
			return err
		}
	}
	if l.acks() {
		return l.checkAck(ctx, l.router)
	}
	return nil
}

// checkAck asks each master whether it can give the ack.
func (c Config) checkAck(ctx context.Context, router *driver.Router) error {
	for _, replicaSet := range router.ReplicaSets() {
		client := router.Master(replicaSet).Client
		if c.Ack == AckWait {
			info, err := client.Info(ctx, "replication").Result()
			if err != nil {
				return fmt.Errorf("look for replicas: %w", err)
			}
			if strings.Contains(info, "connected_slaves:0") {
				return fmt.Errorf("%w: ack wait needs a replica, and this master has none", ErrUnsupported)
			}
			continue
		}
		// With nothing written, this returns at once where it works at all.
		err := client.Do(ctx, "waitaof", 1, 0, 1).Err()
		if driver.Refused(err) {
			return fmt.Errorf("%w: ack waitaof needs WAITAOF (Redis 7.2, Valkey) and an AOF; the server said: %w", ErrUnsupported, err)
		}
		if err != nil {
			return fmt.Errorf("try WAITAOF: %w", err)
		}
	}
	return nil
}
