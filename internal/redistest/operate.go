package redistest

import (
	"cmp"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// IsMaster reports whether a server takes itself for a master.
func IsMaster(t testing.TB, server *redis.Client) bool {
	return server.InfoMap(t.Context(), "replication").Item("Replication", "role") == "master"
}

// Errors counts the replies with an error code, such as ASK, that servers have sent.
func Errors(t testing.TB, code string, servers ...*redis.Client) (total int) {
	for _, server := range servers {
		var n int
		line := server.InfoMap(t.Context(), "errorstats").Item("Errorstats", "errorstat_"+code)
		_, _ = fmt.Sscanf(line, "count=%d", &n) // A code that was never sent has no line.
		total += n
	}
	return total
}

// AwaitInStep returns when a server is a replica that has synced with its master.
func AwaitInStep(t testing.TB, replica *redis.Client) {
	t.Helper()
	Await(t, "the replica is in step", func() bool {
		return replica.InfoMap(t.Context(), "replication").Item("Replication", "master_link_status") == "up"
	})
}

// SwitchTo promotes a replica of a cluster gracefully, as an operator would.
func SwitchTo(t testing.TB, replica *redis.Client) {
	t.Helper()
	AwaitInStep(t, replica)
	require.NoError(t, replica.ClusterFailover(t.Context()).Err())
	Await(t, "the replica is promoted", func() bool { return IsMaster(t, replica) })
}

// Migrate moves the keys of a slot between two masters. The slot stays half
// moved until finish is called.
func Migrate(t testing.TB, slot int, from, to *redis.Client) (finish func()) {
	t.Helper()
	ctx := t.Context()
	fromID, toID := from.ClusterMyID(ctx).Val(), to.ClusterMyID(ctx).Val()
	require.NoError(t, to.Do(ctx, "CLUSTER", "SETSLOT", slot, "IMPORTING", fromID).Err())
	require.NoError(t, from.Do(ctx, "CLUSTER", "SETSLOT", slot, "MIGRATING", toID).Err())
	host, port, _ := net.SplitHostPort(to.Options().Addr)
	user, password := cmp.Or(to.Options().Username, "default"), to.Options().Password
	for _, key := range from.ClusterGetKeysInSlot(ctx, slot, 10_000).Val() {
		require.NoError(t, from.Do(ctx, "MIGRATE", host, port, key, 0, 10_000, "AUTH2", user, password).Err())
	}
	return func() {
		for _, server := range []*redis.Client{to, from} {
			require.NoError(t, server.Do(ctx, "CLUSTER", "SETSLOT", slot, "NODE", toID).Err())
		}
	}
}

// Join adds a server to the cluster of another, which must have all the slots, and
// returns when both serve.
func Join(t testing.TB, member, added *Server) {
	t.Helper()
	ctx := t.Context()
	bus := added.Admin.ConfigGet(ctx, "cluster-port").Val()["cluster-port"]
	require.NoError(t, member.Admin.Do(ctx, "CLUSTER", "MEET", "127.0.0.1", added.Port, bus).Err())
	for _, server := range []*Server{member, added} {
		Await(t, "the cluster forms", func() bool { return strings.Contains(server.Admin.ClusterInfo(ctx).Val(), "cluster_state:ok") })
	}
}
