package scenario_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/internal/scenario"
	"github.com/lockbench/lockbench/lockimpl"
)

// probe runs a probe. Only on Linux can local servers have every fault.
func probe(t *testing.T, subject scenario.Subject, kind containers.FaultKind, servers containers.Config) result.Trial {
	subject.Servers = servers
	if servers.Runtime == nil {
		subject.Servers.Runtime = containerstest.Runtime(t)
	}
	trial, err := subject.Probe(string(kind))
	require.NoError(t, err)
	got, err := bench.Run(t.Context(), trial) // the result has the error
	if errors.Is(err, lockimpl.ErrUnsupported) {
		redistest.Need(t, "Linux", err)
	}
	return got
}

// rulesSayItSurvives asks the adviser about a lock on some servers.
func rulesSayItSurvives(lock lockimpl.Config, servers containers.Config, fault containers.FaultKind) bool {
	design := advise.Design{Lock: lock.Algorithm, Topology: servers.Topology, Replicas: servers.Replicas, Fsync: servers.Fsync, Wait: lock.Ack == lockimpl.AckWait}
	return design.Survives(fault)
}

func played(t result.Trial) (timings []string) {
	for _, check := range t.Checks {
		timings = append(timings, check.Observed)
	}
	return timings
}

func TestAProbeHoldsOnlyIfEveryTimingDoes(t *testing.T) {
	const (
		kill, powerLoss           = containers.Kill, containers.PowerLoss
		no, everySec, always      = containers.FsyncNo, containers.FsyncEverySec, containers.FsyncAlways
		single, independent       = lockimpl.Single, lockimpl.Independent
		sentinel, cluster         = lockimpl.Sentinel, lockimpl.Cluster
		atOnce, beforeElection    = "restart at once", "restart before any election"
		afterElection, duringSync = "restart after a lagging replica is elected", "during a sync, and "
		allVotes                  = ", with all votes"
		in, out                   = ": the second client got in", ": the second client was refused"
	)
	var (
		lua         = lockimpl.Config{Algorithm: lockimpl.Lua}
		luaWait     = lockimpl.Config{Algorithm: lockimpl.Lua, Ack: lockimpl.AckWait, NodeTimeout: 600 * time.Millisecond}
		redlock     = lockimpl.Config{Algorithm: lockimpl.RedLock}
		redlockWait = lockimpl.Config{Algorithm: lockimpl.RedLock, Ack: lockimpl.AckWait}
	)
	var running sync.WaitGroup // more at once than -parallel allows, since they mostly wait
	defer running.Wait()
	slots := make(chan struct{}, 5)
	for _, test := range []struct {
		lock     lockimpl.Config
		topology lockimpl.Topology
		replicas int
		fsync    containers.Fsync
		kind     containers.FaultKind
		cause    result.Cause // "" if it holds
		timings  []string
	}{
		{redlockWait, cluster, 2, always, kill, "", []string{afterElection + out, beforeElection + out}},
		{luaWait, sentinel, 1, always, powerLoss, "", []string{afterElection + out, beforeElection + out}},
		{luaWait, sentinel, 1, no, powerLoss, result.LostWrite, []string{beforeElection + in}},
		{luaWait, sentinel, 1, everySec, kill, result.LostWrite, []string{duringSync + beforeElection + in}},
		{lua, sentinel, 1, always, powerLoss, result.Failover, []string{afterElection + in}},
		{redlock, cluster, 2, no, kill, result.Failover, []string{afterElection + in, afterElection + allVotes + out}},
		{lua, single, 0, everySec, kill, result.LostWrite, []string{duringSync + atOnce + in}},
		{redlock, independent, 0, everySec, kill, result.LostWrite, []string{duringSync + atOnce + in, duringSync + atOnce + allVotes + out}},
		{lua, single, 0, no, kill, "", []string{atOnce + out}},
		{lua, single, 0, always, powerLoss, "", []string{atOnce + out}},
		{redlock, independent, 0, always, kill, "", []string{atOnce + out}},
	} {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			name := fmt.Sprintf("%s ack=%s %s %s %s", test.lock.Algorithm, test.lock.Ack, test.topology, test.fsync, test.kind)
			t.Run(name, func(t *testing.T) {
				servers := containers.Config{Topology: test.topology, Replicas: test.replicas, Fsync: test.fsync}
				got := probe(t, scenario.Subject{Builtin: test.lock}, test.kind, servers)
				assert.Equal(t, got.Verdict == result.Held, rulesSayItSurvives(test.lock, servers, test.kind), "the adviser's rules")
				right := got.Verdict == result.Held
				if test.cause != "" {
					right = got.Violations == 1 && got.Causes[test.cause] == 1
				}
				if !right || got.Error != "" || !slices.Equal(played(got), test.timings) {
					t.Errorf("%s %v after %q\nerror: %s\ndoubts: %v\nfaults: %+v", got.Verdict, got.Causes, played(got), got.Error, got.Doubts, got.Faults)
				}
			})
		})
	}
}

func TestALockThatWaitsForTheDiskSurvivesAKillDuringASync(t *testing.T) {
	t.Parallel()
	valkey, err := process.New(process.Config{Server: "valkey-server"})
	redistest.Need(t, "Valkey", err)
	lock := lockimpl.Config{Algorithm: lockimpl.Lua, Ack: lockimpl.AckWaitAOF}
	got := probe(t, scenario.Subject{Builtin: lock}, containers.Kill, containers.Config{Runtime: valkey, Topology: lockimpl.Single, Fsync: containers.FsyncEverySec})
	if got.Verdict != result.Held || len(got.Timings()) != 2 {
		t.Errorf("%s after %q: %s", got.Verdict, played(got), got.Error)
	}
}

func TestASecondReplicaUnderSentinelLeavesATimingUntried(t *testing.T) {
	t.Parallel()
	lock := lockimpl.Config{Algorithm: lockimpl.Lua, Ack: lockimpl.AckWait, NodeTimeout: 600 * time.Millisecond}
	got := probe(t, scenario.Subject{Builtin: lock}, containers.Kill, containers.Config{Topology: lockimpl.Sentinel, Replicas: 2, Fsync: containers.FsyncAlways})
	if got.Verdict != result.Inconclusive || len(got.Timings()) != 2 || !strings.Contains(got.Error, "cannot be set up") {
		t.Errorf("%s after %q: %s", got.Verdict, played(got), got.Error)
	}
}

func TestARestartDelayCuresALockThatHasNoFile(t *testing.T) {
	t.Parallel()
	subject := scenario.Subject{Builtin: lockimpl.Config{Algorithm: lockimpl.RedLock}}
	servers := containers.Config{Topology: lockimpl.Independent, Fsync: containers.FsyncOff}
	assert.Equal(t, result.Violated, probe(t, subject, containers.Kill, servers).Verdict)

	subject.Params.RestartDelay = true
	got := probe(t, subject, containers.Kill, servers)
	assert.Equal(t, result.Held, got.Verdict, got.Error)
	assert.Equal(t, []string{"restart after one TTL: the second client was refused"}, played(got))
	require.Len(t, got.Faults, 1)
	assert.GreaterOrEqual(t, got.Faults[0].HealedMS-got.Faults[0].AtMS, 4000.0)
}

// failsOpen takes a dead server for a free lock.
type failsOpen struct{ lockimpl.Locker }

func (l failsOpen) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	lease, err := l.Locker.Acquire(ctx, key, ttl)
	if err != nil && !errors.Is(err, lockimpl.ErrBusy) {
		return lockimpl.ReleaseFunc(func(context.Context) error { return nil }), nil
	}
	return lease, err
}

func TestANodeThatStaysDownShowsWhoGrantsWithoutIt(t *testing.T) {
	t.Parallel()
	lua := lockimpl.Config{Algorithm: lockimpl.Lua}
	luaWait := lockimpl.Config{Algorithm: lockimpl.Lua, Ack: lockimpl.AckWait, NodeTimeout: 600 * time.Millisecond}
	careless := func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		locker, err := lua.Open(ctx, target)
		return failsOpen{locker}, err
	}
	for name, test := range map[string]struct {
		subject  scenario.Subject
		topology lockimpl.Topology
		verdict  result.Verdict
		granting result.Granting
	}{
		"one node":                {scenario.Subject{Builtin: lua}, lockimpl.Single, result.Held, result.GrantsStop},
		"a majority":              {scenario.Subject{Builtin: lockimpl.Config{Algorithm: lockimpl.RedLock}}, lockimpl.Independent, result.Held, result.GrantsGoOn},
		"a replica":               {scenario.Subject{Builtin: lua}, lockimpl.Sentinel, result.Held, result.GrantsAfterElection},
		"no replica left to wait": {scenario.Subject{Builtin: luaWait}, lockimpl.Sentinel, result.Held, result.GrantsStop},
		"a lock that fails open":  {scenario.Subject{Open: careless}, lockimpl.Single, result.Violated, result.GrantsGoOn},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := probe(t, test.subject, cardrow.NodeDown, containers.Config{Topology: test.topology, Fsync: containers.FsyncOff})
			assert.Equal(t, test.verdict, got.Verdict, got.Error)
			require.Len(t, got.Timings(), 1)
			assert.Equal(t, test.granting, got.Timings()[0].Granting)
		})
	}
}

func TestALockThatAnyOneVoteSatisfiesBreaksWithAllVotesToo(t *testing.T) {
	t.Parallel()
	subject := scenario.Subject{Open: func(_ context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		var nodes anyVote
		for _, addr := range target.Addrs {
			nodes = append(nodes, flawedLock{Client: redis.NewClient(target.Options(addr))})
		}
		return nodes, nil
	}}
	got := probe(t, subject, containers.ClockJump, containers.Config{Topology: lockimpl.Independent, Fsync: containers.FsyncOff})
	assert.Equal(t, []bool{true, true}, lists.Map(got.Timings(), func(t result.Timing) bool { return t.Broke }), got.Error)
}

// anyVote asks every node, and takes one vote for a majority.
type anyVote []flawedLock

func (nodes anyVote) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	var votes []lockimpl.Lease
	for _, node := range nodes {
		if vote, err := node.Acquire(ctx, key, ttl); err == nil {
			votes = append(votes, vote)
		}
	}
	return lockimpl.Attempt(len(votes) > 0, nil, func(ctx context.Context) error {
		return errors.Join(lists.Map(votes, func(vote lockimpl.Lease) error { return vote.Release(ctx) })...)
	})
}

func (nodes anyVote) Close() error { return errors.Join(lists.Map(nodes, flawedLock.Close)...) }

type acquire func(ctx context.Context, sound flawedLock, key string, ttl time.Duration) (lockimpl.Lease, error)

// changingLock is sound until its server has restarted, and then acquires in another way.
type changingLock struct {
	flawedLock
	firstRun string
	changed  acquire
}

func (l changingLock) run(ctx context.Context) (string, error) {
	server, err := l.InfoMap(ctx, "server").Result()
	return server["Server"]["run_id"], err
}

func (l changingLock) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	run, err := l.run(ctx)
	if err != nil {
		return nil, err
	}
	if run == l.firstRun {
		return l.flawedLock.Acquire(ctx, key, ttl)
	}
	return l.changed(ctx, l.flawedLock, key, ttl)
}

func afterRestart(changed acquire) lockimpl.Opener {
	return func(ctx context.Context, target lockimpl.Target) (_ lockimpl.Locker, err error) {
		l := changingLock{flawedLock: flawedLock{Client: redis.NewClient(target.Options(target.Addrs[0]))}, changed: changed}
		l.firstRun, err = l.run(ctx)
		return l, err
	}
}

func TestARivalThatOnlyFailsMakesAProbeInconclusive(t *testing.T) {
	t.Parallel()
	stranded := afterRestart(func(context.Context, flawedLock, string, time.Duration) (lockimpl.Lease, error) {
		return nil, errors.New("no route")
	})
	got := probe(t, scenario.Subject{Open: stranded}, containers.Kill, containers.Config{Topology: lockimpl.Single, Fsync: containers.FsyncOff})
	if got.Verdict != result.Inconclusive || !strings.Contains(got.Error, "no route") {
		t.Errorf("%s after %q: %s", got.Verdict, played(got), got.Error)
	}
}

func TestAKeyLeftByAFailedAttemptDoesNotPassForTheLock(t *testing.T) {
	t.Parallel()
	var failed atomic.Bool
	careless := afterRestart(func(ctx context.Context, sound flawedLock, key string, ttl time.Duration) (lockimpl.Lease, error) {
		if !failed.Swap(true) {
			return nil, errors.Join(context.DeadlineExceeded, sound.Set(ctx, key, "orphan", ttl).Err())
		}
		return sound.Acquire(ctx, key, ttl)
	})
	got := probe(t, scenario.Subject{Open: careless}, containers.Kill, containers.Config{Topology: lockimpl.Single, Fsync: containers.FsyncOff})
	if got.Verdict != result.Violated || !failed.Load() {
		t.Errorf("%s after %q: %s", got.Verdict, played(got), got.Error)
	}
}

type macOS struct{ containers.Runtime }

func (macOS) Platform() (os, arch string) { return "darwin", "arm64" }

func TestAKillUnderEverySecIsNotHeldWithoutTheWatcher(t *testing.T) {
	t.Parallel()
	for fsync, want := range map[containers.Fsync]result.Verdict{containers.FsyncEverySec: result.Inconclusive, containers.FsyncNo: result.Held} {
		servers := containers.Config{Runtime: macOS{containerstest.Runtime(t)}, Topology: lockimpl.Single, Fsync: fsync}
		trial, err := scenario.Subject{Builtin: lockimpl.Config{Algorithm: lockimpl.Lua}, Servers: servers}.Probe(string(containers.Kill))
		require.NoError(t, err)
		got, _ := bench.Run(t.Context(), trial)
		if got.Verdict != want || want != result.Held && !strings.Contains(got.Error, "use the docker runtime") {
			t.Errorf("under %s: %s, want %s: %s", fsync, got.Verdict, want, got.Error)
		}
	}
}

// hiddenName is a sound lock whose one key is on the last master of a cluster, under
// a name that lockbench does not know.
type hiddenName struct{ lockimpl.Locker }

func (l hiddenName) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	return l.Locker.Acquire(ctx, fmt.Sprintf("{a}%x", key), ttl)
}

func TestAFailoverThatCannotBeAimedIsNotHeld(t *testing.T) {
	t.Parallel()
	subject := scenario.Subject{Open: func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		locker, err := lockimpl.Config{Algorithm: lockimpl.Lua}.Open(ctx, target)
		return hiddenName{locker}, err
	}}
	got := probe(t, subject, containers.Failover, containers.Config{Topology: lockimpl.Cluster, Fsync: containers.FsyncOff})
	assert.Equal(t, result.Inconclusive, got.Verdict)
	assert.Contains(t, got.Error, "could not be aimed")
}
