package compare

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

// Contest is one combination of settings, to be run by both sides.
type Contest struct {
	Params result.Params
	// Open starts the servers, and stop removes them.
	Open func(ctx context.Context) (start StartWorker, stop func() error, err error)
	// Assess, if set, makes claims about all of the new side's slices together.
	Assess func(*result.Trial) []result.Check
}

// Paired runs a base and a new side in turns, against the same servers.
type Paired struct {
	Contests []Contest
	Skipped  []result.Skip
	Rules    Rules
	// Budget is for all the contests. Each gets an equal share of what is left.
	Budget time.Duration
	// Slice is the length of a turn. 0 fits it to the load.
	Slice time.Duration
	// Progress, if set, gets a contest's standing after each round.
	Progress func(Trial)
}

// pairedMetrics is the most that one contest compares.
const pairedMetrics = 7

// Run plays each contest until its answer is clear or its time is up. It also
// returns each side's rounds. What goes wrong in a contest is a doubt; only the
// end of ctx is an error, and it comes with the contests that had finished.
func (p Paired) Run(ctx context.Context) (*Comparison, [2][]result.Trial, error) {
	c := &Comparison{Paired: true, Rules: p.Rules}
	c.noteSkips(p.Skipped)
	var params []result.Params
	for _, contest := range p.Contests {
		params = append(params, contest.Params)
	}
	titled := label.Titles(params)
	var rounds [2][]result.Trial
	end := time.Now().Add(p.Budget)
	for i, contest := range p.Contests {
		s := standing{Paired: p, Contest: contest, title: titled[contest.Params]}
		err := s.play(ctx, time.Until(end)/time.Duration(len(p.Contests)-i))
		if ctx.Err() != nil {
			c.doubt("interrupted after %d of %s", i, wording.Count(len(p.Contests), "combination"))
			return c, rounds, ctx.Err()
		}
		c.Trials = append(c.Trials, s.conclude(err))
		for side := range rounds {
			for _, round := range s.rounds[side] {
				rounds[side] = append(rounds[side], *round)
			}
		}
	}
	if len(rounds[New]) > 0 && !slices.ContainsFunc(rounds[New], contended) {
		c.note("clients seldom had to wait, so a change in how the lock waits would not show; add a trial with keys 1 and hold 1ms")
	}
	return c, rounds, nil
}

func contended(t result.Trial) bool { return retries(&t) > mostRetries }

// standing is a contest in progress.
type standing struct {
	Paired
	Contest
	title string
	// rounds have the Cost of a lone client, and loads that of the slices.
	rounds, loads [2][]*result.Trial
	// whole is how many rounds both sides finished. Only the last can be broken.
	whole int
}

func (s *standing) play(ctx context.Context, budget time.Duration) (err error) {
	end := time.Now().Add(budget)
	start, stop, err := s.Open(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if failure := stop(); err == nil {
			err = failure
		}
	}()
	if s.Slice == 0 {
		s.Slice, err = sliceFor(ctx, start, budget)
		if err != nil {
			return err
		}
	}
	// Not the plan's seed: an order that is always the same is not random.
	coin := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	began := time.Now()
	for ctx.Err() == nil {
		round, err := playRound(ctx, start, s.whole+1, s.Slice, coin)
		for side, sample := range round {
			if sample != nil {
				s.rounds[side], s.loads[side] = append(s.rounds[side], sample.lone), append(s.loads[side], sample.load)
			}
		}
		if err != nil || slices.ContainsFunc(round[:], func(s *sample) bool { return s == nil || s.load.Error != "" }) {
			return err
		}
		s.whole++
		t := s.figures()
		if s.Progress != nil {
			s.Progress(t)
		}
		roundTime := time.Since(began) / time.Duration(s.whole)
		if round[New].load.Verdict == result.Violated || s.settled(t) || time.Until(end) < roundTime {
			break
		}
	}
	return nil
}

// settled reports whether the contest can stop. A pass is not settled while a speed
// looks changed: a latency that is worse may yet fail the regression check, and a
// gain should not be called the same.
func (s *standing) settled(t Trial) bool {
	verdict := t.Verdict()
	switch verdict {
	case Inconclusive:
		return false
	case Regressed:
		// A broken backoff shows in the speeds too, but only this count names the cause.
		return !slices.ContainsFunc(t.Changes, func(c Change) bool {
			return c.Metric == loadCommands.Heading && c.Decides && c.Verdict == Inconclusive
		})
	}
	return !slices.ContainsFunc(speeds, func(m criterion) bool {
		loss, tolerance := stats.Median(s.differences(m)), m.tolerance(s.Rules)
		return loss > tolerance || verdict == Same && loss < -tolerance && s.Rules.decides(m, s.Params)
	})
}

func (s *standing) differences(m criterion) []float64 {
	differences := s.losses(m, New)
	floats.Sub(differences, s.losses(m, Base))
	return differences
}

func (s *standing) losses(m criterion, side int) []float64 {
	if m.isCount() {
		return m.losses(s.rounds[side][:s.whole])
	}
	return m.losses(s.loads[side][:s.whole])
}

func (s *standing) figures() Trial {
	t := Trial{Title: s.title, BaseSamples: s.whole, NewSamples: s.whole}
	if s.whole == 0 {
		return t
	}
	alpha := s.Rules.Alpha / float64(pairedMetrics*len(s.Contests))
	metrics := slices.Concat(speeds, s.counts())
	if m, ok := loadCount(s.Params, s.loads[Base][:s.whole], s.loads[New][:s.whole]); ok {
		metrics = append(metrics, m)
	}
	for _, m := range metrics {
		loss := sequence(s.differences(m), m.grain(s.Rules), alpha)
		change := m.judge(stats.Median(s.losses(m, Base)), loss, s.Rules)
		// A count may vary with the machine's timing, so it must settle only if it looks raised.
		raised := m.leeway == 0 && loss.estimate > m.tolerance(s.Rules)
		change.Decides = s.Rules.decides(m, s.Params) || raised || loss.looksWorseThan(m.tolerance(s.Rules))
		t.Changes = append(t.Changes, change)
	}
	return t
}

// counts falls back on the servers' own count for a lock whose connections
// lockbench does not see, unless others may be using the servers too.
func (s *standing) counts() (counts []criterion) {
	base, next := s.rounds[Base][0], s.rounds[New][0]
	switch {
	case commands.Read(base) > 0 && commands.Read(next) > 0:
		counts = []criterion{commands, roundTrips}
	case s.Params.Redis == "":
		counts = []criterion{serverCommands}
	}
	// An adapter allocates in a process of its own, where nothing counts it.
	if !strings.HasPrefix(base.Params.Lock, "exec:") && !strings.HasPrefix(next.Params.Lock, "exec:") {
		counts = append(counts, allocations)
	}
	return counts
}

// conclude adds to the figures all that is judged on the rounds together.
func (s *standing) conclude(err error) Trial {
	t := s.figures()
	if err != nil {
		t.doubt("%v", err)
	}
	if len(s.rounds[Base]) > 0 {
		base := pool(s.rounds[Base])
		if base.Verdict == result.Violated {
			t.note("the base was violated: %s", summary.SafetyOf(base).Observed())
		}
		t.doubtUndecided(sideNames[Base], []*result.Trial{base})
	}
	if len(s.rounds[New]) > 0 {
		next := pool(s.rounds[New])
		if s.Assess != nil && next.Error == "" {
			next.Checks = s.Assess(next)
		}
		t.judgeSafety(nil, []*result.Trial{next})
	}
	if s.whole == 0 {
		return t
	}
	t.noteVersions(s.rounds[Base][0], s.rounds[New][0])
	for _, change := range settingDifferences(s.rounds[Base][0].Params, s.rounds[New][0].Params) {
		t.note("%s", change)
	}
	if t.Verdict() == Inconclusive && len(t.Doubts) == 0 {
		t.doubt("the budget ended after %s, with a loss that matters neither shown nor ruled out; raise --budget or --min-change",
			wording.Count(s.whole, "round"))
	}
	return t
}
