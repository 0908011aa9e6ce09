package redistest

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// CountGrants has a server announce each write that takes one of a load's keys,
// which leaves out the witnesses' keys. count returns how many there were.
func CountGrants(t *testing.T, server *redis.Client) (count func() int64) {
	t.Helper()
	ctx := t.Context()
	require.NoError(t, server.ConfigSet(ctx, "notify-keyspace-events", "K$").Err())
	events := server.PSubscribe(ctx, "__keyspace@0__:lb:??????????:k*")
	t.Cleanup(func() { _ = events.Close() })
	_, err := events.Receive(ctx)
	require.NoError(t, err)
	return func() (grants int64) {
		require.NoError(t, events.Ping(ctx)) // its answer follows every event so far
		for {
			event, err := events.Receive(ctx)
			require.NoError(t, err)
			if _, done := event.(*redis.Pong); done {
				return grants
			}
			grants++
		}
	}
}
