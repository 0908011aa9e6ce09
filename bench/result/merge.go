package result

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/wording"
)

// Merge joins all the shards of one run into the results of the whole, and
// refuses any other set. A trial that some shard failed, missed or never reached
// gets an Error, so it is never held and its speed does not count. assess judges
// one of Shard.Require.
func Merge(parts []Part, assess func(threshold string, whole *Trial) (Check, error)) (*Results, error) {
	parts, err := arrange(parts)
	if err != nil {
		return nil, err
	}
	whole := *parts[0].Results
	whole.Started, whole.Unfinished = parts[0].shard().Start, nil
	whole.Trials, whole.Generators = nil, lists.Map(parts, func(p Part) Environment { return p.Environment })
	for i := range slices.MaxFunc(parts, byTrials).Trials {
		var shards []*Trial
		for _, p := range parts {
			if i < len(p.Trials) {
				shards = append(shards, &p.Trials[i])
			}
		}
		t, err := mergeTrial(shards, assess)
		if err != nil {
			return nil, fmt.Errorf("trial %d: %w", i+1, err)
		}
		whole.Trials = append(whole.Trials, t)
	}
	return &whole, nil
}

func mergeTrial(shards []*Trial, assess func(string, *Trial) (Check, error)) (Trial, error) {
	first := shards[0]
	// A shard that failed may have learnt nothing about the servers.
	ran := lists.Filter(shards, func(t *Trial) bool { return t.Error == "" })
	informed := slices.Concat(ran, shards)[0]
	t := Sum(shards...)
	t.Params, t.Repetition, t.Command, t.Expected = first.Shard.Whole, first.Repetition, first.Command, first.Expected
	t.Deployment, t.Library = informed.Deployment, informed.Library
	t.Warnings = mergeWarnings(shards)
	t.Params.Fsync, t.Params.Topology = informed.Params.Fsync, informed.Params.Topology
	for _, shard := range shards {
		t.addEvidence(shard)
	}
	t.addAvailability(shards)
	slices.SortStableFunc(t.Evidence, func(a, b Violation) int { return cmp.Compare(a.AtMS, b.AtMS) })
	if err := t.addSpeed(shards); err != nil {
		return t, err
	}
	if err := t.addSale(shards); err != nil {
		return t, err
	}
	t.Cost = mergeCost(shards, t.Exposure.Grants)

	failures := shardFailures(shards)
	warning, failure := compareClocks(ran)
	t.Error = wording.Join("; ", append(failures, failure)...)
	if warning != "" {
		t.Warnings = append(t.Warnings, warning)
	}
	if t.Params.Skew > 0 && len(shards) > 1 {
		t.Warnings = append(t.Warnings, "skew applied within each shard, so there was a hottest key in each, and none as hot as one generator would make")
	}
	for _, threshold := range first.Shard.Require {
		check, err := assess(threshold, &t)
		if err != nil {
			return t, err
		}
		if t.Error == "" {
			t.Checks = append(t.Checks, check)
		}
	}
	t.Judge()
	return t, nil
}

// shardFailures says why the shards of a trial do not make up the whole.
func shardFailures(shards []*Trial) (failures []string) {
	for _, t := range shards {
		if why := cmp.Or(t.Error, wording.When(t.Grants == 0, "no lock was granted")); why != "" {
			failures = append(failures, fmt.Sprintf("shard %d: %s", t.Shard.Index, why))
		}
	}
	if count := shards[0].Shard.Count; len(shards) < count {
		failures = append(failures, fmt.Sprintf("only %d of %d shards got as far as this trial", len(shards), count))
	}
	return failures
}

// mergeWarnings says once what every shard said, and else names the shard.
func mergeWarnings(shards []*Trial) []string {
	warnings := []string{}
	for _, t := range shards {
		for _, warning := range t.Warnings {
			if slices.ContainsFunc(shards, func(other *Trial) bool { return !slices.Contains(other.Warnings, warning) }) {
				warning = fmt.Sprintf("shard %d: %s", t.Shard.Index, warning)
			}
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

// addEvidence adds a shard's faults, and the violations that it sampled.
func (t *Trial) addEvidence(shard *Trial) {
	places := lists.Map(shard.Faults, t.addFault)
	for _, v := range shard.Evidence {
		v.Key = fmt.Sprintf("%s of shard %d", v.Key, shard.Shard.Index)
		if v.Fault > 0 && v.Fault <= len(places) {
			v.Fault = places[v.Fault-1]
		}
		t.Evidence = append(t.Evidence, v)
	}
}

// sameSightingMS is how far apart two shards can notice one event.
const sameSightingMS = 1000

// addFault returns the fault's place in t.Faults, from 1. An event that several
// shards noticed is listed once.
func (t *Trial) addFault(f Fault) int {
	i := slices.IndexFunc(t.Faults, func(known Fault) bool {
		return f.Noticed && known.Noticed && known.Kind == f.Kind && known.Node == f.Node && math.Abs(known.AtMS-f.AtMS) < sameSightingMS
	})
	if i < 0 {
		t.Faults = append(t.Faults, f)
		return len(t.Faults)
	}
	known := &t.Faults[i]
	known.HoldsHit += f.HoldsHit
	known.Lost = cmp.Or(known.Lost, f.Lost)
	known.RecoveryMS = max(known.RecoveryMS, f.RecoveryMS)
	return i + 1
}

// addAvailability joins the shards' outages: the lock was unavailable while it was
// so for any of them.
func (t *Trial) addAvailability(shards []*Trial) {
	t.AvailabilityMeasured = !slices.ContainsFunc(shards, func(shard *Trial) bool { return !shard.AvailabilityMeasured })
	outages := slices.Concat(lists.Map(shards, func(shard *Trial) []Outage { return shard.Outages })...)
	slices.SortFunc(outages, func(a, b Outage) int { return cmp.Compare(a.FromMS, b.FromMS) })
	for _, o := range outages {
		if last := len(t.Outages) - 1; last >= 0 && o.FromMS <= t.Outages[last].ToMS {
			t.Outages[last].ToMS = max(t.Outages[last].ToMS, o.ToMS)
		} else {
			t.Outages = append(t.Outages, o)
		}
	}
	for _, o := range t.Outages {
		t.UnavailableMS += o.ToMS - o.FromMS
		t.RecoveryMS = max(t.RecoveryMS, o.ToMS-o.FromMS)
	}
	// A shard may have listed only its longest outages.
	for _, shard := range shards {
		t.UnavailableMS, t.RecoveryMS = max(t.UnavailableMS, shard.UnavailableMS), max(t.RecoveryMS, shard.RecoveryMS)
	}
}

func (t *Trial) addSpeed(shards []*Trial) error {
	var errs []error
	add := func(sum *Latency, more Latency) {
		var err error
		*sum, err = SumLatencies(*sum, more)
		errs = append(errs, err)
	}
	var clientGrants []int64
	for _, shard := range shards {
		t.Seconds = max(t.Seconds, shard.Seconds)
		clientGrants = append(clientGrants, shard.Shard.ClientGrants...)
		add(&t.Acquire, shard.Acquire)
		add(&t.Hold, shard.Hold)
		add(&t.Release, shard.Release)
		add(&t.Service, shard.Service)
		add(&t.Lag, shard.Lag)
		for i, more := range shard.Intervals {
			if i == len(t.Intervals) {
				t.Intervals = append(t.Intervals, Interval{StartMS: more.StartMS})
			}
			sum := &t.Intervals[i]
			sum.EndMS = max(sum.EndMS, more.EndMS)
			sum.Grants += more.Grants
			sum.Violations += more.Violations
			sum.Arrivals += more.Arrivals
			sum.Backlog += more.Backlog
			sum.GrantsPerSecond = stats.Ratio(float64(sum.Grants), (sum.EndMS-sum.StartMS)/1000)
			add(&sum.Acquire, more.Acquire)
			add(&sum.Hold, more.Hold)
			add(&sum.Release, more.Release)
		}
		if err := cmp.Or(errs...); err != nil {
			return fmt.Errorf("shard %d: %w", shard.Shard.Index, err)
		}
	}
	t.GrantsPerSecond, t.Fairness = stats.Ratio(float64(t.Grants), t.Seconds), stats.Fairness(clientGrants)
	return nil
}

// mergeCost adds up what the generators spent. Each shard saw all that the servers
// spent while it ran, so the one that saw most stands for the whole.
func mergeCost(shards []*Trial, grants int64) (c Cost) {
	for _, t := range shards {
		weight := stats.Ratio(float64(t.Exposure.Grants), float64(grants))
		c.CommandsPerGrant += weight * t.Cost.CommandsPerGrant
		c.RoundTripsPerGrant += weight * t.Cost.RoundTripsPerGrant
		c.AllocsPerGrant += weight * t.Cost.AllocsPerGrant
		c.ClientCPU += t.Cost.ClientCPU
		c.ServerCPU = max(c.ServerCPU, t.Cost.ServerCPU)
		c.ServerCommandsPerGrant = max(c.ServerCommandsPerGrant, stats.Ratio(t.Shard.ServerCommands, float64(grants)))
	}
	return c
}
