package port

import (
	"fmt"
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReservedPortServesAgainAndIsNotGivenOutTwice(t *testing.T) {
	var set Set
	defer set.Release()
	port, err := set.Add()
	require.NoError(t, err)
	for range 2 {
		_, err = reserve(port)
		require.ErrorIs(t, err, syscall.EADDRINUSE)
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port))
		require.NoError(t, err)
		require.NoError(t, listener.Close())
	}
}

func TestPortInUseIsNotReserved(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	addr, _ := listener.Addr().(*net.TCPAddr)
	_, err = reserve(addr.Port)
	require.ErrorIs(t, err, syscall.EADDRINUSE)
}
