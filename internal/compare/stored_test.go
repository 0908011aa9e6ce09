package compare_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/compare"
)

func steadyTrial() result.Trial {
	return result.Trial{
		Params:  result.Params{Lock: "lua", Topology: "single", Transport: "pipelined", Clients: 64, Keys: "own", Duration: "1s"},
		Verdict: result.Held, Expected: result.Held, Seconds: 1, Grants: 100_000, GrantsPerSecond: 100_000,
		Acquire: result.Latency{P50: 0.3, P99: 1}, Exposure: result.Exposure{Grants: 100_000},
		Cost: result.Cost{CommandsPerGrant: 2, RoundTripsPerGrant: 0.1, AllocsPerGrant: 7},
	}
}

type edit = func(*result.Trial)

// storedRun has repetitions that differ by a fraction of a percent.
func storedRun(repetitions int, edits ...edit) *result.Results {
	run := &result.Results{Planned: repetitions, Environment: result.Environment{CPU: "a", Cores: 2, MemoryMB: 8000}}
	for i := range repetitions {
		trial := steadyTrial()
		trial.Repetition, trial.GrantsPerSecond = i+1, trial.GrantsPerSecond+float64(100*i)
		for _, edit := range edits {
			if edit != nil {
				edit(&trial)
			}
		}
		run.Trials = append(run.Trials, trial)
	}
	return run
}

func speed(factor float64) edit { return func(t *result.Trial) { t.GrantsPerSecond *= factor } }

func violated(cause result.Cause) edit {
	return func(t *result.Trial) {
		t.Verdict, t.Violations, t.Causes = result.Violated, 1, map[result.Cause]int64{cause: 1}
	}
}

func ran(version string) edit {
	return func(t *result.Trial) { t.Library = map[string]string{"version:redsync": version} }
}

func check(met bool) edit {
	return func(t *result.Trial) { t.Checks = []result.Check{{Claim: "p99<5ms", Met: met}} }
}

// said is every remark, and every metric with its verdict.
func said(c *compare.Comparison) string {
	lines := slices.Concat(c.Failures, c.Doubts, c.Notes)
	for _, trial := range c.Trials {
		lines = slices.Concat(lines, trial.Failures, trial.Doubts, trial.Notes)
		for _, change := range trial.Changes {
			lines = append(lines, fmt.Sprintf("%s: %s", change.Metric, change.Verdict))
		}
	}
	return strings.Join(lines, "\n")
}

func TestStoredVerdicts(t *testing.T) {
	lone := func(t *result.Trial) { t.Params.Clients, t.Cost.RoundTripsPerGrant = 1, 2 }
	busy := func(share float64) edit {
		return func(t *result.Trial) {
			t.Attempts.Busy, t.Cost.CommandsPerGrant = int64(share*100_000), t.Cost.CommandsPerGrant+share
		}
	}
	extraCommand := func(t *result.Trial) { t.Cost.CommandsPerGrant++ }
	noisy := func(t *result.Trial) { t.GrantsPerSecond *= 1 + 0.1*float64(t.Repetition%3) }
	for name, c := range map[string]struct {
		both       edit
		base, next []edit
		want       compare.Verdict
		says       string
	}{
		"equal":                  {want: compare.Same, says: "commands: same"},
		"a loss too small":       {next: []edit{speed(0.97)}, want: compare.Same},
		"slower":                 {next: []edit{speed(0.9)}, want: compare.Regressed, says: "grants/s: regressed"},
		"faster":                 {next: []edit{speed(1.2)}, want: compare.Improved},
		"noisy":                  {both: noisy, want: compare.Inconclusive, says: "each side needs about"},
		"a longer tail":          {next: []edit{func(t *result.Trial) { t.Acquire.P99 *= 2 }}, want: compare.Regressed, says: "p99 ms: regressed"},
		"a wild tail":            {both: func(t *result.Trial) { t.Acquire.P99 *= float64(t.Repetition) }, want: compare.Same, says: "p99 ms: inconclusive"},
		"a wild open loop":       {both: func(t *result.Trial) { t.Params.Rate, t.Acquire.P50 = 10, float64(t.Repetition) }, want: compare.Inconclusive},
		"a command, with noise":  {both: noisy, base: []edit{busy(0.05)}, next: []edit{busy(0.03), extraCommand}, want: compare.Regressed, says: "commands: regressed"},
		"only more contention":   {base: []edit{busy(0.01)}, next: []edit{busy(0.2)}, want: compare.Same},
		"a broken backoff":       {base: []edit{busy(8)}, next: []edit{busy(141)}, want: compare.Regressed, says: "commands under load: regressed"},
		"a backoff under faults": {both: func(t *result.Trial) { t.Params.Fault = "kill" }, base: []edit{busy(8)}, next: []edit{busy(141)}, want: compare.Same},
		"wild retries":           {both: func(t *result.Trial) { busy(math.Pow(3, float64(t.Repetition)))(t) }, want: compare.Same, says: "commands under load: inconclusive"},
		"another library":        {base: []edit{ran("v1")}, next: []edit{ran("v2")}, want: compare.Same, says: "the base ran redsync v1"},
		"a hot key":              {base: []edit{busy(3)}, next: []edit{busy(7)}, want: compare.Same, says: "commands: not gated"},
		"only smaller batches":   {next: []edit{func(t *result.Trial) { t.Cost.RoundTripsPerGrant = 0.9 }}, want: compare.Same, says: "round trips: not gated"},
		"a lone round trip":      {both: lone, next: []edit{func(t *result.Trial) { t.Cost.RoundTripsPerGrant++ }}, want: compare.Regressed},
		"a lone allocation":      {both: lone, next: []edit{func(t *result.Trial) { t.Cost.AllocsPerGrant++ }}, want: compare.Regressed},
		"a new violation":        {next: []edit{violated(result.Failover), speed(2)}, want: compare.Regressed, says: "new violation"},
		"an old violation":       {both: violated(result.Failover), want: compare.Inconclusive, says: "as the base was"},
		"a new cause":            {base: []edit{violated(result.LeaseOverrun)}, next: []edit{violated(result.ForeignRelease)}, want: compare.Regressed},
		"a cured violation":      {base: []edit{violated(result.Failover)}, want: compare.Same},
		"a control that holds":   {both: func(t *result.Trial) { t.Expected = result.Violated }, base: []edit{violated(result.Failover)}, want: compare.Regressed},
		"a newly missed check":   {base: []edit{check(true)}, next: []edit{check(false)}, want: compare.Regressed, says: "p99<5ms"},
		"a check missed by both": {both: check(false), want: compare.Same, says: "nor in the base"},
		"other settings":         {next: []edit{func(t *result.Trial) { t.Params.Keys = "1" }}, want: compare.Inconclusive, says: `keys was "own" and is "1"`},
		"another seed":           {next: []edit{func(t *result.Trial) { t.Params.Seed = 9 }}, want: compare.Same},
		"another network":        {next: []edit{speed(0.5), func(t *result.Trial) { t.Deployment.Network = "published-port" }}, want: compare.Inconclusive},
		"a failed trial":         {next: []edit{func(t *result.Trial) { t.Error, t.Verdict = "no server", result.Inconclusive }}, want: compare.Inconclusive, says: "no server"},
		"a scenario's speed":     {both: func(t *result.Trial) { t.Params.Scenario = "failover" }, next: []edit{speed(0.1)}, want: compare.Same},
	} {
		t.Run(name, func(t *testing.T) {
			got := compare.Stored(storedRun(5, append([]edit{c.both}, c.base...)...), storedRun(5, append([]edit{c.both}, c.next...)...), compare.DefaultRules())
			require.Equal(t, c.want, got.Verdict(), said(got))
			require.Contains(t, said(got), c.says)
		})
	}
}

func TestNoisyCommandsUnderLoadThatLookDoubledDoNotPass(t *testing.T) {
	sending := func(commands ...float64) *result.Results {
		return storedRun(len(commands), func(t *result.Trial) {
			t.Cost.CommandsPerGrant = commands[t.Repetition-1]
			t.Attempts.Busy = int64((t.Cost.CommandsPerGrant - 2) * float64(t.Grants))
		})
	}
	got := compare.Stored(sending(6, 10, 20), sending(40, 140, 400), compare.DefaultRules())
	require.Equal(t, compare.Inconclusive, got.Verdict(), said(got))
	require.Contains(t, said(got), "commands under load: inconclusive")

	got = compare.Stored(sending(6, 10, 20), sending(7, 12, 25), compare.DefaultRules())
	require.Equal(t, compare.Same, got.Verdict(), said(got))
}

// requireAgreement checks that each change is that of the two figures beside it.
func requireAgreement(t *testing.T, c *compare.Comparison) {
	t.Helper()
	require.NotEmpty(t, c.Trials[0].Changes)
	for _, change := range c.Trials[0].Changes {
		want := change.Base * (1 + change.Estimate)
		if change.Count {
			want = change.Base + change.Estimate
		}
		require.InDelta(t, want, change.New, 1e-9*change.Base, change.Metric)
	}
}

// scatter spreads figures so widely that no two ways to sum them up agree.
func scatter(random *rand.Rand) edit {
	return func(t *result.Trial) {
		for _, figure := range []*float64{&t.GrantsPerSecond, &t.Acquire.P50, &t.Acquire.P99, &t.Cost.CommandsPerGrant, &t.Cost.AllocsPerGrant} {
			*figure *= math.Exp(random.ExpFloat64())
		}
	}
}

func TestStoredFiguresAgreeWithTheirChange(t *testing.T) {
	wild := scatter(rand.New(rand.NewPCG(1, 2)))
	for repetitions := 1; repetitions < 20; repetitions++ {
		requireAgreement(t, compare.Stored(storedRun(repetitions, wild), storedRun(6, wild), compare.DefaultRules()))
	}
	change := compare.Stored(storedRun(5), storedRun(5, speed(0.5)), compare.DefaultRules()).Trials[0].Changes[0]
	require.InDeltaSlice(t, []float64{100_200, 50_100}, []float64{change.Base, change.New}, 1)
}

func TestOneRepetitionJudgesCountsButNoSpeed(t *testing.T) {
	got := compare.Stored(storedRun(1), storedRun(1, speed(0.5)), compare.DefaultRules())
	require.Equal(t, compare.Inconclusive, got.Verdict())
	require.Contains(t, said(got), "at least 3")

	got = compare.Stored(storedRun(1), storedRun(1, func(t *result.Trial) { t.Cost.CommandsPerGrant++ }), compare.DefaultRules())
	require.Equal(t, compare.Regressed, got.Verdict())
}

func TestAnotherMachineNeitherPassesNorFailsOnSpeed(t *testing.T) {
	for want, edit := range map[compare.Verdict]edit{compare.Inconclusive: speed(0.5), compare.Regressed: violated(result.Failover)} {
		next := storedRun(5, edit)
		next.Environment.Cores = 8
		got := compare.Stored(storedRun(5), next, compare.DefaultRules())
		require.Equal(t, want, got.Verdict())
		require.Contains(t, said(got), "a different machine")
	}
}

func TestAnIncompleteRunNeverPasses(t *testing.T) {
	wider := storedRun(5)
	wider.Trials = append(wider.Trials, storedRun(5, func(t *result.Trial) { t.Params.Fsync = "always" }).Trials...)
	cut := storedRun(5)
	cut.Planned++
	for says, runs := range map[string][2]*result.Results{
		"missing from new": {wider, storedRun(5)}, "cut short": {storedRun(5), cut}, "no trials": {storedRun(0), storedRun(0)},
	} {
		got := compare.Stored(runs[0], runs[1], compare.DefaultRules())
		require.Equal(t, compare.Inconclusive, got.Verdict(), says)
		require.Contains(t, said(got), says)
	}
	require.Equal(t, compare.Same, compare.Stored(storedRun(5), wider, compare.DefaultRules()).Verdict())
}

func TestCapacitySearchesAreComparedByWhatTheyFound(t *testing.T) {
	search := func(limit float64) *result.Results {
		run := storedRun(0)
		for _, rate := range []float64{limit / 3, 2 * limit, limit} {
			run.Trials = append(run.Trials, storedRun(3, check(rate <= limit), func(t *result.Trial) { t.Params.SLO, t.Params.Rate = "p99<=5ms", rate }).Trials...)
		}
		return run
	}
	require.Equal(t, compare.Same, compare.Stored(search(9000), search(8900), compare.DefaultRules()).Verdict())
	got := compare.Stored(search(9000), search(6000), compare.DefaultRules())
	require.Equal(t, "capacity/s: regressed", said(got))
}

// Every one of 20 trials loses exactly as much as is allowed, which is where false
// alarms are likeliest.
func TestManyComparisonsTogetherKeepToAlpha(t *testing.T) {
	const comparisons = 100
	random := rand.New(rand.NewPCG(1, 1))
	matrix := func(factor float64) *result.Results {
		run := storedRun(0)
		for clients := range 20 {
			run.Trials = append(run.Trials, storedRun(6, func(t *result.Trial) {
				t.Params.Clients = 2 + clients
				t.GrantsPerSecond *= factor * math.Exp(0.1*random.NormFloat64())
			}).Trials...)
		}
		return run
	}
	alarms := 0
	for range comparisons {
		if compare.Stored(matrix(1), matrix(0.95), compare.DefaultRules()).Verdict() == compare.Regressed {
			alarms++
		}
	}
	require.LessOrEqual(t, alarms, comparisons/20)
}
