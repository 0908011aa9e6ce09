package containers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/admin"
)

const (
	// patience bounds a start and a recovery, whatever the caller's context.
	patience     = time.Minute
	replyTimeout = admin.ReplyTimeout
)

// await polls until check returns nil. When ctx ends, the error has both the
// cause and the last reason that check gave.
func await(ctx context.Context, check func(context.Context) error) error {
	var reason error
	for pause := time.Millisecond; ; pause = min(pause*3/2, 25*time.Millisecond) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if reason == nil || ctx.Err() == nil {
			reason = err
		}
		if err := sleep(ctx, pause); err != nil {
			return fmt.Errorf("%w (while waiting: %s)", err, reason.Error())
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// onEach calls do for all nodes at once, and names the node in each error.
func onEach(nodes []*node, do func(i int, n *node) error) error {
	errs := make([]error, len(nodes))
	var wg sync.WaitGroup
	for i, n := range nodes {
		wg.Go(func() {
			if err := do(i, n); err != nil {
				errs[i] = fmt.Errorf("%s: %w", n.name, err)
			}
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}
