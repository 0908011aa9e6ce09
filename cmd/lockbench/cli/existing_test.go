package cli_test

import (
	"context"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/cmd/lockbench/cli"
	"github.com/lockbench/lockbench/internal/redistest"
)

// theirs is a deployment that a test runs as someone else's.
type theirs struct {
	nodes []*redistest.Server // the data nodes
	flags []string
}

// documentedUser has the rules that docs/reference/existing-servers.md gives as the least.
func documentedUser(t *testing.T) string {
	text, err := os.ReadFile("../../../docs/reference/existing-servers.md")
	require.NoError(t, err)
	rules := regexp.MustCompile(`(?s)ACL SETUSER bench on '>PASSWORD'(.*?)\n\n`).FindSubmatch(text)
	require.NotNil(t, rules)
	return redistest.User(strings.Join(strings.Fields(strings.NewReplacer(`\`, "", "'", "").Replace(string(rules[1]))), " "))
}

func benchURL(scheme, addr string) string {
	return scheme + "://" + url.UserPassword("bench", redistest.Password).String() + "@" + addr
}

func overTLS(pki *redistest.PKI, addrs ...string) []string {
	urls := make([]string, len(addrs))
	for i, addr := range addrs {
		urls[i] = benchURL("rediss", addr)
	}
	return []string{"--redis", strings.Join(urls, ","), "--tls-ca", pki.CAFile, "--tls-cert", pki.CertFile, "--tls-key", pki.KeyFile}
}

func theirSingle(t *testing.T) theirs {
	pki := redistest.NewPKI(t)
	node := pki.Start(t, documentedUser(t))
	return theirs{[]*redistest.Server{node}, overTLS(pki, node.TLSAddr+"/3")}
}

func theirIndependent(t *testing.T) (d theirs) {
	pki := redistest.NewPKI(t)
	var addrs []string
	for range 3 {
		node := pki.Start(t, documentedUser(t))
		d.nodes, addrs = append(d.nodes, node), append(addrs, node.TLSAddr)
	}
	d.flags = overTLS(pki, addrs...)
	return d
}

// theirCluster has two masters, one of them with two ranges of slots.
func theirCluster(t *testing.T) theirs {
	pki, ctx := redistest.NewPKI(t), t.Context()
	config := []string{"cluster-enabled yes", "tls-cluster yes", "cluster-announce-ip 127.0.0.1", documentedUser(t)}
	a, b := pki.Start(t, config...), pki.Start(t, config...)
	require.NoError(t, a.Admin.Do(ctx, "CLUSTER", "ADDSLOTSRANGE", 0, 999, 7000, 16383).Err())
	require.NoError(t, b.Admin.Do(ctx, "CLUSTER", "ADDSLOTSRANGE", 1000, 6999).Err())
	_, port, _ := strings.Cut(b.TLSAddr, ":")
	bus := b.Admin.ConfigGet(ctx, "cluster-port").Val()["cluster-port"]
	require.NoError(t, a.Admin.Do(ctx, "CLUSTER", "MEET", "127.0.0.1", port, bus).Err())
	for _, node := range []*redistest.Server{a, b} {
		redistest.Await(t, "the cluster forms", func() bool { return strings.Contains(node.Admin.ClusterInfo(ctx).Val(), "cluster_state:ok") })
	}
	return theirs{[]*redistest.Server{a, b}, overTLS(pki, b.TLSAddr)}
}

func theirSentinel(t *testing.T) theirs {
	pki := redistest.NewPKI(t)
	node := pki.Start(t, documentedUser(t))
	sentinel := pki.Start(t, "sentinel monitor orders "+strings.Replace(node.TLSAddr, ":", " ", 1)+" 1", "tls-replication yes",
		redistest.User("&* +@connection +subscribe +unsubscribe +sentinel|masters +sentinel|get-master-addr-by-name +sentinel|replicas +sentinel|sentinels"))
	return theirs{[]*redistest.Server{node}, overTLS(pki, sentinel.TLSAddr+"/3")}
}

// state is every node's settings, and its keys with their values, in the databases that tests use.
func (d theirs) state(t *testing.T) (state []map[string]string) {
	ctx := t.Context()
	for _, node := range d.nodes {
		settings, err := node.Admin.ConfigGet(ctx, "*").Result()
		require.NoError(t, err)
		settings["keyspace"] = regexp.MustCompile(`,expires.*`).ReplaceAllString(node.Admin.Info(ctx, "keyspace").Val(), "")
		for _, key := range node.Admin.Keys(ctx, "*").Val() {
			settings["key "+key] = node.Admin.Get(ctx, key).Val()
		}
		state = append(state, settings)
	}
	return state
}

// addBystanders puts keys like a run's in database 0 and, outside a cluster, 3.
func (d theirs) addBystanders(t *testing.T) {
	for _, node := range d.nodes {
		for _, key := range []string{"order:1", "lb:otherrun:k1", "lb:otherrun:k2", "lb:k1", "k1", "rueidislock:0:k1"} {
			node.Admin.Set(t.Context(), key, "theirs", 0) // A cluster node takes only those of its slots.
			node.Admin.Copy(t.Context(), key, key, 3, false)
		}
		require.Positive(t, node.Admin.DBSize(t.Context()).Val())
	}
}

// run returns the status and the results, and fails if a password shows anywhere.
func (d theirs) run(ctx context.Context, t *testing.T, args ...string) (int, string, *result.Results) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	status, output := runHidingPassword(ctx, t, slices.Concat([]string{"run", "--out", out, "--clients", "4", "--instances", "2", "--keys", "2", "--hold", "1ms", "--warmup", "0s"}, d.flags, args)...)
	files, _ := fs.Glob(os.DirFS(out), "*")
	plots, _ := fs.Glob(os.DirFS(out), "plots/*")
	for _, name := range slices.Concat(files, plots) {
		if name == "plots" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(out, name))
		require.NoError(t, err)
		require.NotContains(t, string(text), redistest.Secret, name)
	}
	if len(files) == 0 {
		return status, output, nil
	}
	require.Subset(t, files, []string{"results.json", "report.html"})
	results, err := result.Load(out)
	require.NoError(t, err)
	return status, output, results
}

// runHidingPassword returns standard output, and then standard error.
func runHidingPassword(ctx context.Context, t *testing.T, args ...string) (int, string) {
	t.Helper()
	var stdout, stderr strings.Builder
	status := cli.Run(ctx, args, &stdout, &stderr)
	output := stdout.String() + stderr.String()
	require.NotContains(t, output, redistest.Secret)
	return status, output
}

func redisPyLock(t *testing.T) string {
	return "exec:" + redistest.Python(t) + " ../../../examples/redis-py/adapter.py"
}

func TestLocksRunOnExistingServersWithTheLeastACLAndLeaveNoTrace(t *testing.T) {
	for topology, start := range map[string]func(*testing.T) theirs{
		"single": theirSingle, "independent": theirIndependent, "cluster": theirCluster, "sentinel": theirSentinel,
	} {
		t.Run(topology, func(t *testing.T) {
			t.Parallel()
			d := start(t)
			d.addBystanders(t)
			before := d.state(t)
			hold := func(t *testing.T, trials int, args ...string) {
				status, output, results := d.run(t.Context(), t, append(args, "--duration", "500ms")...)
				require.Zero(t, status, output)
				require.Len(t, results.Trials, trials, output)
				for _, trial := range results.Trials {
					require.Equal(t, []string{topology, "existing"}, []string{trial.Params.Topology, trial.Deployment.Runtime})
					require.Equal(t, result.Held, trial.Verdict)
				}
				require.Equal(t, before, d.state(t))
				for _, node := range d.nodes {
					for _, denial := range node.Admin.ACLLog(t.Context(), 100).Val() {
						require.Contains(t, []string{"info", "config|get"}, denial.Object, args)
					}
				}
			}
			if topology == "independent" {
				hold(t, 2, "--lock", "redlock,redsync")
				return
			}
			hold(t, 5, "--lock", "lua,getdel,redsync,redislock,rueidislock")
			hold(t, 1, "--lock", "lua", "--fence", "--renew", "--waiting", "queue")
			if topology == "cluster" {
				hold(t, 1, "--lock", "redlock")
				for _, node := range d.nodes { // for redis-py
					require.NoError(t, node.Admin.ACLSetUser(t.Context(), "bench", "+info").Err())
				}
			}
			// The adapter starts a thread for each client, which takes seconds on a busy machine.
			t.Run("redis-py", func(t *testing.T) { hold(t, 1, "--lock", redisPyLock(t), "--clients", "4") })
		})
	}
}

func TestAnInterruptedRunRemovesItsKeysFromExistingServers(t *testing.T) {
	t.Parallel()
	node := redistest.Start(t, redistest.User("~* &* +@all"))
	d := theirs{[]*redistest.Server{node}, []string{"--redis", benchURL("redis", node.Addr)}}
	d.addBystanders(t)
	before := d.state(t)
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		// A fencing counter outlasts the trial.
		for ctx.Err() == nil && len(node.Admin.Keys(ctx, "lb:*:fence*").Val()) == 0 {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	status, output, _ := d.run(ctx, t, "--lock", "lua", "--fence", "--ttl", "1m", "--duration", "1m")
	require.Equal(t, 130, status, output)
	require.Equal(t, before, d.state(t))
	// This user could have done anything.
	require.NotRegexp(t, `cmdstat_(flush|config\|[^g]|debug|script\|flush|client\|(kill|pause)|save|bg)`, node.Admin.Info(t.Context(), "commandstats").Val())
}

func TestThePasswordOfExistingServersCanComeFromTheEnvironment(t *testing.T) {
	node := redistest.Start(t, `rename-command CONFIG ""`, "requirepass other", redistest.User("~lb:* +@all"))
	d := theirs{flags: []string{"--redis", "redis://bench@" + node.Addr}}
	t.Setenv("LOCKBENCH_PASSWORD", redistest.Password)
	status, output, results := d.run(t.Context(), t, "--lock", "lua", "--duration", "500ms")
	require.Zero(t, status, output)
	require.Contains(t, results.Trials[0].Command, "--redis redis://bench@"+node.Addr)

	t.Setenv("LOCKBENCH_PASSWORD", redistest.Password+"wrong")
	status, output, _ = d.run(t.Context(), t, "--lock", "lua")
	require.Equal(t, 3, status)
	require.Contains(t, output, "LOCKBENCH_PASSWORD")
}

func TestWhatWouldHarmOrExposeExistingServersIsRefused(t *testing.T) {
	t.Parallel()
	node := redistest.Start(t, redistest.User("~* &* +@all"))
	good := benchURL("redis", node.Addr)
	for _, args := range [][]string{
		{"run", "--redis", good, "--fault", "kill at=1s"},
		{"run", "--redis", good, "--fsync", "always"},
		{"run", "--redis", "redis://bench:" + redistest.Password + "@" + node.Addr},
		{"run", "--redis", node.URL() + "?password=" + redistest.Password},
		{"run", "--redis", "bench:" + redistest.Password + "@" + node.Addr},
		{"run", good},
		{"doctor", "--redis", "redis://bench:" + redistest.Password + "@" + node.Addr},
		{"doctor", good},
	} {
		status, output := runHidingPassword(t.Context(), t, args...)
		require.Equal(t, 2, status, output)
	}
}
