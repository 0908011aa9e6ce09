package cli_test

import (
	"encoding/csv"
	"encoding/xml"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/cmd/lockbench/cli"
)

// trickyName would be a formula in a spreadsheet, and markup in Markdown or XML.
const trickyName = "=1|<b>"

// measured stores one real trial, and returns a maker of runs of five like it.
func measured(t *testing.T) func(edit func(*result.Trial)) string {
	out := t.TempDir()
	args := []string{"run", "--runtime", "process", "--name", trickyName, "--clients", "1", "--duration", "300ms", "--out", out}
	require.Zero(t, cli.Run(t.Context(), args, io.Discard, io.Discard))
	return func(edit func(*result.Trial)) string {
		run, err := result.Load(out)
		require.NoError(t, err)
		edit(&run.Trials[0])
		for range 4 {
			run.Trials = append(run.Trials, run.Trials[0])
		}
		path := filepath.Join(t.TempDir(), result.FileName)
		require.NoError(t, run.Save(path))
		return path
	}
}

func TestCompareGivesEachVerdictItsStatusInEveryFormat(t *testing.T) {
	t.Parallel()
	store := measured(t)
	base := store(func(*result.Trial) {})
	slower := store(func(t *result.Trial) { t.GrantsPerSecond *= 0.8 })
	other := store(func(t *result.Trial) { t.Params.Fsync = "always" })

	require.Contains(t, runCompare(t, 0, base, base), "\nsame:")
	require.Contains(t, runCompare(t, 0, slower, base), "\nimproved:")
	require.Regexp(t, `grants/s .* -20.0% .* regressed`, runCompare(t, 1, base, slower))
	runCompare(t, 0, base, slower, "--min-change", "25%")
	require.Contains(t, runCompare(t, 3, base, other), "missing from new")

	require.Contains(t, runCompare(t, 1, base, slower, "--format", "md"), `=1\|\<b\>`)

	rows, err := csv.NewReader(strings.NewReader(runCompare(t, 1, base, slower, "--format", "csv"))).ReadAll()
	require.NoError(t, err)
	require.Subset(t, rows[1], []string{"'" + trickyName + ": lua/single fsync=everysec", "grants/s", "regressed"})

	type tally struct {
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
	}
	for next, want := range map[string]struct {
		status int
		tally
	}{base: {0, tally{}}, slower: {1, tally{Failures: 1}}, other: {3, tally{Errors: 2}}} {
		var report struct {
			Suite tally `xml:"testsuite"`
		}
		require.NoError(t, xml.Unmarshal([]byte(runCompare(t, want.status, base, next, "--format", "junit")), &report))
		require.Equal(t, want.tally, report.Suite)
	}
}

func TestCompareNamesTheFixForBadUsage(t *testing.T) {
	t.Parallel()
	for says, args := range map[string][]string{
		"add --paired":             {"lua", "del"},
		"--clients needs --paired": {"a", "b", "--clients", "1"},
		"plan.yaml needs --paired": {"a", "b", "plan.yaml"},
		"such as 5%":               {"a", "b", "--min-change", "5"},
		`did you mean "junit"`:     {"a", "b", "--format", "junt"},
		`did you mean "p99"`:       {"a", "b", "--decide", "p999"},
	} {
		require.Contains(t, runCompare(t, 2, args...), says)
	}
}
