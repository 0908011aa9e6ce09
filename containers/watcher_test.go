package containers

import (
	"debug/elf"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// emptyCache gives the test a cache folder of its own, and keeps Go's build cache.
func emptyCache(t *testing.T) {
	t.Helper()
	buildCache, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output()
	require.NoError(t, err)
	t.Setenv("GOCACHE", strings.TrimSpace(string(buildCache)))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
}

func TestWatcherIsBuiltOnceEvenByRacingRuns(t *testing.T) {
	emptyCache(t)
	paths, errs := make([]string, 2), make([]error, 2)
	var builds sync.WaitGroup
	for i := range paths {
		builds.Go(func() { paths[i], errs[i] = findWatcher(t.Context(), "amd64") })
	}
	builds.Wait()
	require.Equal(t, []error{nil, nil}, errs)
	program, err := elf.Open(paths[0])
	require.NoError(t, err)
	require.Nil(t, program.Section(".interp"), "it must run in an image without a loader")
	require.NoError(t, program.Close())
	require.True(t, isCurrentWatcher(paths[0]), "it could be shipped")
	left, err := os.ReadDir(filepath.Dir(paths[0]))
	require.NoError(t, err)
	require.Len(t, left, 1)

	t.Setenv("PATH", "")
	again, err := findWatcher(t.Context(), "amd64")
	require.NoError(t, err)
	require.Equal(t, []string{again, again}, paths)
}

func TestWatcherBesideTheExecutableNeedsNoGo(t *testing.T) {
	emptyCache(t)
	t.Setenv("PATH", "")
	_, err := findWatcher(t.Context(), "mips")
	require.ErrorContains(t, err, "lockbench-watcher-linux-mips beside the executable, or Go")

	self, err := os.Executable()
	require.NoError(t, err)
	shipped := filepath.Join(filepath.Dir(self), "lockbench-watcher-linux-mips")
	t.Cleanup(func() { _ = os.Remove(shipped) })
	require.NoError(t, os.WriteFile(shipped, []byte("lockbench-watcher: syncs=%d syncing=%t cut=%d age=%d\n"), 0o600))
	_, err = findWatcher(t.Context(), "mips")
	require.ErrorContains(t, err, "another release")

	require.NoError(t, os.WriteFile(shipped, []byte(watcherFormat+"\n"), 0o600))
	path, err := findWatcher(t.Context(), "mips")
	require.NoError(t, err)
	require.Equal(t, filepath.Base(shipped), filepath.Base(path))
	require.True(t, isCurrentWatcher(path))
}

func TestTheEmbeddedWatcherIsItsSourceWithoutTheTests(t *testing.T) {
	source, err := fs.Glob(os.DirFS("."), watcherName+"/*.go")
	require.NoError(t, err)
	source = slices.DeleteFunc(source, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	embedded, err := fs.Glob(watcherSource, watcherName+"/*")
	require.NoError(t, err)
	require.Equal(t, source, embedded)
}
