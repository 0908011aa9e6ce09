package driver_test

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

// busyNode returns a pipelined node all of whose senders are occupied until free
// is called, so that further calls stay in its queue.
func busyNode(t *testing.T, w *wire, server *redistest.Server) (node *driver.Node, free func()) {
	occupied, freed := make(chan struct{}), make(chan struct{})
	w.afterWrite = func(_ net.Conn, text string) {
		if hasWord(text, "occupy") {
			occupied <- struct{}{}
			<-freed
		}
	}
	node = w.nodeOf(t, server, driver.Config{Pipelined: true})
	for range node.Senders() {
		// The second call, to another router, keeps the first off the caller's goroutine.
		round := roundOf(node, []any{"echo", "occupy"}, []any{"ping"})
		round.Calls[1].Node = new(wire).nodeOf(t, server, driver.Config{})
		round.MustSend = true
		abandon(t, round)
		<-occupied
	}
	return node, func() { close(freed) }
}

// abandon queues a round's calls and stops waiting for them.
func abandon(t *testing.T, round *driver.Round) {
	ctx, cancel := context.WithTimeout(t.Context(), ample)
	cancel()
	round.Run(ctx, 0)
}

func TestQueuedCallsShareRoundTripsAndKeepTheirOrderInEach(t *testing.T) {
	t.Parallel()
	w := new(wire)
	node, free := busyNode(t, w, redistest.Start(t))
	var commands [][]any
	for i := range 300 {
		commands = append(commands, []any{"incr", fmt.Sprintf("key%03d", i)})
	}
	round := roundOf(node, commands...)
	round.MustSend = true
	abandon(t, round)
	free()
	round.Drain()

	batches, sent := w.writesOf("incr"), 0
	require.LessOrEqual(t, len(batches), node.Senders())
	for _, batch := range batches {
		keys := regexp.MustCompile(`key\d+`).FindAllString(batch, -1)
		require.True(t, slices.IsSorted(keys), keys)
		sent += len(keys)
	}
	require.Equal(t, len(commands), sent)
}

func TestAnAbandonedRoundLeavesTheQueueUnlessItMustBeSent(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	node, free := busyNode(t, new(wire), server)
	acquires := roundOf(node, []any{"incr", "acquires"}, []any{"incr", "acquires"})
	releases := roundOf(node, []any{"incr", "releases"}, []any{"incr", "releases"})
	releases.MustSend = true
	for _, round := range []*driver.Round{acquires, releases} {
		abandon(t, round)
		require.True(t, round.Abandoned())
		require.ErrorIs(t, round.Calls[0].Err(), context.DeadlineExceeded)
	}
	free()
	acquires.Drain()
	releases.Drain()

	require.ErrorIs(t, acquires.Calls[0].Err(), driver.ErrNotSent)
	require.NoError(t, releases.Calls[0].Err())
	require.Equal(t, []any{nil, "2"}, server.Admin.MGet(t.Context(), "acquires", "releases").Val())
}

func TestConcurrentCallersEachGetTheirOwnReplies(t *testing.T) {
	onBothTransports(t, func(t *testing.T, config driver.Config) {
		node := new(wire).nodeOf(t, redistest.Start(t), config)
		var callers sync.WaitGroup
		for caller := range 32 {
			callers.Go(func() {
				step := int64(caller + 1)
				round := roundOf(node, []any{"incrby", fmt.Sprint("key", caller), step})
				for i := range int64(20) {
					round.Run(t.Context(), ample)
					if !assert.NoError(t, round.Calls[0].Err()) {
						return
					}
					assert.Equal(t, (i+1)*step, round.Calls[0].Cmd.(*redis.Cmd).Val())
				}
			})
		}
		callers.Wait()
	})
}
