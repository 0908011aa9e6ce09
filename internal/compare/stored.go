package compare

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/summary"
)

// Stored compares two runs. Trials are matched by their settings, and each
// repetition is one sample.
func Stored(base, next *result.Results, rules Rules) *Comparison {
	c := &Comparison{Rules: rules, Revisions: [2]string{base.Environment.Revision(), next.Environment.Revision()}}
	comparable := c.sameMachine(base.Environment, next.Environment)
	if len(base.Generators) != len(next.Generators) {
		c.doubt("a different number of shards, so speeds are not judged: %d and %d", len(base.Generators), len(next.Generators))
		comparable = false
	}
	// The first generator is the Environment.
	for i := 1; comparable && i < len(base.Generators); i++ {
		comparable = c.sameMachine(base.Generators[i], next.Generators[i])
	}
	for _, run := range []struct {
		side string
		*result.Results
	}{{"base", base}, {"new", next}} {
		if len(run.Trials) == 0 {
			c.doubt("%s has no trials", run.side)
		} else if cut := summary.CutShort(run.Results); cut != "" {
			c.doubt("%s: %s", run.side, cut)
		}
		for _, search := range summary.FailedSearches(run.Results, result.Undecided) {
			c.doubt("%s: %s", run.side, search.Sentence())
		}
	}
	matches := match(base, next)
	var params []result.Params
	timed, anyInCommon := 0, false
	for _, m := range matches {
		params = append(params, m.params)
		if len(m.base) > 0 && len(m.next) > 0 {
			timed += len(m.noisy())
			anyInCommon = true
		}
	}
	if !anyInCommon {
		c.doubt("the runs have no trial in common")
	}
	titled := label.Titles(params)
	for _, m := range matches {
		t := Trial{Title: titled[m.params], BaseSamples: len(m.samples(m.base)), NewSamples: len(m.samples(m.next))}
		switch {
		case len(m.next) == 0:
			t.doubt("missing from new%s", m.nearest(matches))
		case len(m.base) == 0:
			t.note("not in the base, so only its verdict is judged")
			t.judgeSafety(nil, m.next)
		default:
			t.judgeSafety(m.base, m.next)
			t.noteVersions(m.base[0], m.next[0])
			t.judgeFigures(m, rules, rules.Alpha/float64(max(1, timed)), comparable)
		}
		c.Trials = append(c.Trials, t)
	}
	return c
}

// matched is the trials of both runs that have the same settings.
type matched struct {
	params     result.Params
	base, next []*result.Trial
}

func match(base, next *result.Results) (matches []*matched) {
	found := map[result.Params]*matched{}
	find := func(p result.Params) *matched {
		p.Seed = 0 // another seed is another sample
		if p.SLO != "" {
			p.Rate = 0 // each search tries rates of its own
		}
		if found[p] == nil {
			found[p] = &matched{params: p}
			matches = append(matches, found[p])
		}
		return found[p]
	}
	for i, t := range base.Trials {
		m := find(t.Params)
		m.base = append(m.base, &base.Trials[i])
	}
	for i, t := range next.Trials {
		m := find(t.Params)
		m.next = append(m.next, &next.Trials[i])
	}
	return matches
}

// nearest tells how the most similar of the new run's unmatched trials differs.
func (m *matched) nearest(matches []*matched) string {
	var fewest []string
	for _, other := range matches {
		if len(other.base) > 0 {
			continue
		}
		if changes := settingDifferences(m.params, other.params); fewest == nil || len(changes) < len(fewest) {
			fewest = changes
		}
	}
	if fewest == nil {
		return ""
	}
	return "; in the nearest trial " + strings.Join(fewest, ", ")
}

// noisy lists the metrics that take repetitions to judge.
func (m *matched) noisy() []criterion {
	switch {
	case m.params.Scripted():
		return nil
	case m.params.SLO != "":
		return []criterion{capacity}
	}
	base, next := m.samples(m.base), m.samples(m.next)
	if len(base) == 0 || len(next) == 0 {
		return speeds
	}
	// Where commands are gated exactly, a second row would add nothing.
	count, ok := loadCount(m.params, base, next)
	exact := count.Name == commands.Name && allSteady(commands, slices.Concat(base, next))
	if ok && !exact {
		return append(slices.Clone(speeds), count)
	}
	return speeds
}

// samples are the trials whose figures count. A capacity search gives one: its
// highest step that met the objective, or a rate of 0 if none did.
func (m *matched) samples(trials []*result.Trial) (samples []*result.Trial) {
	searches := map[[2]int64]*result.Trial{}
	for _, t := range trials {
		switch search := [2]int64{t.Params.Seed, int64(t.Repetition)}; {
		case m.params.Scripted():
			samples = append(samples, t)
		case !t.Timed() || t.Grants == 0:
		case m.params.SLO == "":
			samples = append(samples, t)
		default:
			if searches[search] == nil {
				searches[search] = new(result.Trial)
				samples = append(samples, searches[search])
			}
			if (result.Step{t}).Met() && t.Params.Rate > searches[search].Params.Rate {
				*searches[search] = *t
			}
		}
	}
	return samples
}

// judgeFigures compares speeds and counts. alpha is the chance that one speed's
// interval misses the truth.
func (t *Trial) judgeFigures(m *matched, rules Rules, alpha float64, comparable bool) {
	if m.params.Scripted() {
		return
	}
	base, next := m.samples(m.base), m.samples(m.next)
	if len(base) == 0 || len(next) == 0 {
		t.doubt("one side has no repetition whose speed can be judged")
		return
	}
	if !t.sameServers(m.base[0].Deployment, m.next[0].Deployment) {
		comparable = false
	}
	needed := 0
	for _, speed := range m.noisy() {
		before, after := speed.losses(base), speed.losses(next)
		loss := welch(before, after, alpha)
		if !comparable {
			loss = unbounded(loss.estimate)
		}
		change := speed.judge(stat.Mean(before, nil), loss, rules)
		// A count under load must settle only if it looks raised, as in paired mode.
		raised := speed.factor > 0 && loss.estimate > speed.tolerance(rules)
		change.Decides = rules.decides(speed, m.params) || raised || loss.looksWorseThan(speed.tolerance(rules))
		t.Changes = append(t.Changes, change)
		if change.Decides && change.Verdict == Inconclusive && !math.IsInf(loss.high, 0) {
			tolerance := speed.tolerance(rules)
			needed = max(needed, repetitionsFor(before, after, alpha, max(math.Abs(loss.estimate-tolerance), tolerance/2)))
		}
	}
	switch {
	case min(len(base), len(next)) < stats.EnoughRepetitions:
		t.doubt("too few repetitions: each side needs at least %d, and more on a noisy machine; use --repeat %d", stats.EnoughRepetitions, 2*stats.EnoughRepetitions)
	case needed == mostRepetitions:
		t.doubt("too noisy: each side would need %d repetitions or more; use --paired, or a larger --min-change", needed)
	case needed > 0:
		t.doubt("too few repetitions for this noise: each side needs about %d; use --repeat %[1]d, or --paired", needed)
	}
	if m.params.SLO == "" {
		t.Changes = slices.Concat(t.Changes, storedCounts(base, next, rules))
	}
}
