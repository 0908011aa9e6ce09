package advise

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the first seed of the random timings")
	seeds     = flag.Uint64("seeds", 1, "how many seeds of random timings to run")
)

// covered are the faults to which the rules find no gap in a design.
func covered(d Design) []containers.FaultKind {
	return slices.DeleteFunc(slices.Clone(Faults), func(fault containers.FaultKind) bool { return !d.Survives(fault) })
}

// recommendable lists the cheapest design for each topology and each set of
// faults, both on a disk that can sync every write and on one that cannot.
func recommendable(t *testing.T) (kinds []Design) {
	for set := 1; set < 1<<len(Faults); set++ {
		var survive []containers.FaultKind
		for i, fault := range Faults {
			if set&(1<<i) != 0 {
				survive = append(survive, fault)
			}
		}
		for _, topology := range []string{"single", "independent", "sentinel", "cluster"} {
			candidates := adviserFor(t, settings{"topology": topology}, survive...).limits.designs(survive)
			for _, slowDisk := range []bool{false, true} {
				i := slices.IndexFunc(candidates, func(d Design) bool {
					coversAll := !slices.ContainsFunc(survive, func(fault containers.FaultKind) bool { return !slices.Contains(covered(d), fault) })
					return coversAll && (!slowDisk || d.Fsync != containers.FsyncAlways)
				})
				if i >= 0 && !slices.Contains(kinds, candidates[i]) {
					kinds = append(kinds, candidates[i])
				}
			}
		}
	}
	// Two more are for a user who can have only one replica.
	return append(kinds,
		Design{Lock: lockimpl.Lua, Topology: lockimpl.Sentinel, Replicas: 1, Fsync: containers.FsyncOff, Wait: true, Delay: true},
		Design{Lock: lockimpl.RedLock, Topology: lockimpl.Cluster, Replicas: 1, Fsync: containers.FsyncAlways, Wait: true})
}

// randomDrills has the worst death that a design covers, and with fencing a stall
// or a clock jump.
func (a *Adviser) randomDrills(d Design, l Lease, source *rand.Rand) []experiment {
	upTo := func(most time.Duration) time.Duration {
		return time.Duration(source.Int64N(int64(most))).Round(time.Millisecond)
	}
	kind := containers.Kill
	if slices.Contains(covered(d), containers.PowerLoss) {
		kind = containers.PowerLoss
	}
	at := drillStart + upTo(time.Second)
	var drills []experiment
	if d.hasSpare() && source.IntN(3) == 0 {
		drills = append(drills, a.lostMaster(d, l, at, time.Millisecond+upTo(time.Second)))
	} else {
		// An election takes one to two seconds, so the node is back before, during or after it.
		drills = append(drills, a.restart(d, l, death(kind, d, at, l.RestartDelay+upTo(2*time.Second))))
	}
	if d.Fence {
		drills = append(drills, []experiment{a.stall(d, l, at), a.clockJump(d, l, at)}[source.IntN(2)])
	}
	return drills
}

// For more timings: go test ./internal/advise -run RandomTimings -v -timeout 0 -seeds 20
func TestOnRedisEachKindOfRecommendationSurvivesRandomTimings(t *testing.T) {
	kinds := recommendable(t)
	require.GreaterOrEqual(t, len(kinds), 12)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		// The TTL of this work outlasts an election, so a key that is lost is still held.
		adviser, measure := onRedis(t, settings{
			"hold": "p50=300ms p99=1500ms max=1800ms", "rate": "20", "keys": "40", "skew": "0.1", "seed": fmt.Sprint(seed),
		})
		source := rand.New(rand.NewPCG(seed, 0))
		var drills []experiment
		for _, d := range kinds {
			lease, err := adviser.lease(d, costs{round: 100 * time.Millisecond})
			require.NoError(t, err)
			drills = append(drills, adviser.randomDrills(d, lease, source)...)
		}
		l := labOf(t, adviser, measure)
		for i, f := range l.runSideBySide(drills) {
			// A busy machine can lengthen an outage. A violation gets no second try.
			if f.noisy {
				t.Logf("once more, alone: %s", f.text)
				f = l.run(drills[i])
			}
			s := drills[i].settings
			story := fmt.Sprintf("seed %d: %s/%s fsync=%s fence=%s, %s: %s", seed, s["lock"], s["topology"], s["fsync"], s["fence"], s["fault"], f.text)
			t.Log(story)
			assert.Equal(t, passed, f.outcome, story)
		}
	}
}
