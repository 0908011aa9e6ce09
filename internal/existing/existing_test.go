package existing_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl"
)

const confined = "~lb:* +@all -@dangerous -@admin"

func attach(t *testing.T, config existing.Config) (*containers.Deployment, lockimpl.Target) {
	t.Helper()
	d, err := config.Attach(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	target, err := d.Target(1)
	require.NoError(t, err)
	return d, target
}

func refusal(t *testing.T, config existing.Config) string {
	t.Helper()
	_, err := config.Attach(t.Context())
	require.Error(t, err)
	require.NotContains(t, err.Error(), redistest.Secret)
	return err.Error()
}

func asBench(addrs ...string) existing.Config {
	e := existing.Config{Password: redistest.Password}
	for _, addr := range addrs {
		e.URLs = append(e.URLs, "redis://bench@"+addr)
	}
	return e
}

// asStranger names a started deployment by its first entries.
func asStranger(t *testing.T, d *containers.Deployment, entries int) existing.Config {
	target, err := d.Target(1)
	require.NoError(t, err)
	e := existing.Config{Password: target.Password}
	for _, addr := range target.Addrs[:entries] {
		e.URLs = append(e.URLs, "redis://"+addr)
	}
	return e
}

func TestAttachFindsEachTopologyAndRemovesOnlyARunsKeys(t *testing.T) {
	for topology, entries := range map[lockimpl.Topology]int{lockimpl.Single: 1, lockimpl.Independent: 3, lockimpl.Cluster: 2, lockimpl.Sentinel: 2} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			theirs := containerstest.Start(t, containers.Config{Topology: topology})
			d, target := attach(t, asStranger(t, theirs, entries))
			require.Equal(t, topology, target.Topology)
			facts, truth := d.Facts(), theirs.Facts()
			require.Equal(t, []any{"existing", "loopback", truth.Server, truth.Masters, truth.Replicas, "no"},
				[]any{facts.Runtime, facts.Network, facts.Server, facts.Masters, facts.Replicas, facts.Settings["appendonly"]})
			require.Zero(t, facts.FsyncTime)

			clients := target.Clients(1)
			for _, client := range clients {
				for i := range 30 {
					require.NoError(t, client.Set(ctx, fmt.Sprint("lb:mine:", i), "", 0).Err())
					require.NoError(t, client.Set(ctx, fmt.Sprint("lb:other:", i), "", 0).Err())
				}
				require.NoError(t, client.Close())
			}
			for _, wide := range []string{"*", "lb:*", "*lb:*:*", "user:*"} {
				require.ErrorContains(t, d.RemoveKeys(ctx, wide, nil), "not lockbench's")
			}
			removed, left := 0, 0
			require.NoError(t, d.RemoveKeys(ctx, "*lb:mine:*", func(string) { removed++ }))
			usage, err := d.Usage(ctx)
			require.NoError(t, err)
			require.Positive(t, usage.Commands)
			for _, kind := range []containers.FaultKind{containers.Kill, containers.Evict, containers.ClockJump, containers.Failover} {
				_, err := d.Strike(ctx, containers.Fault{Kind: kind, Node: 1, By: 1e9})
				require.ErrorContains(t, err, string(kind))
			}

			require.NoError(t, d.Close())
			kept, err := theirs.Keys(ctx, "*")
			require.NoError(t, err)
			for _, key := range slices.Concat(kept...) {
				left++
				require.Contains(t, key, "lb:other:")
			}
			require.Equal(t, []int{30 * len(clients), 30 * len(clients)}, []int{removed, left})
		})
	}
}

func TestRemoveKeysFollowsAFailoverOfExistingServers(t *testing.T) {
	for _, topology := range []lockimpl.Topology{lockimpl.Cluster, lockimpl.Sentinel} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			theirs := containerstest.Start(t, containers.Config{Topology: topology, Faults: []containers.FaultKind{containers.Failover}})
			d, _ := attach(t, asStranger(t, theirs, 1))
			_, err := theirs.Strike(t.Context(), containers.Fault{Kind: containers.Failover, Node: 1})
			require.NoError(t, err)
			promoted := theirs.Node(theirs.Facts().Masters + 1)
			require.NoError(t, promoted.Set(t.Context(), "lb:mine:{b}", "", 0).Err())
			require.NoError(t, d.RemoveKeys(t.Context(), "lb:mine:*", func(string) {}))
			require.Zero(t, promoted.DBSize(t.Context()).Val())
		})
	}
}

func TestRemoveKeysScansALargeKeyspaceAndSaysWhenItStopsShort(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "enable-debug-command yes")
	require.NoError(t, server.Admin.Do(t.Context(), "DEBUG", "POPULATE", 50_000).Err())
	require.NoError(t, server.Admin.Do(t.Context(), "DEBUG", "POPULATE", 500, "lb:mine").Err())
	d, _ := attach(t, existingAt(server.URL()))
	ctx, cancel := context.WithCancel(t.Context())
	require.ErrorContains(t, d.RemoveKeys(ctx, "lb:mine:*", func(string) { cancel() }), "the scan stopped after")
	require.NoError(t, d.RemoveKeys(t.Context(), "lb:mine:*", func(string) {}))
	require.EqualValues(t, 50_000, server.Admin.DBSize(t.Context()).Val())
}

func TestAttachWorksWithWhatLittleAServerAllows(t *testing.T) {
	t.Parallel()
	d, target := attach(t, asBench(redistest.Start(t, redistest.User(confined)).Addr))
	require.Equal(t, lockimpl.Single, target.Topology)
	require.Regexp(t, `^(redis|valkey) \d`, d.Facts().Server)
	require.Empty(t, d.Facts().Settings)
	_, err := d.Usage(t.Context())
	require.ErrorContains(t, err, "NOPERM")

	renamed := redistest.Start(t, `rename-command CONFIG ""`, `rename-command HELLO ""`, redistest.User("~* +@all"))
	d, _ = attach(t, asBench(renamed.Addr))
	require.Regexp(t, `^(redis|valkey) \d`, d.Facts().Server)
	require.Empty(t, d.Facts().Settings)
}

func TestAttachRefusesWhatIsNotOneDeployment(t *testing.T) {
	t.Parallel()
	user := redistest.User(confined)
	master := redistest.Start(t, user)
	replica := redistest.Start(t, user, master.ReplicaOf())
	empty := redistest.Start(t, "cluster-enabled yes")
	var lone []*redistest.Server
	for range 2 {
		lone = append(lone, redistest.Start(t, "cluster-enabled yes"))
		require.NoError(t, lone[len(lone)-1].Admin.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	}
	other := redistest.Start(t)
	both := redistest.Start(t, "sentinel monitor one 127.0.0.1 "+master.Port+" 1", "sentinel monitor two 127.0.0.1 "+other.Port+" 1")
	stranger := redistest.Start(t, "sentinel monitor one 127.0.0.1 "+other.Port+" 1")

	for want, config := range map[string]existing.Config{
		"is a replica of " + master.Addr: existingAt(master.URL(), replica.URL()),
		"is a replica of another server": asBench(replica.Addr),
		"are the same server; give each": existingAt(master.URL(), other.URL(), "redis://localhost:"+master.Port),
		"are the same server":            asBench(master.Addr, master.Addr),
		"in standalone mode and":         existingAt(master.URL(), lone[0].URL()),
		"in sentinel mode and":           existingAt(both.URL(), master.URL()),
		"in different clusters":          existingAt(lone[0].URL(), lone[1].URL()),
		"create the cluster first":       existingAt(empty.URL()),
		"database 0 of a cluster":        existingAt(lone[0].URL() + "/1"),
		"is not a Sentinel":              existingAt(master.URL() + "?master=one"),
		`["one" "two"]: add ?master=`:    existingAt(both.URL()),
		`one of ["one" "two"]`:           existingAt(both.URL() + "?master=three"),
		"name different primaries":       existingAt(both.URL()+"?master=one", stranger.URL()),
	} {
		require.Contains(t, refusal(t, config), want)
	}
	_, target := attach(t, existingAt(both.URL()+"/2?master=two"))
	require.Equal(t, []any{lockimpl.Sentinel, "two", 2}, []any{target.Topology, target.Primary, target.DB})
	// A cluster of one does not know its own address.
	d, _ := attach(t, existingAt(lone[0].URL()))
	require.Equal(t, lone[0].Addr, d.Node(1).Options().Addr)
}

func TestAttachNamesTheFixWhenItCannotConnect(t *testing.T) {
	t.Parallel()
	pki, otherPKI := redistest.NewPKI(t), redistest.NewPKI(t)
	server := pki.Start(t, "requirepass other", redistest.User("~* +@all -scan"))
	mute := redistest.Start(t, `rename-command HELLO ""`, "requirepass other")
	secure := func(addr string, ca, client *redistest.PKI) existing.Config {
		return existing.Config{URLs: []string{"rediss://:other@" + addr}, CAFile: ca.CAFile, CertFile: client.CertFile, KeyFile: client.KeyFile}
	}
	none := &redistest.PKI{}
	for _, c := range []struct {
		config existing.Config
		want   string
	}{
		{existingAt(server.URL()), "LOCKBENCH_PASSWORD"},
		{existing.Config{URLs: []string{server.URL()}, Password: redistest.Password}, "LOCKBENCH_PASSWORD"},
		{asBench(mute.Addr), "LOCKBENCH_PASSWORD"},
		{asBench(server.Addr), "allow +scan"},
		{asBench(server.Addr + "/99"), "database number"},
		{asBench(server.TLSAddr), "use rediss://"},
		{secure(server.TLSAddr, none, pki), "set tls-ca"},
		{secure(server.TLSAddr, otherPKI, pki), "set tls-ca"},
		{secure(server.TLSAddr, pki, none), "tls-cert"},
		{secure(server.TLSAddr, pki, otherPKI), "tls-cert"},
		{secure(strings.Replace(server.TLSAddr, "127.0.0.1", "localhost", 1), pki, pki), "host name"},
		{asBench(server.Addr, redistest.ClosedPort(t)), "check that Redis listens"},
	} {
		require.Contains(t, refusal(t, c.config), c.want, c.config)
	}
	attach(t, secure(server.TLSAddr, pki, pki))
}

func TestNodesAnnouncedByAddressAreVerifiedAgainstTheURLsHost(t *testing.T) {
	t.Parallel()
	named, numbered, stranger := redistest.NewNamedPKI(t), redistest.NewPKI(t), redistest.NewNamedPKI(t)
	via := func(pki *redistest.PKI, primary *redistest.Server) existing.Config {
		sentinel := pki.Start(t, "sentinel monitor one "+strings.Replace(primary.TLSAddr, ":", " ", 1)+" 1")
		url := sentinel.NamedURL()
		if pki == numbered {
			url = "rediss://" + sentinel.TLSAddr
		}
		return existing.Config{URLs: []string{url}, CAFile: pki.CAFile, CertFile: pki.CertFile, KeyFile: pki.KeyFile}
	}
	_, target := attach(t, via(named, named.Start(t)))
	require.Equal(t, "localhost", target.TLS.Config.ServerName)
	require.False(t, target.TLS.Config.InsecureSkipVerify)

	_, target = attach(t, via(numbered, numbered.Start(t)))
	require.Empty(t, target.TLS.Config.ServerName, "each node has its own address")

	require.Contains(t, refusal(t, via(named, named.Start(t, named.Misnamed()))), "every node's certificate")
	require.Contains(t, refusal(t, via(named, stranger.Start(t))), "failed to verify certificate")
}

func TestSentinelsTakeTheirOwnLoginTheNodesOrNone(t *testing.T) {
	t.Parallel()
	const theirs = redistest.Secret + "-of-sentinels"
	master := redistest.Start(t, "requirepass "+redistest.Password, redistest.User("~* +@all"))
	sentinel := func(lines ...string) string {
		return redistest.Start(t, append([]string{"sentinel monitor one 127.0.0.1 " + master.Port + " 1"}, lines...)...).Addr
	}
	open, alike := sentinel(), sentinel("requirepass "+redistest.Password)
	own := sentinel("requirepass "+theirs, "user watch on >"+theirs+"2 &* +@all")
	with := func(url, sentinelPassword string) existing.Config {
		return existing.Config{URLs: []string{"redis://" + url}, Password: redistest.Password, SentinelPassword: sentinelPassword}
	}
	for _, c := range []struct {
		config existing.Config
		want   *lockimpl.Login
	}{
		{with(alike, ""), nil},
		{with(open, ""), &lockimpl.Login{}},
		{with("bench@"+open, ""), &lockimpl.Login{}},
		{with("bench@"+own+"/3?master=one", theirs), &lockimpl.Login{Password: theirs}},
		{with(open, theirs), &lockimpl.Login{Password: theirs}},
		{with(own+"?sentinel_username=watch", theirs+"2"), &lockimpl.Login{Username: "watch", Password: theirs + "2"}},
		{with(master.Addr, theirs), nil},
	} {
		_, target := attach(t, c.config)
		require.Equal(t, c.want, target.SentinelLogin, c.config)
	}
	for _, config := range []existing.Config{with(own, ""), with(own+"?master=one", theirs+"2"), with(alike, theirs)} {
		require.Contains(t, refusal(t, config), "LOCKBENCH_SENTINEL_PASSWORD")
	}
	require.Contains(t, refusal(t, with(own, theirs)), "add ?master=")
	wrongForNodes := with(own+"?master=one", theirs)
	wrongForNodes.Password = theirs
	require.Regexp(t, master.Addr+" cannot be used.*LOCKBENCH_PASSWORD$", refusal(t, wrongForNodes))
}

func TestTheSentinelsPasswordIsNotSentToAPlainNode(t *testing.T) {
	t.Parallel()
	node := redistest.Start(t, "requirepass "+redistest.Password)
	sentinel := redistest.Start(t, "sentinel monitor one 127.0.0.1 "+redistest.Start(t).Port+" 1")
	with := func(password string, urls ...string) existing.Config {
		return existing.Config{URLs: urls, Password: password, SentinelPassword: redistest.Secret + "-of-sentinels"}
	}
	attach(t, with(redistest.Password, node.URL()))
	require.Contains(t, refusal(t, with("", node.URL())), "add ?master=")
	attach(t, with("", sentinel.URL(), node.URL()))
	require.Zero(t, redistest.Errors(t, "WRONGPASS", node.Admin))

	require.Contains(t, refusal(t, with(redistest.Password, node.URL()+"?master=one")), "is not a Sentinel")
	require.Positive(t, redistest.Errors(t, "WRONGPASS", node.Admin), "the URL called it a Sentinel")
}

func TestAttachDoesWithoutASeedThatIsDown(t *testing.T) {
	t.Parallel()
	master, down := redistest.Start(t), redistest.ClosedPort(t)
	sentinel := redistest.Start(t, "sentinel monitor one 127.0.0.1 "+master.Port+" 1")
	d, target := attach(t, existingAt("redis://"+down, sentinel.URL()))
	require.Equal(t, []string{sentinel.Addr}, target.Addrs)
	require.Contains(t, d.Facts().Warnings[0], down)
}

func TestAttachKeepsOutAPasswordThatTheServerRepeats(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, `rename-command AUTH ""`, `rename-command HELLO ""`)
	require.Contains(t, refusal(t, asBench(server.Addr)), "unknown command")
}

func TestNodesOfExistingServersRefuseToFlushOrReconfigure(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), redistest.Start(t)
	d, _ := attach(t, existingAt(server.URL()))
	for _, command := range [][]any{{"FLUSHALL"}, {"script", "flush"}, {"CONFIG", "SET", "maxmemory", "1"}, {"KEYS", "*"}} {
		require.ErrorIs(t, d.Node(1).Do(ctx, command...).Err(), lockimpl.ErrUnsupported)
		pipe := d.Node(1).Pipeline()
		pipe.Ping(ctx)
		pipe.Do(ctx, command...)
		_, err := pipe.Exec(ctx)
		require.ErrorIs(t, err, lockimpl.ErrUnsupported)
	}
	require.NotRegexp(t, `cmdstat_(flush|script|config\|set|keys)`, server.Admin.Info(ctx, "commandstats").Val())
}
