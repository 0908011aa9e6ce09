package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/redistest"
)

func TestEveryKeyOnAUsersServerExpiresAfterSIGKILL(t *testing.T) {
	t.Parallel()
	for _, waiting := range []string{"backoff", "queue"} {
		ctx, server := t.Context(), redistest.Start(t)
		run := newShell(t).start("exec lockbench run --lock lua --fence --keys 2 --clients 8 --hold 20s --ttl 1m --timeout 1m --duration 1h --waiting " +
			waiting + " --redis " + server.URL())
		redistest.Await(t, "there are keys of every kind", func() bool {
			keys := strings.Join(server.Admin.Keys(ctx, "*").Val(), " ")
			return strings.Contains(keys, ":k1:fence{") && strings.Contains(keys, ":queue{") == (waiting == "queue")
		})
		require.NoError(t, run.Process.Kill())
		run.exits(-1)
		keys := server.Admin.Keys(ctx, "*").Val()
		require.NotEmpty(t, keys)
		for _, key := range keys {
			left := server.Admin.PTTL(ctx, key).Val()
			require.NotEqualValues(t, -1, left, "%s never expires", key)
			if strings.Contains(key, ":fence{") {
				require.Greater(t, left, time.Hour+time.Minute, "a counter outlasts the trial")
				require.Less(t, left, time.Hour+15*time.Minute)
			}
		}
	}
}

func TestARunEndsWithTheTrialThatFindsAUsersServerFull(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "maxmemory 1", "maxmemory-policy noeviction", redistest.User("~* +@all -info"))
	s := newShell(t)
	s.env = append(s.env, "LOCKBENCH_PASSWORD="+redistest.Password)
	run := s.run(3, "lockbench run --lock lua,getdel --repeat 3 --out out --redis redis://bench@"+server.Addr)
	require.Contains(t, run.said(), "no more trials are run")
	trials := s.results("out").Trials
	require.Len(t, trials, 1)
	require.Contains(t, trials[0].Error, "refused a lock with OOM")
}
