package cli_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/cmd/lockbench/cli"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/compare/worker"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/lockimpl"
)

// TestMain lets the test binary stand in for a build. The name that it is run
// under chooses what that build's lock does before each attempt.
func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != worker.Argument {
		os.Exit(m.Run())
	}
	cli.Main(cli.Lock{Name: "mine", Open: func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		switch filepath.Base(os.Args[0]) {
		case "panicking":
			panic("no luck with " + target.Password)
		case "chatty":
			fmt.Print("opening, with no end of line")
		}
		lua, err := lockimpl.Config{Algorithm: lockimpl.Lua}.Open(ctx, target)
		switch filepath.Base(os.Args[0]) {
		case "sleepy":
			lua = sleepy{lua}
		case "patient":
			lua = waiter{lua, 10 * time.Millisecond}
		case "spinning":
			lua = waiter{lua, 0}
		}
		return lua, err
	}})
}

type sleepy struct{ lockimpl.Locker }

func (s sleepy) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	time.Sleep(15 * time.Millisecond)
	return s.Locker.Acquire(ctx, key, ttl)
}

// waiter does its own waiting, with a pause between attempts.
type waiter struct {
	lockimpl.Locker
	pause time.Duration
}

func (w waiter) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	for ; ; time.Sleep(w.pause) {
		if lease, err := w.Locker.Acquire(ctx, key, ttl); !errors.Is(err, lockimpl.ErrBusy) {
			return lease, err
		}
	}
}

func buildNamed(t *testing.T, name string) string {
	self, err := os.Executable()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.Symlink(self, path))
	return path
}

func runCompare(t *testing.T, want int, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	status := cli.Run(t.Context(), append([]string{"compare"}, args...), &stdout, &stderr)
	output := stdout.String() + stderr.String()
	require.Equal(t, want, status, output)
	return output
}

// runPaired has a budget that only a hang would use up.
func runPaired(t *testing.T, want int, args ...string) (output, out string) {
	t.Helper()
	out = t.TempDir()
	return runCompare(t, want, append([]string{"--paired", "--runtime", "process", "--clients", "8", "--budget", "5m", "--slice", "20ms", "--out", out}, args...)...), out
}

func TestPairedCatchesAnExtraRoundTripWhateverTheSpeed(t *testing.T) {
	t.Parallel()
	_, out := runPaired(t, 1, "lua", "getdel", "--min-change", "50%")
	table, err := os.ReadFile(filepath.Join(out, "comparison.csv"))
	require.NoError(t, err)
	require.Regexp(t, `,round trips,2,3,1,.*,regressed,`, string(table))
	for _, name := range []string{"base.json", result.FileName} {
		rounds, err := result.Load(filepath.Join(out, name))
		require.NoError(t, err)
		require.Equal(t, "process", rounds.Environment.Runtime)
		_, err = summary.Of(rounds)
		require.NoError(t, err)
	}
}

func TestPairedPassesEqualBuildsWhateverTheyPrint(t *testing.T) {
	t.Parallel()
	output, _ := runPaired(t, 0, buildNamed(t, "silent"), buildNamed(t, "chatty"), "--min-change", "50%")
	require.Regexp(t, `round trips +2 +2 `, output)
}

func TestPairedCatchesASlowerBuild(t *testing.T) {
	t.Parallel()
	output, _ := runPaired(t, 1, buildNamed(t, "quick"), buildNamed(t, "sleepy"))
	require.Regexp(t, `grants/s +\S+ +\S+ +-\d+`, output)
}

func TestPairedCatchesABrokenBackoffThatALoneClientNeverMeets(t *testing.T) {
	t.Parallel()
	for next, want := range map[string]int{"patient": 0, "spinning": 1} {
		t.Run(next, func(t *testing.T) {
			t.Parallel()
			output, _ := runPaired(t, want, buildNamed(t, "patient"), buildNamed(t, next), "--keys", "1", "--hold", "2ms", "--min-change", "50%")
			require.Regexp(t, `\ncommands +2 +2 `, output)
			require.Equal(t, want == 1, regexp.MustCompile(`commands under load .* regressed`).MatchString(output), output)
			require.NotContains(t, output, "seldom had to wait")
		})
	}
}

func TestPairedFailsAViolationOnEveryTopology(t *testing.T) {
	t.Parallel()
	for topology, lock := range map[string]string{"cluster": "redlock", "independent": "redlock", "sentinel": "lua"} {
		t.Run(topology, func(t *testing.T) {
			t.Parallel()
			output, _ := runPaired(t, 1, lock, "none", "--topology", topology, "--keys", "1", "--hold", "1ms", "--rtt", "200us", "--node-timeout", "5s")
			require.Contains(t, output, "new violation")
		})
	}
}

func TestPairedOnExistingServersShowsNoPasswordAndLeavesNoKey(t *testing.T) {
	t.Parallel()
	servers := containerstest.Start(t, containers.Config{})
	target, err := servers.Target(1)
	require.NoError(t, err)
	out := t.TempDir()
	output := runCompare(t, 3, "--paired", "lua", buildNamed(t, "panicking"), "--out", out, "--redis", "redis://:"+target.Password+"@"+target.Addrs[0])
	require.Contains(t, strings.Join(strings.Fields(output), " "), "no luck with ***")
	files, err := filepath.Glob(filepath.Join(out, "*"))
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		output += string(text)
	}
	require.NotContains(t, output, target.Password)
	require.Zero(t, servers.Node(1).DBSize(t.Context()).Val())
}

func TestPairedRefusesWhatItCannotCompare(t *testing.T) {
	t.Parallel()
	stranger := filepath.Join(t.TempDir(), "stranger")
	require.NoError(t, os.Symlink("/usr/bin/true", stranger))
	for says, args := range map[string][]string{
		`did you mean "lua"`:      {"lau", "del"},
		"NEW is no program":       {"lua", "./absent"},
		"no build of lockbench":   {stranger, "lua"},
		"BASE names 2 locks":      {"lua,del", "lua"},
		"--lock is for builds":    {"lua", "del", "--lock", "getdel"},
		"keeps its key on one":    {"lua", "redlock"},
		"servers of its own":      {"lua", "lua", "--fault", "kill at=1s node=1"},
		"cannot expect one":       {"lua", "del", "--expect", "violated"},
		"--budget leaves no time": {"lua", "lua", "--budget", "0"},
	} {
		output, _ := runPaired(t, 2, args...)
		require.Contains(t, output, says)
	}
}
