package gate

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers/containerstest"
)

// rig is a real server, with a client before the gate for each of two instances.
type rig struct {
	*Gate
	server  *redis.Client
	clients []*redis.Client
}

func newRig(t *testing.T) rig {
	server := containerstest.Single(t).Node(1)
	g, err := Open(2, []Node{{Addr: server.Options().Addr, Master: 1}})
	require.NoError(t, err)
	t.Cleanup(g.Close)
	r := rig{Gate: g, server: server}
	for instance := range 2 {
		client := redis.NewClient(&redis.Options{Addr: g.Addr(instance, 0), Password: server.Options().Password, MaxRetries: -1, ReadTimeout: time.Minute})
		t.Cleanup(func() { client.Close() })
		r.clients = append(r.clients, client)
	}
	return r
}

func (r rig) tap(t *testing.T) (key string, tap *Tap) {
	key = NewKey()
	tap = r.Tap(key, false)
	t.Cleanup(tap.Close)
	return key, tap
}

func (r rig) has(ctx context.Context, key string) bool { return r.server.Exists(ctx, key).Val() == 1 }

func awaitStrike(t *testing.T, tap *Tap, onReply bool) {
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(tap.Messages(), func(m Message) bool { return m.Fault != "" && m.Reply == onReply })
	}, time.Minute, time.Millisecond)
}

func TestEachFaultDoesWhatItsNameSays(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for fault, want := range map[Fault]struct{ runs, holds bool }{
		HoldRequest: {false, true}, HoldReply: {true, true}, DropRequest: {false, false}, DropReply: {true, false}, Refuse: {false, false},
	} {
		t.Run(string(fault), func(t *testing.T) {
			key, tap := r.tap(t)
			tap.Set(0, Trap{Fault: fault, Node: 1, Times: 1})
			done := make(chan error, 1)
			go func() { done <- r.clients[0].Set(ctx, key, "x", 0).Err() }()
			awaitStrike(t, tap, want.runs)
			if !want.holds {
				assert.Error(t, <-done)
				assert.Equal(t, want.runs, r.has(ctx, key))
				return
			}
			assert.NoError(t, r.clients[0].Set(ctx, NewKey(), "x", 0).Err(), "another key passes")
			assert.Equal(t, want.runs, r.has(ctx, key))
			assert.Empty(t, done)
			tap.Heal(0)
			assert.NoError(t, <-done)
			assert.True(t, r.has(ctx, key))
		})
	}
}

func TestATrapCountsOnlyItsOwnInstanceAndKey(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	key, tap := r.tap(t)
	otherKey, _ := r.tap(t)
	tap.Set(0, Trap{Fault: Refuse, Node: 1, After: 1, Times: 2})
	var refused []bool
	for range 4 {
		require.NoError(t, r.clients[1].Incr(ctx, key).Err())
		require.NoError(t, r.clients[0].Incr(ctx, otherKey).Err())
		refused = append(refused, r.clients[0].Incr(ctx, "prefix:"+key).Err() != nil)
	}
	assert.Equal(t, []bool{false, true, true, false}, refused)
}

func TestARefusalAbortsATransaction(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for after := range 3 { // SET, EXPIRE and EXEC
		key, tap := r.tap(t)
		tap.Set(0, Trap{Fault: Refuse, Node: 1, After: after, Times: 1})
		conn := r.clients[0].Conn()
		for _, command := range [][]any{{"multi"}, {"set", key, "x"}, {"expire", key, 60}} {
			conn.Do(ctx, command...)
		}
		assert.ErrorContains(t, conn.Do(ctx, "exec").Err(), "EXECABORT")
		assert.Equal(t, "PONG", conn.Ping(ctx).Val(), "the transaction is over")
		assert.False(t, r.has(ctx, key))
		assert.NoError(t, conn.Close())
	}
}

func TestFlushedScriptsAreForgottenForOneKeyUntilSentAgain(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	key, tap := r.tap(t)
	script, client := redis.NewScript("return 1"), r.clients[0]
	require.NoError(t, script.Load(ctx, client).Err())
	tap.FlushScripts(1)
	assert.ErrorContains(t, script.EvalSha(ctx, client, []string{key}).Err(), "NOSCRIPT")
	assert.NoError(t, script.EvalSha(ctx, client, []string{NewKey()}).Err())
	assert.NoError(t, script.Eval(ctx, client, []string{key}).Err())
	assert.NoError(t, script.EvalSha(ctx, client, []string{key}).Err())
}

func TestNothingOfACrashedInstanceArrives(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	key, tap := r.tap(t)
	tap.Set(0, Trap{Fault: HoldRequest, Node: 1, Times: 1})
	done := make(chan error, 1)
	go func() { done <- r.clients[0].Set(ctx, key, "x", 0).Err() }()
	awaitStrike(t, tap, false)
	tap.Crash(0)
	assert.Error(t, <-done)
	assert.Error(t, r.clients[0].Set(ctx, key, "x", 0).Err())
	assert.True(t, r.clients[1].SetNX(ctx, key, "y", 0).Val())
}

func TestAPushDoesNotTakeThePlaceOfAReply(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	key, tap := r.tap(t)
	conn, err := net.Dial("tcp", r.Addr(0, 0))
	require.NoError(t, err)
	defer conn.Close()
	in := bufio.NewReader(conn)
	send := func(command string) {
		_, err := conn.Write(commandOf(bytes.Fields([]byte(command))...))
		require.NoError(t, err)
	}
	receive := func() string {
		frame, err := readFrame(in)
		require.NoError(t, err)
		return string(frame)
	}
	send("hello 3 auth default " + r.server.Options().Password)
	receive()
	send("subscribe " + key)
	receive()

	// The reply to BLPOP is to be lost, and a message comes before it.
	tap.Set(0, Trap{Fault: DropReply, Node: 1, Times: 1})
	send("blpop " + key + " 0")
	require.Eventually(t, func() bool { return strings.Contains(r.server.ClientList(ctx).Val(), "cmd=blpop") }, time.Minute, time.Millisecond)
	require.NoError(t, r.server.Publish(ctx, key, "free").Err())
	assert.Contains(t, receive(), "free")
	require.NoError(t, r.server.RPush(ctx, key, "x").Err())
	_, err = readFrame(in)
	assert.Error(t, err)
}

func TestAFrozenInstanceSendsNothingUntilItIsHealed(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	key, tap := r.tap(t)
	tap.Freeze(0)
	done := make(chan error, 1)
	go func() { done <- r.clients[0].Set(ctx, key, "x", 0).Err() }()
	awaitStrike(t, tap, false)
	assert.False(t, r.has(ctx, key))
	tap.Heal(0)
	assert.NoError(t, <-done)
}
