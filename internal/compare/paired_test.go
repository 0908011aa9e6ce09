package compare_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/compare"
)

// machine simulates workers. Its speed drifts, and each process has its own luck.
type machine struct {
	random    *rand.Rand
	candidate edit
	// luck is the spread of the processes' speeds.
	luck, drift float64
	// retries, if set, gives the commands that a side's waiters add to a grant of a slice.
	retries func(side int, random *rand.Rand) float64
	crash   error
	turns   []int
	running int
}

type process struct {
	*machine
	side  int
	speed float64
}

func (p process) Slice(length time.Duration, _ int) (result.Trial, error) {
	p.turns = append(p.turns, p.side)
	p.drift = 0.98*p.drift + 0.03*p.random.NormFloat64()
	trial := steadyTrial()
	trial.GrantsPerSecond *= p.speed * math.Exp(p.drift)
	if p.retries != nil {
		trial.Cost.CommandsPerGrant += p.retries(p.side, p.random)
	}
	trial, err := p.edited(trial)
	trial.Seconds, trial.Grants = length.Seconds(), int64(trial.GrantsPerSecond*length.Seconds())
	return trial, err
}

func (p process) Count(time.Duration) (result.Trial, error) {
	trial := steadyTrial()
	trial.Params.Duration = ""
	return p.edited(trial)
}

func (p process) edited(trial result.Trial) (result.Trial, error) {
	if p.side == compare.Base {
		return trial, nil
	}
	if p.candidate != nil {
		p.candidate(&trial)
	}
	return trial, p.crash
}

func (p process) Close() { p.running-- }

func (m *machine) compare(t *testing.T, budget time.Duration, assess func(*result.Trial) []result.Check) *compare.Comparison {
	m.random = rand.New(rand.NewPCG(1, 2))
	start := func(_ context.Context, side int) (compare.Worker, error) {
		m.running++
		return process{m, side, math.Exp(m.luck * m.random.NormFloat64())}, nil
	}
	open := func(context.Context) (compare.StartWorker, func() error, error) {
		m.running++
		return start, func() error { m.running--; return nil }, nil
	}
	// The order of turns is not seeded, so the chance of a wrong answer must be nil.
	c, _, err := compare.Paired{
		Contests: []compare.Contest{{Params: steadyTrial().Params, Open: open, Assess: assess}},
		Rules:    compare.Rules{MinChange: 0.05, Alpha: 1e-6}, Budget: budget, Slice: 20 * time.Millisecond,
	}.Run(t.Context())
	require.NoError(t, err)
	require.Zero(t, m.running, "workers or servers were left running")
	return c
}

// retrying varies about threefold from slice to slice.
func retrying(bySide ...float64) func(int, *rand.Rand) float64 {
	return func(side int, random *rand.Rand) float64 { return bySide[side] * math.Exp(random.NormFloat64()) }
}

func TestPairedFiguresAgreeWithTheirChange(t *testing.T) {
	m := machine{luck: 0.5, candidate: scatter(rand.New(rand.NewPCG(3, 4))), retries: retrying(8, 8)}
	requireAgreement(t, m.compare(t, time.Hour, nil))
}

func TestPairedVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		machine
		want compare.Verdict
		says string
	}{
		"equal":            {machine{}, compare.Same, "grants/s: same"},
		"lucky processes":  {machine{luck: 0.06}, compare.Same, ""},
		"slower":           {machine{candidate: speed(0.9)}, compare.Regressed, "grants/s: regressed"},
		"faster":           {machine{candidate: speed(1.15)}, compare.Improved, "grants/s: improved"},
		"a round trip":     {machine{candidate: func(t *result.Trial) { t.Cost.RoundTripsPerGrant++ }, luck: 0.5}, compare.Regressed, "round trips: regressed"},
		"a broken backoff": {machine{retries: retrying(8, 141)}, compare.Regressed, "commands under load: regressed"},
		"noisy retries":    {machine{retries: retrying(8, 8)}, compare.Same, "commands under load"},
		"no waiting":       {machine{}, compare.Same, "add a trial with keys 1"},
		"a violation":      {machine{candidate: violated(result.Unexplained)}, compare.Regressed, "new violation"},
		"a failed slice":   {machine{candidate: func(t *result.Trial) { t.Error = "no server" }}, compare.Inconclusive, "new failed: no server"},
		"a dead worker":    {machine{crash: errors.New("it panicked")}, compare.Inconclusive, "new: it panicked"},
	} {
		t.Run(name, func(t *testing.T) {
			got := c.compare(t, time.Hour, nil)
			require.Equal(t, c.want, got.Verdict(), said(got))
			require.Contains(t, said(got), c.says)
		})
	}
}

func TestAnEndedBudgetIsInconclusive(t *testing.T) {
	got := new(machine).compare(t, time.Nanosecond, nil)
	require.Equal(t, compare.Inconclusive, got.Verdict())
	require.Contains(t, said(got), "raise --budget")
}

func TestAMissedThresholdFailsEqualSides(t *testing.T) {
	got := new(machine).compare(t, time.Hour, func(t *result.Trial) []result.Check {
		return []result.Check{{Claim: "a million a second", Met: t.GrantsPerSecond > 1e6}}
	})
	require.Equal(t, compare.Regressed, got.Verdict())
}

func TestTurnsAreBalancedAndEitherSideMayLead(t *testing.T) {
	var m machine
	m.compare(t, time.Hour, nil)
	blocks := map[[4]int]bool{}
	for i := 0; i < len(m.turns); i += 4 {
		blocks[[4]int(m.turns[i:])] = true
	}
	require.Equal(t, map[[4]int]bool{{0, 1, 1, 0}: true, {1, 0, 0, 1}: true}, blocks)
}
