package check_test

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/check"
)

const ttl = 100

type causes = map[result.Cause]int64

type lease struct{ renewal check.Renewal }

func (*lease) End(asked, _ time.Duration) time.Duration { return asked + ttl }
func (*lease) TTL() time.Duration                       { return ttl }
func (l *lease) Renewal(time.Duration) check.Renewal    { return l.renewal }

// history plays holds of one key on a clock that the test sets.
type history struct {
	*check.Checker
	now    time.Duration
	holds  [8]check.Request
	leases [8]lease
}

func newHistory(keys int) *history {
	h := &history{}
	h.Checker = check.New(check.Config{Keys: keys, Now: func() time.Duration { return h.now }, KeyName: strconv.Itoa})
	for i := range h.holds {
		h.holds[i].Client = i
	}
	return h
}

func (h *history) grant(client int, asked, at time.Duration) { h.fenced(client, asked, at, 0) }

func (h *history) fenced(client int, asked, at time.Duration, fence uint64) {
	h.now = at
	h.Want(&h.holds[client], 0)
	h.Grant(&h.holds[client], asked, &h.leases[client], fence)
}

func (h *history) end(client int, at time.Duration) {
	h.now = at
	h.End(&h.holds[client])
}

func (h *history) release(client int, at time.Duration, removed bool) {
	h.end(client, at)
	h.Released(&h.holds[client], removed)
}

// lose records that writes from one time to another were lost, on every key.
func (h *history) lose(cause result.Cause, from, to, visible time.Duration) {
	h.Lose(check.Loss{Cause: cause, From: from, To: to, Visible: visible, Took: everyKey})
}

func everyKey(int, time.Duration, time.Duration) bool { return true }

func TestCausesComeFromEvidence(t *testing.T) {
	for name, test := range map[string]struct {
		play func(h *history)
		want causes
	}{
		"holds that touch do not overlap": {func(h *history) {
			h.grant(1, 0, 1)
			h.end(1, 5)
			h.grant(2, 4, 5)
		}, causes{}},
		"an overrun alone is no violation": {func(h *history) {
			h.grant(1, 0, 1)
			h.release(1, 500, false)
			h.grant(2, 500, 501)
		}, causes{}},
		"the earlier holder outlived its lease": {func(h *history) {
			h.grant(1, 0, 1)
			h.grant(2, 100, 101)
		}, causes{result.LeaseOverrun: 1}},
		"a grant arrives after its own lease": {func(h *history) {
			h.grant(2, 110, 111)
			h.grant(1, 0, 120)
		}, causes{result.ExpiredGrant: 1}},
		"a holder was granted a lease that had ended": {func(h *history) {
			h.grant(1, 0, 120)
			h.grant(2, 121, 122)
		}, causes{result.ExpiredGrant: 1}},
		"a renewer gives up in silence": {func(h *history) {
			h.leases[1].renewal = check.Renewal{Renews: true}
			h.grant(1, 0, 1)
			h.grant(2, 100, 101)
		}, causes{result.NotTold: 1}},
		"a holder works on after it was told": {func(h *history) {
			h.leases[1].renewal = check.Renewal{Renews: true, Lost: true}
			h.grant(1, 0, 1)
			h.grant(2, 100, 101)
		}, causes{result.LeaseOverrun: 1}},
		"a frozen renewer cannot tell its holder": {func(h *history) {
			h.leases[1].renewal = check.Renewal{Renews: true, Frozen: true}
			h.grant(1, 0, 1)
			h.grant(2, 100, 101)
		}, causes{result.LeaseOverrun: 1}},
		"a witness never overruns": {func(h *history) {
			h.holds[1].Witness = true
			h.grant(1, 0, 1)
			h.grant(2, 100, 101)
		}, causes{}},
		"a witness with a good lease is a holder like any other": {func(h *history) {
			h.holds[1].Witness = true
			h.grant(1, 0, 1)
			h.grant(2, 98, 99)
		}, causes{result.Unexplained: 1}},
		"good leases overlap for no known reason, again and again": {func(h *history) {
			h.grant(1, 0, 1)
			h.grant(2, 2, 3)
			h.release(1, 4, true)
			h.grant(3, 5, 6)
		}, causes{result.Unexplained: 2}},
		"an overrun does not excuse the overlap of two good leases": {func(h *history) {
			h.grant(1, 0, 1)
			h.grant(2, 101, 102)
			h.grant(3, 103, 104)
		}, causes{result.LeaseOverrun: 1, result.Unexplained: 1}},
		"a late release that removed a key cascades": {func(h *history) {
			h.grant(1, 0, 1)
			h.grant(2, 101, 102)
			h.release(1, 110, true)
			h.grant(3, 111, 112)
			h.release(2, 120, true)
			h.grant(4, 121, 122)
		}, causes{result.LeaseOverrun: 1, result.ForeignRelease: 2}},
		"a late release that removed nothing explains nothing": {func(h *history) {
			h.grant(1, 0, 1)
			h.grant(2, 101, 102)
			h.release(1, 110, false)
			h.grant(3, 111, 112)
		}, causes{result.LeaseOverrun: 1, result.Unexplained: 1}},
		"a release still in flight past its lease": {func(h *history) {
			h.grant(1, 0, 1)
			h.end(1, 90)
			h.grant(2, 101, 102)
			h.grant(3, 111, 112)
		}, causes{result.ForeignRelease: 1}},
		"a stale release from before both holds explains nothing": {func(h *history) {
			h.grant(1, 0, 1)
			h.release(1, 110, true)
			h.grant(2, 120, 121)
			h.grant(3, 122, 123)
		}, causes{result.Unexplained: 1}},
	} {
		for _, expectsLosses := range []bool{false, true} {
			h := newHistory(1)
			if expectsLosses {
				h.ExpectLosses()
			}
			test.play(h)
			if got := h.causes(); !maps.Equal(got, test.want) {
				t.Errorf("%s, expecting losses %v: causes = %v, want %v", name, expectsLosses, got, test.want)
			}
		}
	}
}

func (h *history) causes() causes {
	got := h.Report().Causes
	maps.DeleteFunc(got, func(_ result.Cause, n int64) bool { return n == 0 })
	return got
}

func TestALossIsBlamedOnlyForTheKeysThatItCanHaveLost(t *testing.T) {
	blamed, spared := causes{result.Failover: 1}, causes{result.Unexplained: 1}
	for name, test := range map[string]struct {
		loss check.Loss
		want causes
	}{
		"written in the span":           {check.Loss{From: 5, To: 15, Visible: 30, Took: everyKey}, blamed},
		"written before the span":       {check.Loss{From: 12, To: 15, Visible: 30, Took: everyKey}, spared},
		"written after the span":        {check.Loss{From: 0, To: 9, Visible: 9, Took: everyKey}, spared},
		"granted before it could show":  {check.Loss{From: 5, To: 15, Visible: 45, Took: everyKey}, spared},
		"on another shard":              {check.Loss{From: 5, To: 15, Visible: 30, Took: func(int, time.Duration, time.Duration) bool { return false }}, spared},
		"expired early enough":          {check.Loss{To: 15, Visible: 15, Early: 80, Took: everyKey}, blamed},
		"not expired, although earlier": {check.Loss{To: 15, Visible: 15, Early: 5, Took: everyKey}, spared},
	} {
		h := newHistory(1)
		h.ExpectLosses()
		h.grant(1, 10, 11)
		h.grant(2, 40, 41)
		test.loss.Cause = result.Failover
		h.Lose(test.loss)
		if got := h.causes(); !maps.Equal(got, test.want) {
			t.Errorf("%s: causes = %v, want %v", name, got, test.want)
		}
	}
}

func TestALossExplainsItsOwnCascadeAndNoMore(t *testing.T) {
	for name, test := range map[string]struct {
		play func(h *history)
		want causes
	}{
		"every rival of the displaced holder": {func(h *history) {
			h.grant(2, 20, 21)
			h.release(2, 22, true)
			h.grant(3, 23, 24)
		}, causes{result.LostWrite: 2}},
		"not two later holders that overlap each other": {func(h *history) {
			h.grant(2, 20, 21)
			h.grant(3, 23, 24)
		}, causes{result.LostWrite: 1, result.Unexplained: 1}},
		"the displaced holder's DEL is a foreign release": {func(h *history) {
			h.grant(2, 20, 21)
			h.release(1, 22, true)
			h.grant(3, 23, 24)
		}, causes{result.LostWrite: 1, result.ForeignRelease: 1}},
	} {
		h := newHistory(1)
		h.ExpectLosses()
		h.grant(1, 0, 1)
		test.play(h)
		h.lose(result.LostWrite, 0, 5, 10)
		if got := h.causes(); !maps.Equal(got, test.want) {
			t.Errorf("%s: causes = %v, want %v", name, got, test.want)
		}
	}
}

func TestCausesAddUpToTheViolationsHoweverManyWait(t *testing.T) {
	h := newHistory(1)
	h.ExpectLosses()
	const pairs = 150_000
	for i := range time.Duration(pairs) {
		h.grant(1, 10*i, 10*i)
		h.grant(2, 10*i+2, 10*i+2)
		h.release(1, 10*i+3, false)
		h.release(2, 10*i+3, false)
	}
	last := 10 * time.Duration(pairs-1)
	h.lose(result.Eviction, last, last+1, last+1)
	if got := h.causes(); !maps.Equal(got, causes{result.Eviction: 1, result.Unexplained: pairs - 1}) {
		t.Errorf("causes = %v", got)
	}
}

func TestEvidenceShowsHowTheHoldsEnded(t *testing.T) {
	h := newHistory(1)
	h.grant(1, 0, 1)
	h.grant(2, 101, 102)
	h.release(1, 110, true)
	h.grant(3, 111, 112)
	h.release(2, 130, true)
	h.grant(2, 140, 141) // the Hold is used again
	v := h.Report().Evidence[1]
	if v.Earlier.Client != 2 || v.Later.Client != 3 || v.Releaser.Client != 1 ||
		v.Earlier.GrantedMS != result.MS(102) || v.Earlier.EndedMS != result.MS(130) || v.Earlier.LeaseEndMS != result.MS(201) {
		t.Errorf("evidence = %+v, released by %+v", v, v.Releaser)
	}
}

func TestAFencingTokenMayBeLateButNotBackwards(t *testing.T) {
	h := newHistory(1)
	h.fenced(1, 0, 10, 5)
	h.fenced(2, 1, 11, 4) // asked for before 5 was seen
	if n := h.Report().FenceRegressions; n != 0 {
		t.Fatalf("a slow reply counted as %d regressions", n)
	}
	h.fenced(3, 12, 13, 3)
	h.fenced(4, 2, 14, 5)
	if n := h.Report().FenceRegressions; n != 2 {
		t.Errorf("regressions = %d, want a lower and a repeated token", n)
	}
}

func TestContentionIsSeenFromBothSides(t *testing.T) {
	h := newHistory(1)
	h.grant(1, 0, 1)
	if _, contended := h.End(&h.holds[1]); contended {
		t.Error("a lone holder was contended")
	}
	h.Released(&h.holds[1], true)
	h.grant(1, 2, 3)
	h.Want(&h.holds[2], 0)
	_, first := h.End(&h.holds[1])
	h.Grant(&h.holds[2], 3, &lease{}, 0)
	if _, second := h.End(&h.holds[2]); !first || !second {
		t.Errorf("contended = %v for the holder and %v for the waiter", first, second)
	}
}

func TestAMillionViolationsTakeNoMemory(t *testing.T) {
	h := newHistory(1)
	h.grant(0, 0, 0)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range time.Duration(1_000_000) {
		h.grant(1, i, i)
		h.release(1, i, false)
	}
	runtime.ReadMemStats(&after)
	report := h.Report()
	if grown := after.TotalAlloc - before.TotalAlloc; report.Violations != 1_000_000 || len(report.Evidence) > 10 || grown > 1<<20 {
		t.Errorf("%d violations, %d samples, %d bytes", report.Violations, len(report.Evidence), grown)
	}
}

type mutexCall struct {
	key     int
	acquire bool
}

var mutexModel = porcupine.Model{
	Init: func() any { return false },
	Step: func(held, call, _ any) (bool, any) {
		acquire := call.(mutexCall).acquire
		return held.(bool) != acquire, acquire
	},
}

// randomHistory steps clients through a lock that errs with some probability,
// and returns each key's calls for Porcupine and what the checker made of them.
func randomHistory(source *rand.Rand, keys int, slip float64) (calls [][]porcupine.Operation, accused []bool) {
	const idle, asking, locked, holding, releasing, unlocked = 0, 1, 2, 3, 4, 5
	h := newHistory(keys)
	calls, accused = make([][]porcupine.Operation, keys), make([]bool, keys)
	owners := make([]int, keys) // how many the server has let in
	var clients [6]struct {
		state, key int
		called     time.Duration
	}
	for busy := true; h.now < 300 || busy; h.now++ {
		i := source.IntN(len(clients))
		c, hold := &clients[i], &h.holds[i]
		returned := func(acquire bool) {
			calls[c.key] = append(calls[c.key], porcupine.Operation{ClientId: i, Input: mutexCall{c.key, acquire}, Call: int64(c.called), Return: int64(h.now)})
		}
		switch c.state {
		case idle:
			if h.now >= 300 {
				c.state--
				break
			}
			c.key, c.called = source.IntN(keys), h.now
			h.Want(hold, c.key)
		case asking:
			if owners[c.key] > 0 && source.Float64() >= slip {
				c.state--
				break
			}
			owners[c.key]++
		case locked:
			accused[c.key] = h.Grant(hold, c.called, &lease{}, 0).Violation || accused[c.key]
			returned(true)
		case holding:
			c.called = h.now
			h.End(hold)
		case releasing:
			owners[c.key]--
		case unlocked:
			h.Released(hold, true)
			returned(false)
		}
		c.state = (c.state + 1) % 6
		busy = false
		for _, c := range clients {
			busy = busy || c.state != idle
		}
	}
	return calls, accused
}

func TestAgreesWithPorcupine(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(600) {
		source := rand.New(rand.NewPCG(seed, 1))
		slip := []float64{0, 0.02, 0.1}[seed%3]
		calls, accused := randomHistory(source, 1+source.IntN(3), slip)
		for key := range calls {
			verdict := porcupine.CheckOperationsTimeout(mutexModel, calls[key], time.Minute)
			if verdict == porcupine.Unknown || accused[key] != (verdict == porcupine.Illegal) || accused[key] && slip == 0 {
				t.Fatalf("seed %d, key %d: accused = %v, and Porcupine says %s", seed, key, accused[key], verdict)
			}
			verdicts[accused[key]]++
		}
	}
	if min(verdicts[true], verdicts[false]) < 100 {
		t.Errorf("the histories are too one-sided to prove much: %v", verdicts)
	}
}
