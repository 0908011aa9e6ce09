package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/redislock"
	"github.com/lockbench/lockbench/lockimpl/redsync"
	"github.com/lockbench/lockbench/lockimpl/rueidislock"
	"github.com/lockbench/lockbench/workloads"
)

// side is one way to do some work. measure returns cycles a second.
type side struct {
	name    string
	measure func() (float64, error)
}

// comparison measures lockbench beside the fastest of some rivals.
type comparison struct {
	work   string
	target float64 // the least ratio of our rate to the rival's
	ours   side
	rivals []side
}

// harness is a side that runs a lock as lockbench does, with all its checking.
func (s *suite) harness(name string, at site, open lockimpl.Opener, clients int, keys workloads.Keys) side {
	return side{name, func() (float64, error) {
		trial, err := s.trial(at, open, workloads.Load{Clients: clients, Keys: keys})
		return trial.GrantsPerSecond, err
	}}
}

func (s *suite) comparisons() []comparison {
	var (
		single, independent = site{}, site{topology: lockimpl.Independent}

		own     = workloads.Keys{Own: true}
		lua     = lockimpl.Config{Algorithm: lockimpl.Lua}.Open
		pool    = lockimpl.Config{Algorithm: lockimpl.Lua, Transport: lockimpl.Pool}.Open
		redlock = lockimpl.Config{Algorithm: lockimpl.RedLock}.Open
		none    = lockimpl.Config{Algorithm: lockimpl.None}.Open
	)
	ours := func(at site, open lockimpl.Opener, clients int) side { return s.harness("", at, open, clients, own) }
	all := []comparison{
		{"`lua`, 64 clients, transports", 2, ours(single, lua, 64), []side{s.harness("`pool`", single, pool, 64, own)}},
		{"`lua`, 64 clients, libraries", 2.2, ours(single, lua, 64), s.libraries(64)},
		{"`lua`, 512 clients, libraries", 3, ours(single, lua, 512), s.libraries(512)},
		{"`lua`, 512 clients, the server's limit", 0.85, ours(single, lua, 512), s.redisBenchmarks(512)},
		{"`lua`, 512 clients, the same work on bare sockets", 0.85, ours(single, lua, 512), []side{s.bareSockets(2, 512), s.bareSockets(4, 512)}},
		{"`lua`, 1 client", 0.95, ours(single, lua, 1), []side{s.bare("plain go-redis", single, 1, plainCalls)}},
		{"`redlock`, 3 nodes, 64 clients", 6, ours(independent, redlock, 64), []side{
			s.bare("redsync", independent, 64, bareRedsync(0, false)),
			s.bare("redsync, pool of 64", independent, 64, bareRedsync(64, false)),
			s.bare("redsync, pool of 64, fail-fast", independent, 64, bareRedsync(64, true)),
		}},
		{"`redlock` on `cluster`", 0.85, ours(site{topology: lockimpl.Cluster}, redlock, 64),
			[]side{s.harness("`independent`", independent, redlock, 64, own)}},
	}
	for _, fsync := range []containers.Fsync{containers.FsyncOff, containers.FsyncAlways} {
		for _, clients := range []int{1, 64} {
			all = append(all, comparison{fmt.Sprintf("Docker, `%s`, clients %d", fsync, clients), 0.9,
				ours(site{fsync: fsync, docker: true}, lua, clients), []side{s.harness("processes", site{fsync: fsync}, lua, clients, own)}})
		}
	}
	all = append(all, s.storeComparisons()...)
	adapter := func(name string, open lockimpl.Opener, bare bareLock) comparison {
		return comparison{name + " through its adapter", 0.95, ours(single, open, 64), []side{s.bare("a bare loop", single, 64, bare)}}
	}
	return append(all,
		adapter("redsync", redsync.Options{PoolSize: 64}.Open, bareRedsync(64, false)),
		adapter("redislock", redislock.Options{PoolSize: 64}.Open, bareRedislock(64)),
		adapter("rueidislock", rueidislock.Options{KeyMajority: 1, NoLoopTracking: true, TryNextAfter: time.Second}.Open, bareRueidislock(rueidisTuning{})),
		comparison{"`none`, 1,000 keys", 5, s.harness("", single, none, 64, workloads.Keys{Count: 1000}), []side{porcupineSide(1000, 500_000)}},
		comparison{"`none`, 1 key", 200, s.harness("", single, none, 64, workloads.Keys{Count: 1}), []side{porcupineSide(1, 20_000)}},
	)
}

func (s *suite) printComparisons() (err error) {
	fmt.Println("| Work | Cycles/s | Fastest rival | Cycles/s | Ratio (range) | Target |\n|---|--:|---|--:|--:|---|")
	for _, c := range s.comparisons() {
		err = errors.Join(err, s.printRow(c.work, func() (string, error) { return s.compare(c) }))
	}
	return err
}

// finalists is how many rivals go on from a first round to every repetition.
const finalists = 2

// compare takes the sides in turn, in an order that reverses each time, and
// gives the median of the repetitions' ratios.
func (s *suite) compare(c comparison) (string, error) {
	type entrant struct {
		side
		rates []float64
	}
	round := func(entrants []*entrant) error {
		for _, e := range entrants {
			rate, err := e.measure()
			if err != nil {
				return err
			}
			e.rates = append(e.rates, rate)
		}
		slices.Reverse(entrants)
		return nil
	}
	fastestFirst := func(a, b *entrant) int { return cmp.Compare(stats.Median(b.rates), stats.Median(a.rates)) }
	var rivals []*entrant
	for _, rival := range c.rivals {
		rivals = append(rivals, &entrant{side: rival})
	}
	if len(rivals) > finalists {
		if err := errors.Join(round(rivals), round(rivals)); err != nil {
			return "", err
		}
		slices.SortFunc(rivals, fastestFirst)
		rivals = []*entrant{{side: rivals[0].side}, {side: rivals[1].side}}
	}
	ours := &entrant{side: c.ours}
	entrants := slices.Insert(slices.Clone(rivals), 1, ours)
	for range s.repeat {
		if err := round(entrants); err != nil {
			return "", err
		}
	}
	best := slices.MinFunc(rivals, fastestFirst)
	ratios := make([]float64, s.repeat)
	for i := range ratios {
		ratios[i] = ours.rates[i] / best.rates[i]
	}
	return fmt.Sprintf("%s | %s | %s | %.2f (%.2f–%.2f) | %v, %s", thousands(stats.Median(ours.rates)), best.name, thousands(stats.Median(best.rates)),
		stats.Median(ratios), slices.Min(ratios), slices.Max(ratios), c.target, verdict(stats.Median(ratios) >= c.target)), nil
}

func thousands(rate float64) string { return fmt.Sprintf("%.1fk", rate/1000) }
