//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

// From linux/seccomp.h and linux/prctl.h.
const (
	setNoNewPrivs   = 38
	setModeFilter   = 1
	flagNewListener = 8
	retUserNotif    = 0x7fc00000
	retAllow        = 0x7fff0000
	ioctlReceive    = 0xc0502100
	ioctlSend       = 0xc0182101
)

var architectures = map[string]struct {
	audit   uint32
	seccomp uintptr
}{
	"amd64": {0xc000003e, 317},
	"arm64": {0xc00000b7, 277},
}

// notification is struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	call   int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	_     uint32
}

// listener is the descriptor on which intercepted calls arrive.
type listener uintptr

// interceptSyncs diverts fsync and fdatasync of the calling thread, and of all
// that it starts, to the listener.
func interceptSyncs() (listener, error) {
	arch, ok := architectures[runtime.GOARCH]
	if !ok {
		return 0, errors.New("only amd64 and arm64 are supported")
	}
	const (
		load   = syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS
		equals = syscall.BPF_JMP | syscall.BPF_JEQ | syscall.BPF_K
		result = syscall.BPF_RET | syscall.BPF_K
	)
	filter := []syscall.SockFilter{
		{Code: load, K: 4}, // the architecture
		{Code: equals, K: arch.audit, Jf: 3},
		{Code: load, K: 0}, // the call
		{Code: equals, K: syscall.SYS_FSYNC, Jt: 2},
		{Code: equals, K: syscall.SYS_FDATASYNC, Jt: 1},
		{Code: result, K: retAllow},
		{Code: result, K: retUserNotif},
	}
	program := syscall.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := syscall.Syscall6(syscall.SYS_PRCTL, setNoNewPrivs, 1, 0, 0, 0, 0); errno != 0 {
		return 0, errno
	}
	fd, _, errno := syscall.Syscall(arch.seccomp, setModeFilter, flagNewListener, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return listener(fd), nil
}

// serve answers calls for ever. sync gets a path that opens the caller's file.
func (l listener) serve(sync func(path string, dataOnly bool) error) {
	for {
		var call notification
		errno := l.ioctl(ioctlReceive, unsafe.Pointer(&call))
		if errno == syscall.EINTR || errno == syscall.ENOENT {
			continue
		}
		if errno != 0 {
			fmt.Println("lockbench-watcher: receive a sync:", errno)
			os.Exit(1)
		}
		path := fmt.Sprintf("/proc/%d/fd/%d", call.thread, int32(call.args[0]))
		answer := response{id: call.id}
		if err := sync(path, call.call == syscall.SYS_FDATASYNC); err != nil {
			errno := syscall.EIO
			errors.As(err, &errno)
			answer.errno = -int32(errno)
		}
		// An error other than EINTR means that the caller no longer waits for the answer.
		for l.ioctl(ioctlSend, unsafe.Pointer(&answer)) == syscall.EINTR {
			continue
		}
	}
}

func (l listener) ioctl(request uintptr, argument unsafe.Pointer) syscall.Errno {
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(l), request, uintptr(argument))
	return errno
}
