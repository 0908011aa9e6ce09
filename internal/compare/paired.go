package compare

import (
	"context"
	"math/rand/v2"
	"slices"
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
const pairedMetrics = 6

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
	return c, rounds, nil
}

// standing is a contest in progress.
type standing struct {
	Paired
	Contest
	title  string
	rounds [2][]*result.Trial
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
		for side, trial := range round {
			if trial != nil {
				s.rounds[side] = append(s.rounds[side], trial)
			}
		}
		if err != nil || slices.ContainsFunc(round[:], func(t *result.Trial) bool { return t == nil || t.Error != "" }) {
			return err
		}
		s.whole++
		t := s.figures()
		if s.Progress != nil {
			s.Progress(t)
		}
		roundTime := time.Since(began) / time.Duration(s.whole)
		if round[New].Verdict == result.Violated || s.settled(t) || time.Until(end) < roundTime {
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
	if verdict == Regressed || verdict == Inconclusive {
		return verdict == Regressed
	}
	return !slices.ContainsFunc(speeds, func(m criterion) bool {
		loss, tolerance := stats.Median(s.differences(m)), m.tolerance(s.Rules)
		return loss > tolerance || verdict == Same && loss < -tolerance && s.Rules.decides(m, s.Params)
	})
}

func (s *standing) differences(m criterion) []float64 {
	differences := m.losses(s.rounds[New][:s.whole])
	floats.Sub(differences, m.losses(s.rounds[Base][:s.whole]))
	return differences
}

func (s *standing) figures() Trial {
	t := Trial{Title: s.title, BaseSamples: s.whole, NewSamples: s.whole}
	if s.whole == 0 {
		return t
	}
	alpha := s.Rules.Alpha / float64(pairedMetrics*len(s.Contests))
	for _, m := range slices.Concat(speeds, s.counts()) {
		loss := sequence(s.differences(m), m.tolerance(s.Rules), alpha)
		change := m.judge(s.rounds[Base][:s.whole], s.rounds[New][:s.whole], loss, s.Rules)
		// A count that varies with the machine's timing must not hold the regression check up.
		change.Decides = s.Rules.decides(m, s.Params) || m.isCount() && loss.estimate > m.step || loss.looksWorseThan(m.tolerance(s.Rules))
		t.Changes = append(t.Changes, change)
	}
	return t
}

// counts falls back on the servers' own count for a lock whose connections
// lockbench does not see, unless others may be using the servers too.
func (s *standing) counts() []criterion {
	switch {
	case commands.Read(s.rounds[Base][0]) > 0 && commands.Read(s.rounds[New][0]) > 0:
		return []criterion{commands, roundTrips, allocations}
	case s.Params.Redis == "":
		return []criterion{serverCommands, allocations}
	}
	return []criterion{allocations}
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
	for _, change := range settingDifferences(s.rounds[Base][0].Params, s.rounds[New][0].Params) {
		t.note("%s", change)
	}
	if t.Verdict() == Inconclusive && len(t.Doubts) == 0 {
		t.doubt("the budget ended after %s, with a loss that matters neither shown nor ruled out; raise --budget or --min-change",
			wording.Count(s.whole, "round"))
	}
	return t
}
