//go:build linux

package main

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const aof = "appendonlydir/incr.aof"

// newLedger makes an empty data folder the working directory.
func newLedger(t *testing.T, latency time.Duration) *ledger {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("appendonlydir", 0o700))
	l, err := openLedger(latency)
	require.NoError(t, err)
	return l
}

// write appends to a file, and returns the path by which a sync of it would arrive.
func write(t *testing.T, path, text string) (descriptor string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	_, err = f.WriteString(text)
	require.NoError(t, err)
	return fmt.Sprintf("/proc/self/fd/%d", f.Fd())
}

func requireContent(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(got))
}

func losePower(t *testing.T, l *ledger) (cut int64, age time.Duration) {
	t.Helper()
	cut, age, err := l.close(true, time.Now())
	require.NoError(t, err)
	return cut, age
}

// beginBlockedSync returns once a sync is under way that cannot end until it is unblocked.
func beginBlockedSync(t *testing.T, l *ledger, descriptor string) <-chan error {
	t.Helper()
	l.blocked.Store(true)
	done := make(chan error, 1)
	go func() { done <- l.sync(descriptor, true) }()
	awaitSyncing(t, l, 1)
	return done
}

func awaitSyncing(t *testing.T, l *ledger, syncs int) {
	t.Helper()
	require.Eventually(t, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.syncing == syncs
	}, time.Minute, time.Millisecond)
}

func TestAPowerLossCutsWhatWasNotSynced(t *testing.T) {
	l := newLedger(t, 0)
	require.NoError(t, l.sync(write(t, aof, "safe"), false))
	began := time.Now()
	l.survey()
	write(t, aof, "lost")
	write(t, "appendonlydir/new.aof", "never")
	write(t, "redis.log", "not watched")
	written := time.Now()
	l.survey()

	leastAge := time.Since(written)
	cut, age := losePower(t, l)
	require.EqualValues(t, len("lost")+len("never"), cut)
	require.GreaterOrEqual(t, age, leastAge)
	require.LessOrEqual(t, age, time.Since(began))
	requireContent(t, aof, "safe")
	requireContent(t, "appendonlydir/new.aof", "")
	requireContent(t, "redis.log", "not watched")
}

func TestUnsyncedDataSurvivesAKillAndStaysUnsynced(t *testing.T) {
	l := newLedger(t, 0)
	require.NoError(t, l.sync(write(t, aof, "safe"), true))
	write(t, aof, "cached")
	cut, _, err := l.close(false, time.Now())
	require.NoError(t, err)
	require.Zero(t, cut)
	requireContent(t, aof, "safecached")

	restarted, err := openLedger(0)
	require.NoError(t, err)
	losePower(t, restarted)
	requireContent(t, aof, "safe")
}

func TestAMarkFollowsItsFileThroughARename(t *testing.T) {
	l := newLedger(t, 0)
	require.NoError(t, l.sync(write(t, aof, "the old file, which is longer"), false))
	require.NoError(t, l.sync(write(t, "temp.aof", "rewritten"), false))
	require.NoError(t, os.Rename("temp.aof", aof))
	write(t, aof, "lost")
	losePower(t, l)
	requireContent(t, aof, "rewritten")
	require.Len(t, l.files, 1, "the replaced file is let go")
}

func TestATruncationLowersTheMark(t *testing.T) {
	l := newLedger(t, 0)
	require.NoError(t, l.sync(write(t, aof, "whole,half"), false))
	require.NoError(t, os.Truncate(aof, int64(len("whole,"))))
	l.survey()
	write(t, aof, "lost")
	losePower(t, l)
	requireContent(t, aof, "whole,")
}

func TestASyncCoversOnlyWhatWasWrittenBeforeItBegan(t *testing.T) {
	l := newLedger(t, 0)
	done := beginBlockedSync(t, l, write(t, aof, "before"))
	write(t, aof, "during")
	require.NoError(t, l.sync(write(t, "nodes.conf", "roles"), false), "only the append-only file is blocked")
	l.blocked.Store(false)
	require.NoError(t, <-done)
	losePower(t, l)
	requireContent(t, aof, "before")
}

func TestASyncThatIsUnderWayAtTheDeathNeverCounts(t *testing.T) {
	l := newLedger(t, 0)
	done := beginBlockedSync(t, l, write(t, aof, "lost"))
	syncs, syncing, _ := l.stop()
	require.Zero(t, syncs)
	require.True(t, syncing)
	l.blocked.Store(false)
	awaitSyncing(t, l, 0)
	losePower(t, l)
	requireContent(t, aof, "")
	require.Empty(t, done, "the server must not be told that it succeeded")
}

func TestLatencyIsAddedToEachSync(t *testing.T) {
	const latency = 50 * time.Millisecond
	l := newLedger(t, latency)
	require.NoError(t, l.sync(write(t, aof, "slow"), false))
	syncs, syncing, slowest := l.stop()
	require.Equal(t, 1, syncs)
	require.False(t, syncing)
	require.GreaterOrEqual(t, slowest, latency)
}

func TestADamagedLedgerIsRefused(t *testing.T) {
	newLedger(t, 0)
	write(t, savedLedger, "{")
	_, err := openLedger(0)
	require.Error(t, err)
}
