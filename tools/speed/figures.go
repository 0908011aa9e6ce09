package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/redislock"
	"github.com/lockbench/lockbench/lockimpl/redsync"
	"github.com/lockbench/lockbench/lockimpl/rueidislock"
	"github.com/lockbench/lockbench/workloads"
)

// figure is a measurement with a target of its own.
type figure struct {
	name, target string
	measure      func() (found string, met bool, err error)
}

func (s *suite) printFigures() (err error) {
	fmt.Println("\n| Work | Measured | Target |\n|---|---|---|")
	for _, f := range slices.Concat(s.timings(), s.sizes()) {
		err = errors.Join(err, s.printRow(f.name, func() (string, error) {
			found, met, err := f.measure()
			return fmt.Sprintf("%s | %s: %s", found, f.target, verdict(met)), err
		}))
	}
	return err
}

// trials are the repetitions of one load.
type trials []result.Trial

func (t trials) median(read func(*result.Trial) float64) float64 {
	values := make([]float64, len(t))
	for i := range t {
		values[i] = read(&t[i])
	}
	return stats.Median(values)
}

// interleave repeats a load with each lock in turn.
func (s *suite) interleave(repeat int, load workloads.Load, locks ...lockimpl.Opener) ([]trials, error) {
	all := make([]trials, len(locks))
	for range repeat {
		for i, open := range locks {
			trial, err := s.trial(site{}, open, load)
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], trial)
		}
	}
	return all, nil
}

func (s *suite) timings() []figure {
	own, lua := workloads.Keys{Own: true}, lockimpl.Config{Algorithm: lockimpl.Lua}.Open
	// shortTime wants a time, read in ms, from least to most µs, without a core spinning for it.
	shortTime := func(load workloads.Load, label string, read func(*result.Trial) float64, least, most float64) func() (string, bool, error) {
		return func() (string, bool, error) {
			all, err := s.interleave(s.repeat, load, lua)
			if err != nil {
				return "", false, err
			}
			us := 1000 * all[0].median(read)
			cpu := all[0].median(func(t *result.Trial) float64 { return t.Cost.ClientCPU })
			return fmt.Sprintf("%s %.0f µs, on %.2f cores", label, us, cpu), least <= us && us <= most && cpu < 0.9, nil
		}
	}
	return []figure{
		{"A hold of 100 µs, 1 client", "100 to 150 µs", shortTime(workloads.Load{Clients: 1, Keys: own, Hold: workloads.FixedHold(100 * time.Microsecond)},
			"median", func(t *result.Trial) float64 { return t.Hold.P50 }, 100, 150)},
		{"5,000 arrivals a second", "under 300 µs", shortTime(workloads.Load{Keys: own, Rate: 5000, Duration: time.Second},
			"p99 lag", func(t *result.Trial) float64 { return t.Lag.P99 }, 0, 300)},
		{"Redis frozen for 1 s of 10 s, open loop", "about 900 and 500 ms", func() (string, bool, error) {
			t, err := s.trial(site{fault: containers.Pause}, lua, workloads.Load{Keys: own, Rate: 2000, Duration: 10 * time.Second},
				bench.Fault{Fault: containers.Fault{Kind: containers.Pause, Node: 1}, At: 4 * time.Second, For: time.Second})
			a := t.Acquire
			return fmt.Sprintf("p99 %.0f ms, p95 %.0f ms; service time p99 %.1f ms", a.P99, a.P95, t.Service.P99),
				a.P99 > 850 && a.P99 < 950 && a.P95 > 450 && a.P95 < 550, err
		}},
		{"`waiting: queue`, 64 clients, 8 instances, 1 key, 1 ms", "fairness 0.99, a fifth of the wait, 85% of the rate", s.queue},
	}
}

// queue compares the queueing lock with the best rate, and the best wait, of any library.
func (s *suite) queue() (string, bool, error) {
	load := workloads.Load{
		Instances: 8, Keys: workloads.Keys{Count: 1}, Hold: workloads.FixedHold(time.Millisecond),
		Duration: 2 * time.Second, Timeout: time.Minute,
	}
	all, err := s.interleave(min(s.repeat, 5), load, lockimpl.Config{Algorithm: lockimpl.Lua, Queue: true}.Open,
		redsync.Options{}.Open, redislock.Options{}.Open, rueidislock.Options{KeyMajority: 1}.Open)
	if err != nil {
		return "", false, err
	}
	var rates, waits []float64
	for _, t := range all {
		rates = append(rates, t.median(func(t *result.Trial) float64 { return t.GrantsPerSecond }))
		waits = append(waits, t.median(func(t *result.Trial) float64 { return t.Acquire.P99 }))
	}
	fairness := all[0].median(func(t *result.Trial) float64 { return t.Fairness })
	bestRate, bestWait := slices.Max(rates[1:]), slices.Min(waits[1:])
	return fmt.Sprintf("fairness %.3f; p99 wait %.0f ms (best library %.0f ms); %.0f grants/s (best library %.0f)", fairness, waits[0], bestWait, rates[0], bestRate),
		fairness >= 0.99 && waits[0] <= bestWait/5 && rates[0] >= 0.85*bestRate, nil
}
