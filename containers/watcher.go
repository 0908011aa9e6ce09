package containers

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	watcherName = "lockbench-watcher"
	// watcherFormat is how the watcher prints its report.
	watcherFormat = watcherName + ": syncs=%d syncing=%t cut=%d age=%d files=%d slowest=%d"
)

// watcherSource names each file, because a pattern would take in the tests.
//
//go:embed lockbench-watcher/ledger.go lockbench-watcher/main.go lockbench-watcher/seccomp.go
var watcherSource embed.FS

// findWatcher returns the path of the fsync watcher for Linux on arch. Release
// archives have it beside the executable. Otherwise, or if that one is from
// another release, it is built once, into the user's cache folder.
func findWatcher(ctx context.Context, arch string) (string, error) {
	name := watcherName + "-linux-" + arch
	if path, err := besideExecutable(name); err == nil && isCurrentWatcher(path) {
		return path, nil
	}
	path, err := cachedWatcher(ctx, name, arch)
	if err != nil {
		return "", fmt.Errorf("power-loss, disk-latency and the kill probe under everysec need %s beside the executable, or Go to build it (one from another release will not do): %w", name, err)
	}
	return path, nil
}

func besideExecutable(name string) (string, error) {
	link, err := os.Executable()
	if err != nil {
		return "", err
	}
	self, err := filepath.EvalSymlinks(link)
	return filepath.Join(filepath.Dir(self), name), err
}

// isCurrentWatcher looks for the format of the report in the program, which may
// be for another platform and so cannot be asked.
func isCurrentWatcher(path string) bool {
	program, err := os.ReadFile(path)
	return err == nil && bytes.Contains(program, []byte(watcherFormat+"\n"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func cachedWatcher(ctx context.Context, name, arch string) (string, error) {
	source, err := fs.Sub(watcherSource, watcherName)
	if err != nil {
		return "", err
	}
	files, _ := fs.Glob(source, "*") // Embedded files cannot fail to be read.
	hash := sha256.New()
	for _, file := range files {
		text, _ := fs.ReadFile(source, file)
		hash.Write(text)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "lockbench", "watcher", fmt.Sprintf("%x", hash.Sum(nil)[:8]), name)
	if exists(path) {
		return path, nil
	}
	return path, buildWatcher(ctx, source, arch, path)
}

// buildWatcher renames the finished program into place, so builds may race.
func buildWatcher(ctx context.Context, source fs.FS, arch, path string) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), "build")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	module := []byte("module " + watcherName + "\n\ngo 1.22\n")
	if err := errors.Join(os.CopyFS(dir, source), os.WriteFile(filepath.Join(dir, "go.mod"), module, 0o600)); err != nil {
		return err
	}
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", watcherName)
	build.Dir, build.WaitDelay = dir, time.Second
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOWORK=off", "GOFLAGS=-mod=mod", "GOTMPDIR="+dir)
	if output, err := build.CombinedOutput(); err != nil {
		return errors.Join(context.Cause(ctx), fmt.Errorf("%w %s", err, output))
	}
	return os.Rename(filepath.Join(dir, watcherName), path)
}

// watcherReport is the line that the watcher prints when its server has ended.
type watcherReport struct {
	syncs   int64
	syncing bool          // a sync was under way
	cut     int64         // bytes discarded
	age     time.Duration // of the oldest of them
	files   int           // that it watched
	slowest time.Duration // of the syncs
}

func parseWatcherReport(log string) (watcherReport, error) {
	var r watcherReport
	line := log[max(0, strings.LastIndex(log, watcherName+": ")):]
	if _, err := fmt.Sscanf(line, watcherFormat, &r.syncs, &r.syncing, &r.cut, &r.age, &r.files, &r.slowest); err != nil {
		return r, fmt.Errorf("the fsync watcher gave no report. The end of its log:\n%s", log)
	}
	return r, nil
}
