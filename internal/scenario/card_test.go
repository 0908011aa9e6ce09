package scenario_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/scenario"
	"github.com/lockbench/lockbench/lockimpl"
)

func rowOf(t *testing.T, open lockimpl.Opener, row string) bench.Trial {
	trials, _ := scenario.Subject{Open: open, Servers: containers.Config{
		Runtime: containerstest.Runtime(t), Topology: lockimpl.Single, Fsync: containers.FsyncOff,
	}}.Card()
	return trials[slices.IndexFunc(trials, func(trial bench.Trial) bool { return trial.Params.Variant == row })]
}

// marker runs rows side by side, more than -parallel would, since they mostly wait.
type marker struct {
	*testing.T
	running sync.WaitGroup
	slots   chan struct{}
}

func newMarker(t *testing.T) *marker { return &marker{T: t, slots: make(chan struct{}, 6)} }

func (m *marker) start(run func()) {
	m.slots <- struct{}{}
	m.running.Go(func() {
		defer func() { <-m.slots }()
		run()
	})
}

func (m *marker) want(want result.Mark, lock string, open lockimpl.Opener, row string) {
	trial := rowOf(m.T, open, row)
	trial.Load.Timeout = patience
	m.start(func() {
		if got, err := bench.Run(m.Context(), trial); got.Mark() != want {
			m.Errorf("%s, of a lock that %s: %s, want %s\nerror: %v\ndoubts: %v\nchecks: %+v", row, lock, got.Mark(), want, err, got.Doubts, got.Checks)
		}
	})
}

func TestExcludesFailsALockThatOverlapsOrStarvesAndNoOther(t *testing.T) {
	m := newMarker(t)
	defer m.running.Wait()
	m.want(result.MarkFail, "does nothing", lockimpl.Config{Algorithm: lockimpl.None}.Open, cardrow.Excludes)
	m.want(result.MarkPass, "queues", lockimpl.Config{Algorithm: lockimpl.Lua, Queue: true}.Open, cardrow.Excludes)
	for f, want := range map[flaw]result.Mark{
		checksThenSets: result.MarkFail, neverFrees: result.MarkFail, sleepsForEver: result.MarkFail,
		sound: result.MarkPass, pollsSlowly: result.MarkPass, neverGrants: result.MarkUnchecked,
	} {
		m.want(want, string(f), f.open, cardrow.Excludes)
	}
}

func TestAFaultFailsOnlyALockThatIsToBlame(t *testing.T) {
	m := newMarker(t)
	defer m.running.Wait()
	m.want(result.MarkViolated, string(sound), sound.open, cardrow.Overrun)
	m.want(result.MarkFail, string(hidesItsLoss), hidesItsLoss.open, cardrow.Overrun)
}

func TestFailoverDoesNotApplyOnlyToALockThatSaysSo(t *testing.T) {
	refuses := func(context.Context, lockimpl.Target) (lockimpl.Locker, error) { return nil, lockimpl.ErrUnsupported }
	// It opens, but sends its commands to a Sentinel.
	cannotLock := func(_ context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		return flawedLock{Client: redis.NewClient(target.Options(target.Addrs[0]))}, nil
	}
	for name, test := range map[string]struct {
		open        lockimpl.Opener
		unsupported bool
		seen        string
	}{
		"says unsupported": {refuses, true, "not supported"},
		"fails to open":    {sound.open, false, "unknown command"},
		"fails to lock":    {cannotLock, false, "unknown command"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trial := rowOf(t, test.open, cardrow.Failover)
			trial.Load.Timeout = time.Second
			got, err := bench.Run(t.Context(), trial)
			if errors.Is(err, lockimpl.ErrUnsupported) != test.unsupported || got.Mark() != result.MarkUnknown || !strings.Contains(got.Error, test.seen) {
				t.Errorf("%s, with error %v", got.Mark(), err)
			}
		})
	}
}
