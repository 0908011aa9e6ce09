package subprocess

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/lockimpl"
)

const patience = time.Minute

var target = lockimpl.Target{Topology: lockimpl.Single, Password: `open<"sesame">`}

func openFake(t *testing.T, limits limits) *locker {
	t.Helper()
	opened, err := fakeCommand().open(t.Context(), target, limits)
	require.NoError(t, err)
	t.Cleanup(func() { _ = opened.Close() })
	return opened.(*locker)
}

func hold(t *testing.T, l *locker, key string) *lease {
	t.Helper()
	granted, err := l.Acquire(t.Context(), key, time.Minute)
	require.NoError(t, err)
	return granted.(*lease)
}

func refusal(t *testing.T, l *locker, key string) error {
	_, err := l.Acquire(t.Context(), key, time.Minute)
	return err
}

func awaitReport(t *testing.T, l *locker, want string) {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Contains(refusal(t, l, "report").Error(), want) }, patience, time.Millisecond)
}

// awaitState waits until ps gives the process one of states. Z stands for a
// process that is gone, too.
func awaitState(t *testing.T, pid, states string) {
	t.Helper()
	require.Eventually(t, func() bool {
		out, _ := exec.CommandContext(t.Context(), "ps", "-o", "state=", "-p", pid).Output()
		return strings.ContainsAny((strings.TrimSpace(string(out)) + "Z")[:1], states)
	}, patience, 10*time.Millisecond)
}

func isLost(l *lease) bool {
	select {
	case <-l.Lost():
		return true
	default:
		return false
	}
}

func TestDescribeHasTheLibraryAndTheRoundTrip(t *testing.T) {
	facts := openFake(t, defaultLimits).Describe()
	require.Subset(t, facts, map[string]string{"library": "fake", "version": "1.2", "version:client": "3.4", "protocol": "1"})
	overhead, err := time.ParseDuration(facts["protocol_overhead"])
	require.NoError(t, err)
	require.Positive(t, overhead)
}

func TestRepliesFindTheirRequestsInAnyOrder(t *testing.T) {
	l := openFake(t, defaultLimits)
	var clients sync.WaitGroup
	var fences sync.Map
	for range 64 {
		clients.Go(func() {
			granted, err := l.Acquire(t.Context(), "delay", time.Minute)
			if assert.NoError(t, err) {
				_, repeated := fences.Swap(granted.(lockimpl.Fenced).Fence(), true)
				assert.False(t, repeated)
				assert.NoError(t, granted.Release(t.Context()))
			}
		})
	}
	awaitReport(t, l, "delayed=64")
	require.ErrorIs(t, refusal(t, l, "catch-up"), lockimpl.ErrBusy)
	clients.Wait()
	require.ErrorContains(t, refusal(t, l, "report"), "held=0")
}

func TestAcquireCarriesTheTTLAndTheTimeLeft(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 1000*time.Second)
	defer cancel()
	_, err := openFake(t, defaultLimits).Acquire(ctx, "report", 1900*time.Millisecond)
	require.Regexp(t, `ttl=1900 wait=9\d{5}$`, err)
}

func TestStatusesBecomeOutcomes(t *testing.T) {
	l := openFake(t, defaultLimits)
	for status, want := range map[string]error{
		"busy": lockimpl.ErrBusy, "no_quorum": lockimpl.ErrNoQuorum, "unknown": lockimpl.ErrUnknown,
		"timeout": context.DeadlineExceeded, "not_held": lockimpl.ErrNotHeld,
	} {
		require.ErrorIs(t, refusal(t, l, `say {"id":ID,"status":"`+status+`"}`), want)
	}
	err := refusal(t, l, `say {"id":ID,"status":"error","message":"AUTH `+`open<\"sesame\">`+` failed"}`)
	require.ErrorContains(t, err, "AUTH *** failed")
	require.NotErrorIs(t, err, lockimpl.ErrBroken)
}

func TestAGrantThatComesTooLateIsReleased(t *testing.T) {
	l := openFake(t, defaultLimits)
	ctx, cancel := context.WithCancel(t.Context())
	gaveUp := make(chan error)
	go func() {
		_, err := l.Acquire(ctx, "delay", time.Minute)
		gaveUp <- err
	}()
	awaitReport(t, l, "delayed=1")
	cancel()
	require.ErrorIs(t, <-gaveUp, context.Canceled)
	require.ErrorIs(t, refusal(t, l, "catch-up"), lockimpl.ErrBusy)
	require.ErrorContains(t, refusal(t, l, "report"), "held=0 delayed=0")
}

func TestEventsRenewAndLoseALease(t *testing.T) {
	l := openFake(t, defaultLimits)
	end := time.Now().Add(time.Second).Truncate(time.Millisecond)
	held := hold(t, l, fmt.Sprintf(`say {"id":ID,"status":"ok","until_ms":%d}`, end.UnixMilli()))
	require.WithinDuration(t, end, held.Until(), time.Millisecond)
	announce := func(event string) {
		line := fmt.Sprintf(`{"event":%q,"lease":%d,"until_ms":%d}`, event, held.id, end.Add(time.Hour).UnixMilli())
		require.ErrorIs(t, refusal(t, l, "say "+line+"\n"+`{"id":ID,"status":"busy"}`), lockimpl.ErrBusy)
	}
	announce(eventRenewed)
	require.WithinDuration(t, end.Add(time.Hour), held.Until(), time.Millisecond)
	require.False(t, isLost(held))
	announce(eventLost)
	announce(eventLost)
	require.True(t, isLost(held))
}

func TestStallStopsTheWholeGroupUntilTheLastResume(t *testing.T) {
	l := openFake(t, defaultLimits)
	held, pid := hold(t, l, "fork"), l.Describe()["pid"]
	first, second := held.Stall(), held.Stall()
	awaitState(t, pid, "T")
	awaitState(t, strconv.FormatUint(held.Fence(), 10), "T")
	first()
	first()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := l.Acquire(ctx, "key", time.Minute)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	second()
	require.NoError(t, held.Release(t.Context()))
}

func TestAStallIsNotAHang(t *testing.T) {
	t.Parallel()
	limits := defaultLimits
	limits.silence = 2 * time.Second
	held := hold(t, openFake(t, limits), "key")
	time.AfterFunc(limits.silence*3/2, held.Stall())
	require.NoError(t, held.Release(t.Context()))
}

func TestCrashKillsTheProcessAndAnotherTakesOver(t *testing.T) {
	l := openFake(t, defaultLimits)
	crashed, other := hold(t, l, "a"), hold(t, l, "b")
	inFlight := make(chan error)
	go func() { inFlight <- refusal(t, l, "delay") }()
	awaitReport(t, l, "held=2 delayed=1")

	crashed.Crash()
	awaitState(t, l.Describe()["pid"], "Z")
	require.ErrorIs(t, <-inFlight, lockimpl.ErrUnknown)
	require.True(t, isLost(other))
	require.ErrorIs(t, other.Release(t.Context()), lockimpl.ErrNotHeld)

	hold(t, l, "c")
	other.Crash() // Its process is gone already; the new one must be spared.
	require.ErrorContains(t, refusal(t, l, "report"), "held=1 delayed=0")
}

func TestCloseEndsAStalledChildAndItsDescendants(t *testing.T) {
	l := openFake(t, defaultLimits)
	held := hold(t, l, "fork")
	held.Stall()
	require.NoError(t, l.Close())
	awaitState(t, l.Describe()["pid"], "Z")
	awaitState(t, strconv.FormatUint(held.Fence(), 10), "Z")
	require.ErrorIs(t, refusal(t, l, "key"), lockimpl.ErrBroken)
}
