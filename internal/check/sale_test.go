package check

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
)

// ticking is a clock that moves on by a millisecond each time that it is read.
func ticking() Config {
	var now time.Duration
	return Config{Keys: 1, KeyName: strconv.Itoa, Now: func() time.Duration {
		now += time.Millisecond
		return now
	}}
}

// ring has each of n clients hold one key, under a lease, and wait for the next one's.
func ring(n int, leaseEnd time.Duration) (*Deadlocks, []Waiter) {
	d, waiters := NewDeadlocks(ticking()), make([]Waiter, n)
	for i := range waiters {
		waiters[i].Client = i + 1
		d.Wait(&waiters[i], i)
		d.Granted(&waiters[i], leaseEnd)
	}
	for i := range waiters {
		d.Wait(&waiters[i], (i+1)%n)
	}
	return d, waiters
}

func TestACycleCountsOnceHoweverManyGiveUp(t *testing.T) {
	d, waiters := ring(3, time.Hour)
	var outsider Waiter
	d.Wait(&outsider, 0)
	d.Leave(&outsider)
	count, _ := d.Report()
	require.Zero(t, count, "the outsider is no part of it")
	for i := range waiters {
		d.Leave(&waiters[i])
	}
	count, deadlock := d.Report()
	assert.EqualValues(t, 1, count)
	assert.Equal(t, &result.Deadlock{AtMS: 1, BrokenMS: 2, Waits: []result.Wait{
		{Client: 3, Holds: "2", Wants: "0"}, {Client: 1, Holds: "0", Wants: "1"}, {Client: 2, Holds: "1", Wants: "2"},
	}}, deadlock)
}

// The cycle closes at 1 ms, and the grant is at 2 ms.
func TestAGrantEndsACycleWhichCountsOnlyIfALeaseRanOutDuringIt(t *testing.T) {
	for leaseEnd, want := range map[time.Duration]int64{time.Hour: 0, 2 * time.Millisecond: 1, time.Microsecond: 0} {
		d, waiters := ring(2, leaseEnd)
		d.Granted(&waiters[0], time.Hour)
		d.Leave(&waiters[0])
		d.Leave(&waiters[1])
		count, deadlock := d.Report()
		assert.Equal(t, want, count)
		assert.Equal(t, want == 1, deadlock != nil && deadlock.Expired)
	}
}

// Requests take three of five keys from a sound lock, one step at a time, and give up
// only when none can move.
func TestRandomRequestsDeadlockExactlyWhenNoneCanMove(t *testing.T) {
	for seed := range uint64(200) {
		source, sorted := rand.New(rand.NewPCG(seed, 0)), seed%2 == 0
		d, waiters, wanted, holder := NewDeadlocks(ticking()), make([]Waiter, 3), make([][]int, 3), map[int]int{}
		restart := func(i int) {
			d.Leave(&waiters[i])
			maps.DeleteFunc(holder, func(_, by int) bool { return by == i })
			wanted[i] = source.Perm(5)[:3]
			if sorted {
				slices.Sort(wanted[i])
			}
			d.Wait(&waiters[i], wanted[i][0])
		}
		canMove := func(i int) bool { _, held := holder[wanted[i][0]]; return !held }
		for i := range waiters {
			restart(i)
		}
		var stuck int64
		for range 100 {
			switch i := source.IntN(3); {
			case canMove(i):
				d.Granted(&waiters[i], time.Hour)
				holder[wanted[i][0]], wanted[i] = i, wanted[i][1:]
				if len(wanted[i]) == 0 {
					restart(i)
				} else {
					d.Wait(&waiters[i], wanted[i][0])
				}
			case !canMove(0) && !canMove(1) && !canMove(2):
				stuck++ // three requests have room for one cycle only
				for i := range waiters {
					restart(i)
				}
			}
		}
		count, _ := d.Report()
		require.Equal(t, stuck, count, "seed %d", seed)
		require.False(t, sorted && count > 0)
	}
}

type longLease struct{}

func (longLease) End(_, _ time.Duration) time.Duration { return time.Hour }
func (longLease) TTL() time.Duration                   { return time.Hour }
func (longLease) Renewal(time.Duration) Renewal        { return Renewal{} }

func TestASaleIsStaleOnlyIfItMissedACommitAndBothSold(t *testing.T) {
	type test struct {
		inTime, refused, overtakes bool
		secondReads, stale         int64
	}
	for name, test := range map[string]test{
		"read in the gap":          {secondReads: 5, stale: 1},
		"and committed first":      {secondReads: 5, overtakes: true, stale: 1},
		"the commit had come":      {secondReads: 5, inTime: true},
		"it had only not returned": {secondReads: 4},
		"the first was fenced off": {secondReads: 5, refused: true},
	} {
		config := ticking()
		checker, commits := New(config), NewLateCommits(config)
		hold := func(client int, left int64) *Sale {
			request := &Request{Client: client}
			checker.Want(request, 0)
			checker.Grant(request, 0, longLease{}, 0)
			sale := commits.Begin(request)
			commits.Release(sale, request, left)
			checker.End(request)
			return sale
		}
		first := hold(1, 5)
		commitFirst := sync.OnceFunc(func() { commits.End(first, 0, !test.refused) })
		if test.inTime {
			commitFirst()
		}
		second := hold(2, test.secondReads)
		if !test.overtakes {
			commitFirst()
		}
		commits.End(second, 0, true)
		commitFirst()
		stale, examples := commits.Report()
		require.Equal(t, test.stale, stale, name)
		for _, v := range examples {
			assert.True(t, v.Earlier.Client == 1 && v.Earlier.EndedMS < v.AtMS && v.AtMS < v.Earlier.CommittedMS, name)
		}
	}
}
