package cli_test

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/cmd/lockbench/cli"
	"github.com/lockbench/lockbench/lockimpl"
)

// hopeful takes any error for a grant.
type hopeful struct{ redis.UniversalClient }

func (l hopeful) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	token := rand.Text()
	taken, err := l.SetNX(ctx, key, token, ttl).Result()
	return lockimpl.Attempt(taken || err != nil, nil, func(ctx context.Context) error {
		return l.Eval(ctx, `return redis.call('get',KEYS[1])==ARGV[1] and redis.call('del',KEYS[1]) or 0`, []string{key}, token).Err()
	})
}

// runHopeful runs the command with that lock as its own, and returns all that it said on one line.
func runHopeful(t *testing.T, status int, args ...string) string {
	t.Helper()
	lock := cli.Lock{Name: "hopeful", Open: func(_ context.Context, to lockimpl.Target) (lockimpl.Locker, error) {
		options := to.Options(to.Addrs[0])
		options.MaxRetries = -1
		if to.Topology != lockimpl.Single {
			return nil, lockimpl.ErrUnsupported
		}
		return hopeful{redis.NewClient(options)}, nil
	}}
	var stdout, stderr strings.Builder
	require.Equal(t, status, cli.Run(t.Context(), args, &stdout, &stderr, lock), "%v\n%s\n%s", args, &stdout, &stderr)
	return strings.Join(strings.Fields(stdout.String()+stderr.String()), " ")
}

func onProcesses(t *testing.T, args ...string) []string {
	return append(args, "--runtime", "process", "--image", "host", "--out", t.TempDir())
}

// What a short search finds is luck, so only the row that needs none is judged.
func TestVerifyFailsARowUnlessItIsAllowedAndReportPrintsTheCardAgain(t *testing.T) {
	t.Parallel()
	args := onProcesses(t, "verify", "--lock", "none", "--budget", "1s", "--seed", "7", "--fsync", "off", "--allow", "overrun,OVERLAP")
	out := args[len(args)-1]
	card := runHopeful(t, 1, args...)
	for _, want := range []string{"FAIL excludes under contention", "allowed overrun: the lock itself is to blame", "one holder at a time (overlap)", "from seed 7"} {
		assert.Contains(t, card, want)
	}
	assert.NotContains(t, card, "FAIL one holder at a time")
	assert.Contains(t, card, runHopeful(t, 0, "report", out))
	results, err := result.Load(out)
	require.NoError(t, err)
	assert.Contains(t, results.Command, "verify --budget 1s --allow overrun --allow overlap --seed 7")
}

func TestReplayTellsItsOutcomeByItsStatus(t *testing.T) {
	t.Parallel()
	// Its long leases hold on any machine.
	const refusal = "ttl: 1m\nsteps: [acquire A, refuse B, acquire B]"
	for _, c := range []struct {
		text, flags, want string
		status            int
	}{
		{"lock: hopeful\nbreaks: overlap\n" + refusal, "", "hopeful: the schedule breaks overlap", 1},
		{"lock: hopeful\nbreaks: overlap\n" + refusal, "--lock lua", "lua: no property broke.", 0},
		{"breaks: orphan\n" + refusal, "", "orphan, which the file names, did not break, but overlap did", 1},
		{refusal, "--allow overlap", "broke overlap, which is allowed", 0},
		{refusal, "--allow excludes", "--allow: unknown check", 2},
		{"lock: lua\nrenew: on\nttl: 1m\nsteps: [refuse B, acquire A]", "--lock redislock", "caught no command", 0},
		{"lock: redlock\ntopology: independent\n" + refusal, "--lock hopeful", "not supported", 2},
		{"ttl: 1s\nsteps: [lose-key node 2]", "", "names a node", 2},
		{"lock: lau\n" + refusal, "", `a.yaml:2: lock: unknown lock "lau"`, 2},
		{"lock: exec:./lock redis://:***@db\n" + refusal, "", "a.yaml:2: the password was left out", 2},
		{"lock: exec:false\n" + refusal, "", "failed", 3},
	} {
		path := filepath.Join(t.TempDir(), "a.yaml")
		require.NoError(t, os.WriteFile(path, []byte("schedule: 1\n"+c.text), 0o600))
		assert.Contains(t, runHopeful(t, c.status, onProcesses(t, append([]string{"replay", path}, strings.Fields(c.flags)...)...)...), c.want)
	}
}

func TestVerifyRefusesBadFlagsBeforeItStartsAnything(t *testing.T) {
	for flag, want := range map[string]string{
		"--allow=orfan": `did you mean "orphan"?`, "--budget=30": "needs a unit", "--budget=0s": "above 0", "--seed=x": "whole number",
	} {
		assert.Contains(t, runHopeful(t, 2, "verify", flag), want)
	}
}
