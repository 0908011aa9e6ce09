package containers_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl"
)

func TestEveryTopologyIsReadyAsAsked(t *testing.T) {
	type shape struct {
		topology                 lockimpl.Topology
		fsync                    containers.Fsync
		masters, replicas, addrs int
	}
	inRuntimes(t, func(e env) {
		each(e, []shape{
			{lockimpl.Single, containers.FsyncOff, 1, 0, 1},
			{lockimpl.Independent, containers.FsyncNo, 2, 0, 2},
			{lockimpl.Cluster, containers.FsyncAlways, 3, 3, 6},
			{lockimpl.Sentinel, containers.FsyncEverySec, 1, 1, 3},
		}, func(e env, want shape) {
			r := e.start(containers.Config{Topology: want.topology, Nodes: 2, Fsync: want.fsync})
			facts := r.Facts()
			e.Logf("%+v", facts)
			require.Equal(e, []int{want.masters, want.replicas}, []int{facts.Masters, facts.Replicas})
			require.Regexp(e, `^(redis|valkey) \d+\.\d+`, facts.Server)
			require.Regexp(e, map[string]string{"process": "loopback", "docker": "address|port", "published": "port"}[e.name], facts.Network)
			if want.fsync == containers.FsyncOff {
				require.Equal(e, "no", facts.Settings["appendonly"])
			} else {
				require.Equal(e, string(want.fsync), facts.Settings["appendfsync"])
				require.Positive(e, facts.FsyncTime)
			}
			for replica := range want.replicas {
				require.True(e, r.infoHas(want.masters+replica+1, "master_link_status:up"))
			}
			target, err := r.Target(1)
			require.NoError(e, err)
			require.Len(e, target.Addrs, want.addrs)

			before, err := r.Usage(e.Context())
			require.NoError(e, err)
			client, written := r.client(1), []string{"lock:{a}", "lock:{b}", "lock:{c}"}
			for _, key := range written {
				require.NoError(e, client.Set(e.Context(), key, 1, 0).Err())
			}
			after, err := r.Usage(e.Context())
			require.NoError(e, err)
			require.GreaterOrEqual(e, after.Commands-before.Commands, int64(len(written)))
			require.Positive(e, after.CPU)
			found, err := r.Keys(e.Context(), "*")
			require.NoError(e, err)
			require.ElementsMatch(e, written, slices.Concat(found...))

			if want.topology == lockimpl.Cluster {
				require.Equal(e, []int{1, 2, 3}, []int{r.master("{b}"), r.master("{c}"), r.master("{a}")})
				require.Equal(e, "15000", facts.Settings["cluster-node-timeout"])
			}
			target.Password = ""
			require.ErrorContains(e, r.plain(target, nil).Ping(e.Context()).Err(), "NOAUTH")
		})
	}, "published")
}

func TestPasswordIsOnNoCommandLine(t *testing.T) {
	inRuntimes(t, func(e env) {
		target, err := e.start(containers.Config{}).Target(1)
		require.NoError(e, err)
		listing, err := exec.CommandContext(e.Context(), "ps", "-A", "-ww", "-o", "args").Output()
		if errors.Is(err, exec.ErrNotFound) {
			redistest.Need(e, "ps", err)
		}
		require.NoError(e, err)
		require.False(e, strings.Contains(string(listing), target.Password))
	})
}

func TestServerThatEndsByItselfIsReportedWithItsLog(t *testing.T) {
	inRuntimes(t, func(e env) {
		each(e, []time.Duration{0, time.Microsecond}, func(e env, diskLatency time.Duration) {
			r := e.start(containers.Config{Topology: lockimpl.Independent, Nodes: 2, DiskLatency: diskLatency})
			_ = r.Node(2).ShutdownNoSave(e.Context()).Err() // The connection breaks.
			death := <-r.Died()
			require.ErrorContains(e, death, "node 2")
			require.ErrorContains(e, death, "bye bye")
			require.NoError(e, r.Close())
		})
	})
}

func TestServerThatCannotStartGivesItsLogWithoutThePassword(t *testing.T) {
	t.Parallel()
	script, data := filepath.Join(t.TempDir(), "broken-server"), t.TempDir()
	require.NoError(t, os.WriteFile(script, []byte("#!/bin/sh\ngrep requirepass $1\nexit 7\n"), 0o700))
	runtime, err := process.New(process.Config{Server: script, Dir: data})
	require.NoError(t, err)
	config := containers.Config{Runtime: runtime, Topology: lockimpl.Cluster, Fsync: containers.FsyncOff}
	// A fork in another test may still have the new script open.
	env{T: t}.until("the script runs", func() bool {
		_, err = config.Start(t.Context())
		return !strings.Contains(fmt.Sprint(err), "text file busy")
	})
	require.ErrorContains(t, err, "exit status 7")
	require.ErrorContains(t, err, `requirepass "(password)"`)
	left, err := os.ReadDir(data)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestAServerBelowRedis7IsRefusedBeforeItStarts(t *testing.T) {
	// Not parallel: a fork in another test could keep the new script from running.
	open := func(version string) error {
		script := filepath.Join(t.TempDir(), "redis-server")
		require.NoError(t, os.WriteFile(script, []byte("#!/bin/sh\necho "+version+" sha=00000000:0\n"), 0o700))
		_, err := process.New(process.Config{Server: script, Dir: t.TempDir()})
		return err
	}
	require.Regexp(t, `redis-server is Redis 6\.0\.16, and lockbench needs 7\.0 .*Docker.*Ubuntu 22\.04`, open("Redis server v=6.0.16"))
	for _, version := range []string{"Redis server v=7.0.0", "Redis server v=10.2.1", "Valkey server v=8.0.1"} {
		require.NoError(t, open(version))
	}
}

// platform is a runtime that can start nothing.
type platform string

func (p platform) Platform() (string, string) { return string(p), "arm64" }
func (platform) Provision(context.Context, int) (*containers.Site, error) {
	return nil, errors.New("no room")
}

func TestCheckTellsBadFaultsFromImpossibleOnes(t *testing.T) {
	single, cluster := containers.Config{Topology: lockimpl.Single}, containers.Config{Topology: lockimpl.Cluster}
	mac := containers.Config{Topology: lockimpl.Single, Runtime: platform("darwin")}
	for _, c := range []struct {
		config      containers.Config
		fault       containers.Fault
		want        string
		unsupported bool
	}{
		{cluster, containers.Fault{Kind: containers.Failover, Node: 6}, "", false},
		{single, containers.Fault{Kind: containers.PowerLoss, Node: 1}, "", false},
		{single, containers.Fault{Kind: containers.Stall}, "", false},
		{mac, containers.Fault{Kind: containers.Kill, Node: 1}, "", false},
		{mac, containers.Fault{Kind: containers.PowerLoss, Node: 1}, "power-loss is not supported for processes on darwin", true},
		{single, containers.Fault{Kind: containers.Kill, Node: 2}, "last node is 1", true},
		{single, containers.Fault{Kind: containers.Failover, Node: 1}, "no replica", true},
		{single, containers.Fault{Kind: containers.Partition, Node: 1, Cut: containers.CutReplica}, "no replica", true},
		{single, containers.Fault{Kind: "flood", Node: 1}, "unknown fault", false},
		{single, containers.Fault{Kind: containers.Kill}, "count from 1", false},
		{single, containers.Fault{Kind: containers.Partition, Node: 1, Instances: []int{0}}, "count from 1", false},
		{single, containers.Fault{Kind: containers.Partition, Node: 1, Cut: "cable"}, "unknown cut", false},
		{single, containers.Fault{Kind: containers.ClockJump, Node: 1}, "by=10s", false},
		{single, containers.Fault{Kind: containers.Evict, Node: 1, Policy: "oldest"}, "unknown policy", false},
	} {
		err := c.config.Check(c.fault)
		if c.want == "" {
			require.NoError(t, err)
			continue
		}
		require.ErrorContains(t, err, c.want)
		require.Equal(t, c.unsupported, errors.Is(err, lockimpl.ErrUnsupported), err)
	}
	mac.Fsync, mac.DiskLatency = containers.FsyncAlways, time.Millisecond
	_, err := mac.Start(t.Context())
	require.ErrorContains(t, err, "disk-latency is not supported")
}
