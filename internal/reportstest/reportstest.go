// Package reportstest makes up results for the tests of the reports. The same
// call always gives the same results.
package reportstest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
)

// Hostile is text that some format would like to run, or to be steered by.
const Hostile = "=1+1 </text><script>alert(1)</script> \"]]>|*库存锁*\x1b[31m\x00\n\u202e&amp;"

// All has one run of each kind, by name.
func All(tb testing.TB) map[string]*result.Results {
	idle := load(tb, "lua", "off", 1, 0)
	idle.Acquire, idle.Hold, idle.Intervals = result.Latency{}, result.Latency{}, []result.Interval{{EndMS: 1000}}
	idle.Judge()
	return map[string]*result.Results{
		"empty":   {Format: result.Format},
		"single":  run(load(tb, "lua", "always", 1, 1000)),
		"idle":    run(idle),
		"failed":  run(failed()),
		"mixed":   Mixed(tb),
		"hostile": Named(tb, Hostile),
		"sale":    Sale(tb, Hostile),
		"card":    Verified(Hostile),
		"replay":  Replayed(Hostile, result.PropertyOverlap),
	}
}

// Mixed has every kind of trial: repeated loads, a violation, a fault in an open
// loop, a capacity search, a scenario, probes, a failure and a skip.
func Mixed(tb testing.TB) *result.Results {
	var trials []result.Trial
	for repetition := 1; repetition <= 3; repetition++ {
		noise := 500 * float64(repetition)
		trials = append(trials, load(tb, "lua", "off", repetition, 100_000+noise), load(tb, "lua", "always", repetition, 25_000+noise))
	}
	slow := breach(load(tb, "del", "off", 1, 200), result.LeaseOverrun)
	slow.Params.Name, slow.Params.Keys = "slow work", "4"

	jumped := breach(open(tb, 2000), result.ClockJump)
	jumped.Params.Fault, jumped.Params.Keys, jumped.Expected = "clock-jump at=400ms", "4", result.Held
	jumped.Attempts = result.Attempts{Busy: 9, Timeout: 12_345, NoQuorum: 23_456, ServerError: 34_567, Unknown: 45_678, GaveUp: 7, NeverStarted: 8, ReleaseFailed: 1}
	trials = append(trials, slow, jumped, failed())

	for _, rate := range []float64{500, 1500, 4500} {
		step := open(tb, rate)
		step.Params.SLO, step.Checks = "p99<=5ms", []result.Check{{Claim: "p99<=5ms", Met: rate < 2000}}
		trials = append(trials, step)
	}
	cure := script("overrun", "renew", "off")
	cure.Checks = []result.Check{{Claim: "the lease is renewed", Met: true, Observed: "3 renewals"}}
	kept := script(result.ProbeScenario, "power-loss", "always")
	kept.Exposure.Contended = 1
	r := run(append(trials, breach(script("overrun", "lua", "off"), result.LeaseOverrun), cure,
		breach(script(result.ProbeScenario, "clock-jump", "off"), result.ClockJump), kept)...)
	r.Skipped = []result.Skip{{Params: result.Params{Lock: "redlock", Topology: "single"}, Reason: "redlock needs several masters"}}
	return r
}

// Named is Mixed with the given text wherever a user or a server can put any.
func Named(tb testing.TB, text string) *result.Results {
	r := Mixed(tb)
	r.Command, r.Environment.CPU, r.Skipped[0].Reason = text, text, text
	for i := range r.Trials {
		t := &r.Trials[i]
		t.Params.Name, t.Params.Lock, t.Command, t.Warnings = text, text, text, []string{text}
		if t.Error != "" {
			t.Error = text
		}
		for i := range t.Evidence {
			t.Evidence[i].Key = text
		}
		for i := range t.Faults {
			t.Faults[i].Kind, t.Faults[i].Evidence = text, text
		}
	}
	return r
}

// Large has so many trials, each with settings of its own. One in ten is violated.
func Large(tb testing.TB, trials int) *result.Results {
	r, pattern := run(), load(tb, "lua", "off", 1, 1000)
	for i := range trials {
		t := pattern
		t.Params.Name, t.Params.Clients = fmt.Sprint("plan ", i%8), i+1
		if i%10 == 0 {
			t = breach(t, result.ClockJump)
		}
		r.Trials = append(r.Trials, t)
	}
	return r
}

func run(trials ...result.Trial) *result.Results {
	return &result.Results{
		Format: result.Format, Started: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Command: "lockbench run plan.yaml",
		Environment: result.Environment{Runtime: "process", Lockbench: "v1", OS: "linux", Arch: "amd64", CPU: "Test CPU", Cores: 2},
		Planned:     len(trials), Trials: trials,
	}
}

func script(scenario, variant, fsync string) result.Trial {
	return result.Trial{
		Params:     result.Params{Scenario: scenario, Variant: variant, Lock: "lua", Topology: "single", Fsync: fsync, TTL: "1s", Seed: 1},
		Repetition: 1, Command: "lockbench run --fsync " + fsync, Verdict: result.Held, Expected: result.Held,
		Exposure: result.Exposure{Grants: 4}, Deployment: result.Deployment{Server: "redis 7.0.15", Masters: 1},
	}
}

func load(tb testing.TB, lock, fsync string, repetition int, rate float64) result.Trial {
	t := script("", "", fsync)
	t.Params.Lock, t.Params.Clients, t.Params.Keys, t.Repetition = lock, 64, "own", repetition
	t.Seconds, t.Grants, t.GrantsPerSecond, t.Exposure.Grants, t.Fairness = 1, int64(rate), rate, int64(rate), 1
	step := time.Duration(1e8 / max(rate, 1))
	t.Acquire, t.Hold = latency(tb, 1000, step), latency(tb, 1000, 1)
	slice := latency(tb, 100, 10*step)
	for i := range 10 {
		t.Intervals = append(t.Intervals, result.Interval{
			StartMS: 100 * float64(i), EndMS: 100 * float64(i+1), Grants: t.Grants / 10, GrantsPerSecond: rate, Acquire: slice,
		})
	}
	return t
}

func open(tb testing.TB, rate float64) result.Trial {
	t := load(tb, "lua", "everysec", 1, rate)
	t.Params.Rate, t.Acquire = rate, latency(tb, 1000, time.Duration(2*rate))
	t.Service, t.Lag = latency(tb, 1000, 500), latency(tb, 1000, 20)
	return t
}

// latency has n samples, a step apart.
func latency(tb testing.TB, n int, step time.Duration) result.Latency {
	h := result.NewHistogram(2)
	for i := range n {
		h.Record(time.Duration(i+1) * step)
	}
	l, err := h.Latency()
	require.NoError(tb, err)
	return l
}

func failed() result.Trial {
	t := script("", "", "no")
	t.Error = "the server did not start"
	t.Exposure.Grants = 0
	t.Judge()
	return t
}

func breach(t result.Trial, cause result.Cause) result.Trial {
	v := result.Violation{
		Key: "k1", AtMS: 500, Cause: cause,
		Earlier: result.Hold{Client: 1, AskedMS: 99, GrantedMS: 100, LeaseEndMS: 450, EndedMS: 520, ReleasedMS: 521},
		Later:   result.Hold{Client: 2, AskedMS: 499, GrantedMS: 500, LeaseEndMS: 1499, EndedMS: 530, ReleasedMS: 531},
	}
	if cause == result.ClockJump {
		v.Fault, v.Earlier.LeaseEndMS = 1, 1099
		t.Faults = []result.Fault{{Kind: "clock-jump", Node: 1, AtMS: 400, HealedMS: 402, TookEffect: true, Emulated: true, Evidence: "1 expiry moved"}}
	}
	t.Verdict, t.Expected, t.Violations, t.Oversold, t.Exposure.Contended = result.Violated, result.Violated, 1, 1, 2
	t.Causes, t.Evidence = map[result.Cause]int64{cause: 1}, []result.Violation{v}
	return t
}
