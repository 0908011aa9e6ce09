package cli_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/cmd/lockbench/cli"
)

// runAdvised returns standard output and standard error, each on one line.
func runAdvised(t *testing.T, status int, args ...string) (answer, messages string) {
	t.Helper()
	var stdout, stderr strings.Builder
	require.Equal(t, status, cli.Run(t.Context(), args, &stdout, &stderr), "%s\n%s", &stdout, &stderr)
	return strings.Join(strings.Fields(stdout.String()), " "), strings.Join(strings.Fields(stderr.String()), " ")
}

func TestAdviceFromSamplesLeavesAPlanThatRunPasses(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	holds, out := filepath.Join(dir, "holds.csv"), filepath.Join(dir, "advice")
	require.NoError(t, os.WriteFile(holds, []byte("order,duration_ms\n1,2\n2,2.5\n3,3\n4,2.2\n"), 0o600))
	answer, _ := runAdvised(t, 0, "advise", "--quick", "--hold-file", holds, "--hold-column", "duration_ms", "--survive", "kill", "--slo", "p50=400ms",
		"--rate", "200", "--keys", "100000", "--duration", "500ms", "--runtime", "process", "--out", out)
	require.Contains(t, answer, "Use lua on one node: fsync no")
	require.Regexp(t, "It survives kill .* It does not cover power-loss .* failover .* clock-jump .* stall .* other faults", answer)

	config, err := os.ReadFile(filepath.Join(out, "redis.conf"))
	require.NoError(t, err)
	require.Contains(t, string(config), "appendfsync no\n")
	require.FileExists(t, filepath.Join(out, "report.html"))
	require.FileExists(t, filepath.Join(out, "plots", "01-overrun-risk-against-ttl.svg"))
	results, err := result.Load(out)
	require.NoError(t, err)
	require.Contains(t, results.Command, "--survive=kill")
	require.Contains(t, results.Advice.Answer, "Use lua")
	last := results.Trials[len(results.Trials)-1]
	require.Equal(t, "confirmation", last.Params.Name)
	require.Contains(t, last.Params.Hold, "4 samples")
	require.Contains(t, last.Command, "--seed 2")

	runAdvised(t, 0, "run", filepath.Join(out, "plan.yaml"), "--runtime", "process", "--out", filepath.Join(dir, "ci"))
}

func TestAdviceWithoutARecommendationSaysWhyInItsStatus(t *testing.T) {
	out := filepath.Join(t.TempDir(), "advice")
	answer, _ := runAdvised(t, 1, "advise", "--keys", "1", "--hold", "10ms", "--rate", "500", "--slo", "p50=400ms", "--duration", "1s", "--runtime", "process", "--out", out)
	require.Contains(t, answer, "relax --rate, --keys or --hold")
	require.Regexp(t, `measured with the stock in a Redis node .* sold 420 units, turned \d+ buyers away .* oversold none`, answer)
	require.FileExists(t, filepath.Join(out, "report.html"))
	require.NoFileExists(t, filepath.Join(out, "plan.yaml"))

	answer, _ = runAdvised(t, 3, "advise", "--budget", "3s", "--out", t.TempDir())
	require.Contains(t, answer, "raise --budget")
}

// interrupter ends a command once it has printed some text.
type interrupter struct {
	at     string
	cancel func()
}

func (i interrupter) Write(text []byte) (int, error) {
	if strings.Contains(string(text), i.at) {
		i.cancel()
	}
	return len(text), nil
}

func TestAnAdviserThatIsCutOffLeavesNoDecision(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	args := []string{"advise", "--survive", "none", "--slo", "p50=400ms", "--duration", "300ms", "--runtime", "process", "--out", out}
	require.Equal(t, 130, cli.Run(ctx, args, io.Discard, interrupter{"] load:", cancel}))

	report, _ := runAdvised(t, 0, "report", out)
	require.Contains(t, report, "The adviser was cut off after 1 trial, with no decision.")
	require.NotContains(t, report, "as expected")
	results, err := result.Load(out)
	require.NoError(t, err)
	require.Equal(t, result.Undecided, results.Outcome())
}

func TestBadDemandsNameTheirFlag(t *testing.T) {
	dir := t.TempDir()
	bare := filepath.Join(dir, "redis.conf")
	require.NoError(t, os.WriteFile(bare, []byte("12\n13\n"), 0o600))
	for want, args := range map[string][]string{
		`--survive: unknown fault "powerloss"; did you mean "power-loss"?`: {"--survive", "powerloss"},
		"--max-blocked: \"5\" needs a unit":                                {"--max-blocked", "5"},
		"--overrun-risk":                                                   {"--overrun-risk", "0"},
		"--budget":                                                         {"--budget", "0s"},
		"--rate: the adviser takes one rate":                               {"--rate", "10,20"},
		"--rate: give the arrivals":                                        {"--rate", "max"},
		"--slo: oversold<=0 is not a limit on the wait":                    {"--slo", "oversold=0"},
		"disk-latency 1s: want at most":                                    {"--disk-latency", "1s"},
		"add --hold-unit":                                                  {"--hold-file", bare},
		"add --hold-file":                                                  {"--hold-unit", "ms"},
		"give one of them":                                                 {"--hold-file", bare, "--hold-unit", "ms", "--hold", "1ms"},
		"--lock: atomic takes no lock":                                     {"--lock", "atomic"},
		"--lock cannot go with --topology":                                 {"--lock", "lua", "--topology", "independent"},
		"--fsync: unknown value":                                           {"--fsync", "never"},
		"--store: memory takes no time":                                    {"--store", "memory"},
		"already holds a redis.conf":                                       {"--out", dir},
	} {
		_, messages := runAdvised(t, 2, append([]string{"advise"}, args...)...)
		require.Contains(t, messages, want)
	}
}
