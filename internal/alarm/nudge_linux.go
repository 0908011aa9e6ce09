package alarm

import (
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Sleeps longer than this are left to the runtime, whose rounding is then
// under 1%.
const longSleep = 100 * time.Millisecond

// nudger keeps one timerfd set for the earliest sleep that is yet to end.
type nudger struct {
	fd    int
	epoch time.Time

	mu  sync.Mutex
	due []time.Duration // since epoch, earliest first
}

// shared is nil if no timerfd could be had. Sleeps are then coarse, which the
// measured hold times and lag show.
var shared = sync.OnceValue(func() *nudger {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil
	}
	n := &nudger{fd: fd, epoch: time.Now()}
	go n.run(os.NewFile(uintptr(fd), "timerfd"))
	return n
})

// nudgeIn wakes the runtime's poller d from now.
func nudgeIn(d time.Duration) {
	n := shared()
	if n == nil || d > longSleep {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	at := time.Since(n.epoch) + d
	i, _ := slices.BinarySearch(n.due, at)
	n.due = slices.Insert(n.due, i, at)
	if i == 0 {
		n.arm(d)
	}
}

func (n *nudger) run(timerfd *os.File) {
	var expirations [8]byte
	for {
		if _, err := timerfd.Read(expirations[:]); err != nil {
			return
		}
		n.mu.Lock()
		now := time.Since(n.epoch)
		past, _ := slices.BinarySearch(n.due, now+1)
		n.due = slices.Delete(n.due, 0, past)
		if len(n.due) > 0 {
			n.arm(n.due[0] - now)
		}
		n.mu.Unlock()
	}
}

func (n *nudger) arm(d time.Duration) {
	// It fails only for a bad descriptor or a negative time.
	_ = unix.TimerfdSettime(n.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
}
