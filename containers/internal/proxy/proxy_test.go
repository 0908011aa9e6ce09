package proxy

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// echoBehind returns the proxy's address for an echo server, and the number of
// connections that the server has had.
func echoBehind(t *testing.T, network *Network) (string, *atomic.Int64) {
	t.Helper()
	t.Cleanup(network.Close)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var accepted atomic.Int64
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			accepted.Add(1)
			go func() {
				_, _ = io.Copy(conn, conn)
				_ = conn.Close()
			}()
		}
	}()
	addr, err := network.Addr(Route{Instance: 1, Node: 1, Backend: listener.Addr().String()})
	require.NoError(t, err)
	return addr, &accepted
}

func dial(t *testing.T, addr string) *net.TCPConn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	tcp, _ := conn.(*net.TCPConn)
	return tcp
}

func neverDown(int) bool { return false }

func TestBytesKeepTheirOrderThroughDelaysAndBlocks(t *testing.T) {
	network := New(2*time.Millisecond, neverDown)
	addr, _ := echoBehind(t, network)
	conn := dial(t, addr)
	random := rand.New(rand.NewPCG(1, 2))
	var sent []byte
	for i := range 200 {
		rule := network.Impose([]Mode{BlockAll, BlockReplies}[i%2], 1, nil)
		data := []byte(strings.Repeat(fmt.Sprint(i, ","), 1+random.IntN(5000)))
		_, err := conn.Write(data)
		require.NoError(t, err)
		sent = append(sent, data...)
		rule.Lift()
	}
	received := make([]byte, len(sent))
	_, err := io.ReadFull(conn, received)
	require.NoError(t, err)
	require.Equal(t, sent, received)
}

func TestConnectionGivenUpDuringAPartitionNeverArrives(t *testing.T) {
	network := New(0, neverDown)
	addr, accepted := echoBehind(t, network)
	rule := network.Impose(BlockAll, 1, []int{1})
	conn := dial(t, addr)
	_, err := conn.Write([]byte("hello"))
	require.NoError(t, err)
	require.NoError(t, conn.CloseWrite())
	reply, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Empty(t, reply)
	require.EqualValues(t, 5, rule.Bytes())
	require.Zero(t, accepted.Load())
}

func TestOnlyWholeHandshakeCommandsPass(t *testing.T) {
	const hello, set = "*2\r\n$5\r\nhello\r\n$1\r\n3\r\n", "*2\r\n$3\r\nSET\r\n$4\r\nPING\r\n"
	require.True(t, onlyHandshake([]byte(hello+hello)))
	for _, data := range []string{set, hello + set, "PING\r\n", "*0\r\n", "*1\r\n$-1\r\n", "*1\r\n$9223372036854775807\r\nPING\r\n"} {
		require.False(t, onlyHandshake([]byte(data)), data)
	}
	for cut := 1; cut < len(hello); cut++ {
		require.False(t, onlyHandshake([]byte(hello[:cut])), hello[:cut])
	}
}

func FuzzACommandAfterAnyBytesIsNeverAHandshake(f *testing.F) {
	f.Add([]byte("*1\r\n$4\r\nPING\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if onlyHandshake(data) {
			require.False(t, onlyHandshake(append(data, "*1\r\n$3\r\nSET\r\n"...)))
		}
	})
}
