package lockimpl_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
)

// patient keeps a busy machine from failing a RedLock attempt.
const patient = 10 * time.Second

type fixture struct {
	*testing.T
	servers *containers.Deployment
}

func start(t *testing.T, config containers.Config) fixture {
	t.Helper()
	return fixture{t, containerstest.Start(t, config)}
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) open(instance int, config lockimpl.Config) lockimpl.Locker {
	f.Helper()
	target, err := f.servers.Target(instance)
	f.must(err)
	locker, err := config.Open(f.Context(), target)
	f.must(err)
	f.Cleanup(func() { _ = locker.Close() })
	return locker
}

func (f fixture) acquire(locker lockimpl.Locker, key string, ttl time.Duration) lockimpl.Lease {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	lease, err := locker.Acquire(ctx, key, ttl)
	f.must(err)
	return lease
}

func (f fixture) keys(pattern string) (n int) {
	f.Helper()
	for node := 1; node <= f.servers.Facts().Masters; node++ {
		keys, err := f.servers.Node(node).Keys(f.Context(), pattern).Result()
		f.must(err)
		n += len(keys)
	}
	return n
}

func (f fixture) await(what string, met func() bool) {
	f.Helper()
	for giveUp := time.Now().Add(30 * time.Second); !met(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (f fixture) strike(fault containers.Fault) *containers.ActiveFault {
	f.Helper()
	outage, err := f.servers.Strike(f.Context(), fault)
	f.must(err)
	return outage
}

func (f fixture) calls(command string) (n int) {
	stats := f.servers.Node(1).InfoMap(f.Context(), "commandstats").Item("Commandstats", "cmdstat_"+command)
	_, _ = fmt.Sscanf(stats, "calls=%d", &n) // a command that never ran has no line
	return n
}

func eachTransport(t *testing.T, test func(t *testing.T, transport lockimpl.Transport)) {
	for _, transport := range []lockimpl.Transport{lockimpl.Pipelined, lockimpl.Pool} {
		t.Run(string(transport), func(t *testing.T) {
			t.Parallel()
			test(t, transport)
		})
	}
}

func TestEachLockExcludesAndReleasesOnEachTopology(t *testing.T) {
	for _, topology := range []lockimpl.Topology{lockimpl.Single, lockimpl.Cluster, lockimpl.Independent, lockimpl.Sentinel} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			f := start(t, containers.Config{Topology: topology})
			for _, config := range []lockimpl.Config{
				{Algorithm: lockimpl.Del}, {Algorithm: lockimpl.GetDel}, {Algorithm: lockimpl.Lua}, {Algorithm: lockimpl.RedLock},
				{Algorithm: lockimpl.Lua, Fence: true, Renew: true}, {Algorithm: lockimpl.RedLock, Renew: true},
			} {
				if config.Check(topology) != nil {
					continue
				}
				for _, config.Transport = range []lockimpl.Transport{lockimpl.Pipelined, lockimpl.Pool} {
					config.NodeTimeout = patient
					first, second := f.open(1, config), f.open(2, config)
					votes := 0
					if config.Algorithm == lockimpl.RedLock {
						votes = 3
					}
					if got := first.(interface{ Votes() int }).Votes(); got != votes {
						t.Fatalf("%+v: %d votes, want %d", config, got, votes)
					}
					for i := range 9 { // enough keys to reach every replica set
						key := fmt.Sprint("k", i)
						lease := f.acquire(first, key, time.Minute)
						_, err := second.Acquire(t.Context(), key, time.Minute)
						if n := f.keys(key) + f.keys(key+"{*"); !errors.Is(err, lockimpl.ErrBusy) || n != max(1, votes) {
							t.Fatalf("%+v: %d keys, and the second client got %v", config, n, err)
						}
						f.must(lease.Release(t.Context()))
						f.must(f.acquire(second, key, time.Minute).Release(t.Context()))
					}
				}
			}
		})
	}
}

func TestTheTTLIsExactToTheMillisecond(t *testing.T) {
	f := start(t, containers.Config{})
	locker, node := f.open(1, lockimpl.Config{Algorithm: lockimpl.Lua}), f.servers.Node(1)
	f.must(node.ConfigSet(t.Context(), "slowlog-log-slower-than", "0").Err())
	for _, ms := range []int{1, 500, 1900, 60_000} {
		f.acquire(locker, fmt.Sprint(ms), time.Duration(ms)*time.Millisecond)
		if sent := strings.Join(node.SlowLogGet(t.Context(), 1).Val()[0].Args, " "); !strings.HasSuffix(sent, fmt.Sprintf(" px %d nx", ms)) {
			t.Errorf("a TTL of %d ms was sent as %q", ms, sent)
		}
	}
	for _, ttl := range []time.Duration{0, -1, 1500 * time.Microsecond} {
		if _, err := locker.Acquire(t.Context(), "k", ttl); !errors.Is(err, lockimpl.ErrUnsupported) {
			t.Errorf("a TTL of %v: %v", ttl, err)
		}
	}
}

func TestReleaseSurvivesAFlushedScriptAndAnEndedContext(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport lockimpl.Transport) {
		f := start(t, containers.Config{})
		locker := f.open(1, lockimpl.Config{Algorithm: lockimpl.Lua, Fence: true, Transport: transport})
		ended, cancel := context.WithDeadline(t.Context(), time.Now())
		defer cancel()
		for want := uint64(1); want < 4; want++ {
			lease := f.acquire(locker, "k", time.Minute)
			fence := lease.(lockimpl.Fenced).Fence()
			f.must(f.servers.Node(1).ScriptFlush(t.Context()).Err())
			if err := lease.Release(ended); err != nil || f.keys("k") != 0 || fence != want {
				t.Fatalf("token %d, release: %v, %d keys left", fence, err, f.keys("k"))
			}
		}
	})
}

func TestOnlyDelRemovesAnothersLock(t *testing.T) {
	f := start(t, containers.Config{})
	for algorithm, left := range map[lockimpl.Algorithm]int{lockimpl.Del: 0, lockimpl.GetDel: 1, lockimpl.Lua: 1} {
		locker, key := f.open(1, lockimpl.Config{Algorithm: algorithm}), string(algorithm)
		stale := f.acquire(locker, key, time.Millisecond)
		f.await("the key expires", func() bool { return f.keys(key) == 0 })
		f.acquire(locker, key, time.Minute)
		if err := stale.Release(t.Context()); f.keys(key) != left || errors.Is(err, lockimpl.ErrNotHeld) != (left == 1) {
			t.Errorf("%s: release gave %v and left %d keys", algorithm, err, f.keys(key))
		}
	}
}

func TestALostReplyIsNeitherSentAgainNorLeftLocked(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport lockimpl.Transport) {
		f := start(t, containers.Config{Faults: []containers.FaultKind{containers.LostReply}})
		locker := f.open(1, lockimpl.Config{Algorithm: lockimpl.Lua, Transport: transport})
		f.must(f.acquire(locker, "warm", time.Minute).Release(t.Context()))
		sets := f.calls("set")
		outage := f.strike(containers.Fault{Kind: containers.LostReply, Node: 1})
		answer := make(chan error)
		go func() {
			_, err := locker.Acquire(t.Context(), "k", time.Hour)
			answer <- err
		}()
		f.await("the reply is lost", func() bool { return outage.Effect().Took })
		f.must(outage.Heal(t.Context()))
		if err := <-answer; !errors.Is(err, lockimpl.ErrUnknown) {
			t.Errorf("Acquire: %v", err)
		}
		f.await("the key is released", func() bool { return f.keys("k") == 0 })
		if n := f.calls("set") - sets; n != 1 {
			t.Errorf("SET ran %d times", n)
		}
	})
}

func TestDeadlinesHoldOnAFrozenNodeWhichIsThenLeftClean(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport lockimpl.Transport) {
		f := start(t, containers.Config{Faults: []containers.FaultKind{containers.Pause}})
		locker := f.open(1, lockimpl.Config{Algorithm: lockimpl.Lua, Transport: transport})
		f.must(f.acquire(locker, "warm", time.Minute).Release(t.Context()))
		outage := f.strike(containers.Fault{Kind: containers.Pause, Node: 1})
		answers := make(chan error)
		for i := range 8 {
			go func() {
				ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
				defer cancel()
				_, err := locker.Acquire(ctx, fmt.Sprint("k", i), time.Hour)
				answers <- err
			}()
		}
		for range 8 { // the node thaws only when all have returned
			var timeout interface{ Timeout() bool }
			if err := <-answers; !errors.As(err, &timeout) || !timeout.Timeout() {
				t.Errorf("Acquire: %v", err)
			}
		}
		f.must(outage.Heal(t.Context()))
		f.await("the late keys are released", func() bool { return f.keys("k*") == 0 })
	})
}

func TestRedLockNeedsAMajorityAndIsBackWithItsNodes(t *testing.T) {
	f := start(t, containers.Config{Topology: lockimpl.Independent, Faults: []containers.FaultKind{containers.Kill}})
	locker := f.open(1, lockimpl.Config{Algorithm: lockimpl.RedLock, NodeTimeout: patient})
	f.strike(containers.Fault{Kind: containers.Kill, Node: 3})
	lease := f.acquire(locker, "k", time.Minute)
	if left := time.Until(lease.(lockimpl.Expiring).Until()); left > time.Minute-602*time.Millisecond {
		t.Errorf("the lease has %v left, with no allowance for drift", left)
	}
	f.must(lease.Release(t.Context()))
	f.must(f.servers.Node(2).Set(t.Context(), "split", "another's", time.Hour).Err())
	if _, err := locker.Acquire(t.Context(), "split", time.Minute); !errors.Is(err, lockimpl.ErrNoQuorum) {
		t.Errorf("with one vote each way, and the dead node deciding: %v", err)
	}
	second := f.strike(containers.Fault{Kind: containers.Kill, Node: 2})
	for range 30 { // more failed dials than it takes go-redis to stop trying
		if _, err := locker.Acquire(t.Context(), "k", time.Minute); !errors.Is(err, lockimpl.ErrNoQuorum) {
			t.Fatalf("with one node of three: %v", err)
		}
	}
	if n := f.servers.Node(1).Exists(t.Context(), "k").Val(); n != 0 {
		t.Error("the failed attempt left its vote")
	}
	f.must(second.Heal(t.Context()))
	f.acquire(locker, "k", time.Minute)
}

func TestRenewalOutlastsTheTTLAndTellsOfALoss(t *testing.T) {
	f := start(t, containers.Config{})
	lease := f.acquire(f.open(1, lockimpl.Config{Algorithm: lockimpl.Lua, Renew: true}), "k", 1500*time.Millisecond)
	first := lease.(lockimpl.Expiring).Until()
	f.await("the first lease is over", func() bool { return time.Now().After(first) })
	if f.keys("k") != 1 || !lease.(lockimpl.Expiring).Until().After(time.Now()) {
		t.Fatal("the lease was not renewed")
	}
	f.must(f.servers.Node(1).Set(t.Context(), "k", "another's", time.Hour).Err())
	<-lease.(lockimpl.Renewing).Lost()
	if err := lease.Release(t.Context()); !errors.Is(err, lockimpl.ErrNotHeld) || f.servers.Node(1).TTL(t.Context(), "k").Val() < time.Minute {
		t.Errorf("the lost lease touched the next holder's key; release gave %v", err)
	}
}

func TestWhatCannotBeDoneIsRefusedByName(t *testing.T) {
	f := start(t, containers.Config{})
	target, err := f.servers.Target(1)
	f.must(err)
	for want, config := range map[string]lockimpl.Config{
		"several masters": {Algorithm: lockimpl.RedLock}, "cannot renew": {Algorithm: lockimpl.Del, Renew: true},
		"cannot fence": {Algorithm: lockimpl.GetDel, Fence: true}, "needs a replica": {Algorithm: lockimpl.Lua, Ack: lockimpl.AckWait},
		"needs WAITAOF": {Algorithm: lockimpl.Lua, Ack: lockimpl.AckWaitAOF}, // there is no AOF, whatever the server
	} {
		if _, err := config.Open(t.Context(), target); !errors.Is(err, lockimpl.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", config, err, want)
		}
	}
}
