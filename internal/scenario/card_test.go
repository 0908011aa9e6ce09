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
	m.start(func() {
		if got, err := bench.Run(m.Context(), trial); got.Mark() != want {
			m.Errorf("%s, of a lock that %s: %s, want %s\nerror: %v\ndoubts: %v\nchecks: %+v", row, lock, got.Mark(), want, err, got.Doubts, got.Checks)
		}
	})
}

func TestEachCheckCatchesItsFlawsAndPassesSoundLocks(t *testing.T) {
	flaws := map[string][]flaw{
		cardrow.Excludes:      {checksThenSets},
		cardrow.TTL:           {roundsUp, roundsDown, refusesSubsecond},
		cardrow.Expiry:        {expiresSeparately, renewsWithoutTTL},
		cardrow.LateRelease:   {deletesBlindly},
		cardrow.ReleaseRace:   {getsThenDeletes},
		cardrow.LostReply:     {ignoresLostReply},
		cardrow.ScriptFlush:   {loadsScriptOnce},
		cardrow.CancelAcquire: {ignoresCancelled},
		cardrow.CancelRelease: {releasesWithCaller},
		cardrow.Renewal:       {keepsRenewing},
	}
	fencing := lockimpl.Config{Algorithm: lockimpl.Lua, Renew: true, Fence: true}
	m := newMarker(t)
	defer m.running.Wait()
	for _, row := range cardrow.Contract {
		if len(flaws[row.ID]) == 0 {
			t.Errorf("no flawed lock for %q", row.ID)
		}
		for _, f := range flaws[row.ID] {
			m.want(result.MarkFail, string(f), f.open, row.ID)
		}
		m.want(result.MarkPass, "has no flaw", flaw("").open, row.ID)
		m.want(result.MarkPass, "keeps a fencing counter", fencing.Open, row.ID)
	}
}

func TestALockWithoutKeysPassesNothing(t *testing.T) {
	m := newMarker(t)
	defer m.running.Wait()
	for _, row := range cardrow.Contract {
		want := result.MarkUnchecked
		if row.ID == cardrow.Excludes {
			want = result.MarkFail
		}
		m.want(want, "does nothing", lockimpl.Config{Algorithm: lockimpl.None}.Open, row.ID)
	}
}

// countingLock bumps a counter, which has an expiry, before it takes the key.
type countingLock struct{ flawedLock }

func (l countingLock) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	if err := errors.Join(l.Incr(ctx, key+":count").Err(), l.Expire(ctx, key+":count", time.Hour).Err()); err != nil {
		return nil, err
	}
	return l.flawedLock.Acquire(ctx, key, ttl)
}

func TestACounterIsNotTakenForTheLock(t *testing.T) {
	open := func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		sound, err := flaw("").open(ctx, target)
		return countingLock{sound.(flawedLock)}, err
	}
	m := newMarker(t)
	defer m.running.Wait()
	m.want(result.MarkPass, "counts", open, cardrow.TTL)
	m.want(result.MarkUnchecked, "counts first", open, cardrow.CancelAcquire)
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
		"fails to open":    {flaw("").open, false, "unknown command"},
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
