package driver_test

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

func TestARoundEndsByItsDeadlineThoughTheServerNeverAnswers(t *testing.T) {
	onBothTransports(t, func(t *testing.T, config driver.Config) {
		node := new(wire).nodeOf(t, redistest.Start(t), config)
		const limit = 30 * time.Millisecond
		forEver := []any{"blpop", "empty", 0}
		for _, commands := range [][][]any{{forEver}, {forEver, forEver}} {
			byTimeout, byContext := roundOf(node, commands...), roundOf(node, commands...)
			began := time.Now()
			byTimeout.Run(t.Context(), limit)
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			byContext.Run(ctx, ample)
			cancel()
			require.GreaterOrEqual(t, time.Since(began), 2*limit)
			for _, round := range []*driver.Round{byTimeout, byContext} {
				var failure net.Error
				require.ErrorAs(t, round.Calls[0].Err(), &failure)
				require.True(t, failure.Timeout())
				// Calls that go out together are still in flight.
				require.True(t, round.Abandoned() || len(commands) == 1)
			}
		}
	})
}

func TestACommandThatMayHaveRunIsNotSentAgain(t *testing.T) {
	onBothTransports(t, func(t *testing.T, config driver.Config) {
		w := &wire{afterWrite: func(conn net.Conn, text string) {
			if hasWord(text, "incr") {
				_ = conn.Close()
			}
		}}
		err := call(t, w.nodeOf(t, redistest.Start(t), config), "incr", "key")
		require.Error(t, err)
		require.NotErrorIs(t, err, driver.ErrNotSent)
		require.False(t, driver.Refused(err))
		require.Len(t, w.writesOf("incr"), 1)
	})
}

func TestANodeThatComesBackIsUsedAtOnce(t *testing.T) {
	onBothTransports(t, func(t *testing.T, config driver.Config) {
		var up atomic.Bool
		w := &wire{beforeDial: func() error {
			if up.Load() {
				return nil
			}
			return syscall.ECONNREFUSED
		}}
		node := w.nodeOf(t, redistest.Start(t), config)
		// After as many failed dials as its pool has room, go-redis would stop dialling.
		for range 2 * node.Client.Options().PoolSize {
			require.ErrorIs(t, call(t, node, "ping"), driver.ErrNotSent)
		}
		up.Store(true)
		require.NoError(t, call(t, node, "ping"))
	})
}

func TestAScriptThatTheServerLacksIsSentOnceAsSource(t *testing.T) {
	onBothTransports(t, func(t *testing.T, config driver.Config) {
		w, server := new(wire), redistest.Start(t)
		script := driver.NewScript("return redis.call('INCR', KEYS[1])")
		round := roundOf(w.nodeOf(t, server, config), []any{"evalsha", script.SHA, 1, "runs"})
		round.Script = script
		for flushes := 1; flushes <= 2; flushes++ {
			require.NoError(t, server.Admin.ScriptFlush(t.Context()).Err())
			for range 3 {
				round.Run(t.Context(), ample)
				require.NoError(t, round.Calls[0].Err())
			}
			require.Len(t, w.writesOf("eval"), flushes)
			require.EqualValues(t, 3*flushes, round.Calls[0].Cmd.(*redis.Cmd).Val())
		}
	})
}

func TestWaitFollowsTheWriteOnItsConnectionAndItsCountIsRead(t *testing.T) {
	onBothTransports(t, func(t *testing.T, config driver.Config) {
		w, master := new(wire), redistest.Start(t)
		config.Ack = driver.Ack{Replicas: 1}
		round := roundOf(w.nodeOf(t, master, config), []any{"incr", "key"})
		round.Ack = time.Millisecond
		round.Run(t.Context(), ample)
		require.ErrorIs(t, round.Calls[0].Err(), driver.ErrUnconfirmed, "there is no replica yet")

		replica := redistest.Start(t, master.ReplicaOf())
		redistest.AwaitInStep(t, replica.Admin)
		round.Ack = ample
		round.Run(t.Context(), ample)
		require.NoError(t, round.Calls[0].Err())
		require.Equal(t, "2", replica.Admin.Get(t.Context(), "key").Val())
		require.Equal(t, w.writesOf("incr"), w.writesOf("wait"))
	})
}

func TestARoundThatIsRunAgainAllocatesNoMoreThanGoRedisAlone(t *testing.T) {
	server := redistest.Start(t)
	options := func(addr string) *redis.Options {
		return &redis.Options{Addr: addr, Dialer: new(net.Dialer).DialContext}
	}
	node := open(t, driver.Config{Addrs: []string{server.Addr}, Options: options, Pipelined: true}).For("")
	ctx, cancel := context.WithTimeout(t.Context(), ample)
	defer cancel()
	round := roundOf(node, []any{"exists", "key"})
	bare := testing.AllocsPerRun(200, func() { _ = node.Client.Process(ctx, round.Calls[0].Cmd) })
	require.LessOrEqual(t, testing.AllocsPerRun(200, func() { round.Run(ctx, 0) }), bare)
	require.NoError(t, round.Calls[0].Err())
}
