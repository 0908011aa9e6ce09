package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/lockimpl"
)

// keyAfterlife is how long a fencing counter outlasts the longest that its trial
// can take. A counter that expired any sooner would issue old tokens again.
const keyAfterlife = 10 * time.Minute

// ErrServerFull means that a trial was stopped because an existing server ran out
// of memory, or was about to. No other trial should be run there.
var ErrServerFull = errors.New("stopped, since the server is out of memory")

// expiring makes the lock's keys expire on servers that lockbench did not start,
// even if it is killed.
func (r *run) expiring(open lockimpl.Opener) lockimpl.Opener {
	if !r.servers.External() {
		return open
	}
	length := r.Load.Warmup + r.Load.Duration + 2*r.Load.Timeout
	if r.Script != nil {
		length = scriptTimeout
	}
	return func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		target.KeepFor = length + keyAfterlife
		return open(ctx, target)
	}
}

// protectExisting protects servers that lockbench did not start, and records what
// others do to them. It is called before the first key is written. stop takes a
// last look, and may be called more than once.
func (r *run) protectExisting() (stop func(), err error) {
	if !r.servers.External() {
		return func() {}, nil
	}
	poller, err := existing.Poll(r.ctx, r.servers, r.stopFull)
	if err != nil {
		return nil, err
	}
	stop = sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), releaseTimeout)
		defer cancel()
		for _, change := range poller.Stop(ctx) {
			if !r.epoch.IsZero() {
				r.notice(string(change.Kind), change.Node, change.Effect)
			}
		}
	})
	for _, memory := range poller.Memory {
		if err := r.memoryNeed(memory).check(memory); err != nil {
			stop()
			return nil, err
		}
	}
	return stop, nil
}

// stopIfFull ends the trial if err, from a lock, is an existing server's OOM. It
// goes by the text, which is all that an adapter passes on.
func (r *run) stopIfFull(err error) {
	if err == nil || !r.servers.External() || errors.Is(err, lockimpl.ErrBusy) {
		return
	}
	if strings.Contains(err.Error(), "command not allowed when used memory") {
		r.stopFull(errors.New("it refused a lock with OOM, and so refuses the application's writes too"))
	}
}

func (r *run) stopFull(seen error) {
	r.abort(fmt.Errorf("%w: %w; raise maxmemory, use fewer keys or clients, or use a server with more room", ErrServerFull, seen))
}
