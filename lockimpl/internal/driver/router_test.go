package driver_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

func allSlotsAt(addr string) []driver.Span {
	return []driver.Span{{First: 0, Last: driver.Slots - 1, Addr: addr}}
}

func addrOf(node *driver.Node) string { return node.Client.Options().Addr }

// callFor runs a command on the node that the router has for its key.
func callFor(t *testing.T, router *driver.Router, command, key string) *driver.Call {
	round := roundOf(router.For(key), []any{command, key})
	round.Calls[0].Key = key
	round.Run(t.Context(), ample)
	return &round.Calls[0]
}

func TestSlotsAreThoseOfARealServer(t *testing.T) {
	t.Parallel()
	keys := []string{"", "{}", "{}a", "{{a}}", "a{b}{c}", "a{}{b}", "}a{", "{a"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		key := make([]byte, random.IntN(24))
		for i := range key {
			key[i] = []byte{'{', '}', 'a', byte(random.Uint32())}[random.IntN(4)]
		}
		keys = append(keys, string(key))
	}
	pipe := redistest.Start(t, "cluster-enabled yes").Admin.Pipeline()
	want := make([]*redis.IntCmd, len(keys))
	for i, key := range keys {
		want[i] = pipe.ClusterKeySlot(t.Context(), key)
	}
	_, err := pipe.Exec(t.Context())
	require.NoError(t, err)
	for i, key := range keys {
		require.EqualValues(t, want[i].Val(), driver.Slot(key), "%q", key)
	}
}

func TestEachMasterHasOneTagThatLeadsToIt(t *testing.T) {
	t.Parallel()
	spans := []driver.Span{{First: 0, Last: 0, Addr: "a"}, {First: 1, Last: 9000, Addr: "b"}, {First: 9001, Last: 16382, Addr: "a"}, {First: 16383, Last: 16383, Addr: "c"}}
	router := open(t, driver.Config{
		Addrs: []string{"seed"}, Options: new(wire).options,
		Locate: func(context.Context, *redis.Client) ([]driver.Span, error) { return spans, nil },
	})
	var masters []string
	for _, set := range router.ReplicaSets() {
		require.Same(t, router.Master(set), router.For("key"+set.Tag))
		masters = append(masters, addrOf(router.Master(set)))
	}
	require.Equal(t, []string{"a", "b", "c"}, masters)
}

func TestTheMastersAreThoseThatMostNodesName(t *testing.T) {
	t.Parallel()
	// Each node's address is its answer. None is dialled.
	locate := func(ctx context.Context, node *redis.Client) ([]driver.Span, error) {
		switch answer := node.Options().Addr; answer {
		case "down":
			return nil, errors.New("it is down")
		case "frozen":
			<-t.Context().Done() // even after the poll's own deadline
			return nil, ctx.Err()
		default:
			return allSlotsAt(answer), nil
		}
	}
	config := driver.Config{Locate: locate, Options: new(wire).options}
	for _, answers := range []string{"old new new", "new new old", "frozen new new", "down down new", "old down new new down"} {
		config.Addrs = strings.Fields(answers)
		require.Equal(t, "new", addrOf(open(t, config).For("key")), answers)
	}
	config.Addrs = []string{"down", "down"}
	_, err := driver.Open(t.Context(), config)
	require.ErrorContains(t, err, "find the masters: it is down")
}

func TestACallFollowsASlotThatMoves(t *testing.T) {
	t.Parallel()
	ctx, settings := t.Context(), []string{"cluster-enabled yes", "cluster-announce-ip 127.0.0.1"}
	from, to := redistest.Start(t, settings...), redistest.Start(t, settings...)
	require.NoError(t, from.Admin.ClusterAddSlotsRange(ctx, 0, driver.Slots-1).Err())
	redistest.Join(t, from, to)
	stale := driver.Config{
		Addrs: []string{from.Addr}, Options: new(wire).options, Pipelined: true,
		Locate: func(context.Context, *redis.Client) ([]driver.Span, error) { return allSlotsAt(from.Addr), nil },
	}
	router := open(t, stale)
	requireRuns := func(count int, on *redistest.Server) {
		t.Helper()
		call := callFor(t, router, "incr", "key")
		require.NoError(t, call.Err())
		require.EqualValues(t, count, call.Cmd.(*redis.Cmd).Val())
		require.Equal(t, on.Addr, addrOf(call.Node))
	}
	requireRuns(1, from)

	finish := redistest.Migrate(t, int(from.Admin.ClusterKeySlot(ctx, "key").Val()), from.Admin, to.Admin)
	requireRuns(2, to)
	require.Equal(t, 1, redistest.Errors(t, "ASK", from.Admin))
	require.Zero(t, redistest.Errors(t, "MOVED", from.Admin, to.Admin), "ASKING came first")

	finish()
	requireRuns(3, to)
	require.Equal(t, 1, redistest.Errors(t, "MOVED", from.Admin, to.Admin))

	stale.Locate = nil
	_, moved := redis.IsMovedError(callFor(t, open(t, stale), "incr", "key").Err())
	require.True(t, moved, "a router of fixed masters passes a redirection on")
}

func TestAWriteToADemotedMasterGoesToItsSuccessor(t *testing.T) {
	t.Parallel()
	successor := redistest.Start(t)
	demoted := redistest.Start(t, successor.ReplicaOf())
	var asked atomic.Int32
	router := open(t, driver.Config{
		Addrs: []string{demoted.Addr}, Options: new(wire).options, Pipelined: true,
		Locate: func(context.Context, *redis.Client) ([]driver.Span, error) {
			if asked.Add(1) == 1 {
				return allSlotsAt(demoted.Addr), nil
			}
			return allSlotsAt(successor.Addr), nil
		},
	})
	require.NoError(t, callFor(t, router, "incr", "key").Err())
	require.Equal(t, "1", successor.Admin.Get(t.Context(), "key").Val())
	require.Positive(t, redistest.Errors(t, "READONLY", demoted.Admin))
}
