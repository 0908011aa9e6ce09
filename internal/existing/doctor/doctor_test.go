package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/ackwait"
	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl"
)

const (
	durable  = "appendonly yes\nappendfsync always"
	evicting = "maxmemory 100mb\nmaxmemory-policy volatile-lru"
	noConfig = `rename-command CONFIG ""`
	noInfo   = `rename-command INFO ""`
)

func examine(t *testing.T, urls ...string) []Finding {
	t.Helper()
	findings, err := Examine(t.Context(), existing.Config{URLs: urls, Password: redistest.Password})
	require.NoError(t, err)
	for _, f := range findings {
		if f.Status == Danger || f.Status == Unknown {
			require.NotEmpty(t, f.Fix, f)
		}
	}
	return findings
}

// said joins the findings of one check, each as "status: seen".
func said(findings []Finding, check string) string {
	var lines []string
	for _, f := range findings {
		if f.Check == check {
			lines = append(lines, string(f.Status)+": "+f.Observed)
		}
	}
	return strings.Join(lines, "\n")
}

func TestSettingsAreJudgedAndWhatCannotBeReadIsUnknown(t *testing.T) {
	for name, c := range map[string]struct {
		config []string
		want   map[string]string
	}{
		"safe":             {[]string{durable}, map[string]string{"eviction": "^ok", "persistence": "^ok", "replicas": "^ok", "independence": "^$"}},
		"a cache":          {[]string{evicting}, map[string]string{"eviction": "^danger.*volatile-lru", "persistence": "^danger.*no AOF"}},
		"no limit":         {[]string{"maxmemory-policy allkeys-lru"}, map[string]string{"eviction": "^note"}},
		"everysec":         {[]string{"appendonly yes"}, map[string]string{"persistence": "^danger.*everysec"}},
		"skips syncs":      {[]string{durable, "no-appendfsync-on-rewrite yes"}, map[string]string{"persistence": "^danger.*rewrite"}},
		"no CONFIG":        {[]string{durable, evicting, noConfig}, map[string]string{"eviction": "^danger", "persistence": "^unknown"}},
		"no CONFIG or AOF": {[]string{noConfig}, map[string]string{"eviction": "^ok", "persistence": "^danger"}},
		"no INFO":          {[]string{durable, evicting, noInfo}, map[string]string{"eviction": "^danger", "persistence": "^ok", "replicas": "^unknown"}},
		"nothing": {[]string{durable, "user default on nopass -@all"}, map[string]string{
			"eviction": "^unknown", "persistence": "^unknown", "replicas": "^unknown", "clocks": "^unknown", "WAITAOF": "^unknown",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			findings := examine(t, redistest.Start(t, c.config...).URL())
			for check, want := range c.want {
				require.Regexp(t, want, said(findings, check), check)
			}
		})
	}
}

func TestWaitAOFIsSupportedOnlyIfTheServerRunsIt(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, durable)
	want := "^ok"
	if server.Admin.Do(t.Context(), "WAITAOF", 0, 0, 1).Err() != nil {
		want = "^note: Not supported"
	}
	require.Regexp(t, want, said(examine(t, server.URL()), "WAITAOF"))
}

func TestNodesThatAreNotIndependentAreADanger(t *testing.T) {
	t.Parallel()
	a, b := redistest.Start(t, evicting), redistest.Start(t)
	replica := redistest.Start(t, a.ReplicaOf())
	redistest.Await(t, "the replica connects", func() bool {
		return strings.Contains(a.Admin.Info(t.Context(), "replication").Val(), "connected_slaves:1")
	})
	findings := examine(t, a.URL(), b.URL())
	require.Regexp(t, "^danger: Nodes are on one host[^\n]*$", said(findings, "independence"))
	require.Regexp(t, "^danger", said(findings, "replicas"))
	require.Contains(t, fmt.Sprint(findings), ackwait.Cure)
	require.Contains(t, strings.ToLower(fmt.Sprint(findings)), ackwait.Limit(1))
	evicts := slices.IndexFunc(findings, func(f Finding) bool { return f.Check == "eviction" && f.Status == Danger })
	require.Equal(t, []string{a.Addr}, findings[evicts].Servers)

	require.Regexp(t, "^danger.*same server", said(examine(t, b.URL(), "redis://localhost:"+b.Port), "independence"))
	require.Regexp(t, "^danger.*replica of "+a.Addr, said(examine(t, a.URL(), replica.URL()), "independence"))
}

func TestNodesAtDifferentAddressesAreIndependentOnlyIfTheyTellTheirIDs(t *testing.T) {
	at := func(peer, id string) *existing.Server {
		return &existing.Server{Peer: netip.MustParseAddrPort(peer), Info: map[string]string{"run_id": id}}
	}
	for want, servers := range map[Status][]*existing.Server{
		OK:      {at("192.0.2.1:1", "a"), at("192.0.2.2:1", "b")},
		Unknown: {at("192.0.2.1:1", "a"), at("192.0.2.2:1", "")},
		Danger:  {at("127.0.0.2:1", "a"), at("192.0.2.2:1", "b"), at("[::1]:1", "c")},
	} {
		findings := independence(&existing.Survey{Topology: lockimpl.Independent, Servers: servers})
		require.Len(t, findings, 1)
		require.Equal(t, want, findings[0].Status)
	}
}

// skew shifts the replies to TIME, since no command moves a server's clock.
type skew time.Duration

func (skew) DialHook(next redis.DialHook) redis.DialHook { return next }

func (skew) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (s skew) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		if told, ok := cmd.(*redis.TimeCmd); ok {
			told.SetVal(told.Val().Add(time.Duration(s)))
		}
		return err
	}
}

func TestClocksAreComparedWithThisMachineAndWithEachOther(t *testing.T) {
	t.Parallel()
	var servers []*existing.Server
	for _, by := range []time.Duration{time.Hour, time.Hour, -time.Minute} {
		server := redistest.Start(t)
		server.Admin.AddHook(skew(by))
		servers = append(servers, &existing.Server{Addr: server.Addr, Client: server.Admin})
	}
	agreeing := clocks(t.Context(), servers[:2])
	require.Equal(t, Danger, agreeing[0].Status)
	require.Contains(t, agreeing[0].Observed, "ahead of this machine")
	require.NotEqual(t, Danger, agreeing[1].Status)

	apart := clocks(t.Context(), servers[1:])[1]
	require.Equal(t, Danger, apart.Status)
	require.Regexp(t, "^"+servers[2].Addr+" is 1h[01]m.* behind "+servers[1].Addr, apart.Observed)
}

func TestASlowRoundTripIsNeitherAnOffsetNorProofOfNone(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		offsets []offset
		want    Status
	}{
		{[]offset{{by: 40 * ms, doubt: 50 * ms}}, OK},
		{[]offset{{by: 0, doubt: ms}, {by: 0, doubt: 150 * ms}}, Unknown},
		{[]offset{{by: -140 * ms, doubt: 50 * ms}}, Unknown},
		{[]offset{{by: 0, doubt: 900 * ms}, {by: -160 * ms, doubt: 50 * ms}}, Danger},
	} {
		require.Equal(t, c.want, judgeClocks(c.offsets, "", "").Status, c.offsets)
	}
}

// commandsRun returns the calls and refusals of each command on all data nodes.
func commandsRun(t *testing.T, d *containers.Deployment) map[string]string {
	counts := map[string]string{}
	for n := range d.Facts().Masters + d.Facts().Replicas {
		stats, err := d.Node(n+1).Info(t.Context(), "commandstats").Result()
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`cmdstat_(\S+):(.*)`).FindAllStringSubmatch(stats, -1) {
			counts[match[1]] += match[2]
		}
	}
	return counts
}

func TestTheDoctorOnlyReads(t *testing.T) {
	reads := []string{"hello", "auth", "info", "config|get", "time", "command|info", "cluster|slots"}
	// Replicas and Sentinels send these all the time.
	chatter := []string{"ping", "replconf", "publish", "subscribe", "client|setname"}
	for topology, replicas := range map[lockimpl.Topology]string{lockimpl.Independent: "^ok", lockimpl.Cluster: "^danger", lockimpl.Sentinel: "^danger"} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			d := containerstest.Start(t, containers.Config{Topology: topology})
			target, err := d.Target(1)
			require.NoError(t, err)
			var urls []string
			for _, addr := range target.Addrs[:3] {
				urls = append(urls, "redis://:"+target.Password+"@"+addr)
			}
			before := commandsRun(t, d)
			findings := examine(t, urls...)
			sent := commandsRun(t, d)
			maps.DeleteFunc(sent, func(name, count string) bool { return before[name] == count })
			require.Contains(t, sent, "time")
			require.Subset(t, slices.Concat(reads, chatter), slices.Collect(maps.Keys(sent)))

			require.Regexp(t, replicas, said(findings, "replicas"))
			require.Equal(t, topology == lockimpl.Cluster, strings.Contains(said(findings, "deployment"), "one cluster, not independent"))
		})
	}
}
