//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// watchedFiles are the append-only file's parts and their manifest.
	watchedFiles = "appendonlydir/*"
	// savedLedger carries the marks, by path, from one run to the next.
	savedLedger = "synced.json"
)

// mark is how much of a file is on the disk. Redis only appends to its files.
type mark struct {
	Synced int64
	// DirtySince is the last time at which the file was seen to hold nothing unsynced.
	// It is zero while that is still so.
	DirtySince time.Time
}

// file is known by its inode, so its mark follows a rename. It is kept open so
// that the inode's number cannot pass to a new file.
type file struct {
	mark
	handle *os.File
}

// ledger has the mark of every file that the server has synced or may append to.
type ledger struct {
	latency time.Duration
	// blocked keeps the syncs of the append-only file from ending.
	blocked atomic.Bool

	mu             sync.Mutex
	files          map[uint64]*file
	syncs, syncing int
	busySince      time.Time     // when syncing last rose from zero
	slowest        time.Duration // the longest that it stayed above zero
	stopped        bool
	surveyed       time.Time
}

func openLedger(latency time.Duration) (*ledger, error) {
	l := &ledger{latency: latency, files: map[uint64]*file{}, surveyed: time.Now()}
	text, err := os.ReadFile(savedLedger)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	var marks map[string]mark
	if err := errors.Join(err, json.Unmarshal(text, &marks)); err != nil {
		return nil, err
	}
	for path, saved := range marks {
		f, _, err := l.find(path)
		if err != nil {
			return nil, err
		}
		f.mark = saved
	}
	return l, nil
}

func stat(info fs.FileInfo) *syscall.Stat_t {
	raw, _ := info.Sys().(*syscall.Stat_t)
	return raw
}

// find returns the file at path and its length. The caller holds l.mu.
func (l *ledger) find(path string) (*file, int64, error) {
	if info, err := os.Stat(path); err == nil && l.files[stat(info).Ino] != nil {
		return l.files[stat(info).Ino], info.Size(), nil
	}
	handle, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := handle.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, handle.Close())
	}
	if known := l.files[stat(info).Ino]; known != nil { // It was renamed meanwhile.
		return known, info.Size(), handle.Close()
	}
	f := &file{handle: handle}
	l.files[stat(info).Ino] = f
	return f, info.Size(), nil
}

// sync does the server's call. Only what the file blocked when the call began
// counts as synced, and only once the call is complete.
func (l *ledger) sync(path string, dataOnly bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	began := time.Now()
	f, length, err := l.find(path)
	if err != nil {
		return err
	}
	if l.syncing == 0 {
		l.busySince = began
	}
	l.syncing++
	l.mu.Unlock()
	err = l.flush(f, dataOnly)
	for l.blocked.Load() && isAOF(path) {
		time.Sleep(time.Millisecond)
	}
	l.mu.Lock()
	l.syncing--
	l.slowest = max(l.slowest, time.Since(l.busySince))
	if l.stopped {
		// The server must not learn of a sync that the ledger does not count.
		l.mu.Unlock()
		select {}
	}
	if err != nil {
		return err
	}
	l.syncs++
	f.mark = mark{Synced: max(f.Synced, length)}
	if info, err := f.handle.Stat(); err == nil && info.Size() > f.Synced {
		f.DirtySince = began
	}
	return nil
}

// isAOF tells the append-only file from those, such as nodes.conf, that the
// server syncs on its main thread.
func isAOF(descriptor string) bool {
	name, err := os.Readlink(descriptor)
	return err == nil && strings.HasSuffix(name, ".aof")
}

func (l *ledger) flush(f *file, dataOnly bool) error {
	call := syscall.Fsync
	if dataOnly {
		call = syscall.Fdatasync
	}
	err := call(int(f.handle.Fd()))
	// Go's timers would round the latency up to a millisecond.
	left := syscall.NsecToTimespec(int64(l.latency))
	for l.latency > 0 && errors.Is(syscall.Nanosleep(&left, &left), syscall.EINTR) {
		continue // A signal cut the sleep short.
	}
	return err
}

// survey notes which files have changed, and lets go of deleted ones. It
// returns the watched files by path.
func (l *ledger) survey() map[string]*file {
	began := time.Now()
	paths, _ := filepath.Glob(watchedFiles) // The pattern is valid.
	watched := map[string]*file{}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, path := range paths {
		f, length, err := l.find(path)
		if err != nil {
			continue // It was renamed or deleted meanwhile.
		}
		watched[path] = f
		// On loading, Redis truncates a file that ends in half a command.
		f.Synced = min(f.Synced, length)
		if length > f.Synced && f.DirtySince.IsZero() {
			f.DirtySince = l.surveyed
		}
	}
	l.surveyed = began
	for inode, f := range l.files {
		if info, err := f.handle.Stat(); err == nil && stat(info).Nlink == 0 && l.syncing == 0 {
			delete(l.files, inode)
			go func() { _ = f.handle.Close() }() // Freeing a large file takes time.
		}
	}
	return watched
}

// stop fixes the marks: no sync completes from now on. It returns the number of
// syncs, whether one was under way, and the longest time spent syncing.
func (l *ledger) stop() (syncs int, syncing bool, slowest time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	if l.syncing > 0 {
		l.slowest = max(l.slowest, time.Since(l.busySince))
	}
	return l.syncs, l.syncing > 0, l.slowest
}

// close saves the marks of a server that died at the given time. After a power
// loss it first discards what was not synced, and returns the amount and the
// age of the oldest of it.
func (l *ledger) close(powerLoss bool, died time.Time) (cut int64, age time.Duration, err error) {
	marks := map[string]mark{}
	for path, f := range l.survey() {
		info, err := f.handle.Stat()
		if err != nil {
			return 0, 0, err
		}
		marks[path] = f.mark
		if !powerLoss || info.Size() == f.Synced {
			continue
		}
		if err := os.Truncate(path, f.Synced); err != nil {
			return 0, 0, err
		}
		cut += info.Size() - f.Synced
		age = max(age, died.Sub(f.DirtySince))
		marks[path] = mark{Synced: f.Synced}
	}
	text, err := json.Marshal(marks)
	if err != nil {
		return 0, 0, err
	}
	return cut, age, os.WriteFile(savedLedger, text, 0o600)
}
