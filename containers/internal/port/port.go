// Package port reserves loopback ports for servers that other processes run.
package port

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"syscall"
)

// Ports come from below the ranges that Linux and macOS give to outgoing
// connections by default.
const first, last = 10000, 32000

// Set keeps ports until Release is called or the process ends. A server can listen
// on them, stop, and listen again, and no other Set takes them meanwhile. The
// zero value is empty.
type Set struct {
	claims []io.Closer
}

// Add reserves a free port on 127.0.0.1.
func (s *Set) Add() (int, error) {
	for range 1000 {
		port := first + rand.IntN(last-first)
		claim, err := reserve(port)
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		if err != nil {
			return 0, fmt.Errorf("reserve a loopback port: %w", err)
		}
		s.claims = append(s.claims, claim)
		return port, nil
	}
	return 0, fmt.Errorf("found no free loopback port from %d to %d", first, last)
}

// Release gives all ports up.
func (s *Set) Release() {
	for _, claim := range s.claims {
		_ = claim.Close() // Nothing was written.
	}
	s.claims = nil
}

// reserve keeps a bound socket that never listens. Linux lets a server share
// it, and keeps it from outgoing connections and from a plain bind. Other
// systems do not let the server share it, so there the UDP port of the same
// number stands for the claim.
func reserve(port int) (io.Closer, error) {
	tcp, err := bind(syscall.SOCK_STREAM, port)
	if err != nil {
		return nil, err
	}
	if runtime.GOOS != "linux" {
		_ = tcp.Close()
		return bind(syscall.SOCK_DGRAM, port)
	}
	if err := syscall.SetsockoptInt(int(tcp.Fd()), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return nil, errors.Join(err, tcp.Close())
	}
	return tcp, nil
}

func bind(kind, port int) (*os.File, error) {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_INET, kind, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fd), "reserved port")
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}
