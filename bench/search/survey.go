package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/versions"
	"github.com/lockbench/lockbench/lockimpl"
)

// survey learns the profile from trial cycles that run side by side.
type survey struct {
	*searcher

	mu      sync.Mutex
	cycles  []cycle
	refusal error
}

// cycle is what one trial cycle showed.
type cycle struct {
	ttl, life, took      time.Duration
	names, held, private patterns
	// contending is how many different commands a rival sent.
	contending int
	// taking and giving are the commands of the acquire and of the release.
	taking, giving                                 []gate.Message
	renews, fences, marksHolder, trails, overstays bool
}

// learn surveys the lock on the shared crew.
func (s *searcher) learn(ctx context.Context, out *result.Trial) (err error) {
	defer catchPanic(&err)
	c := s.shared
	c.shared = true
	out.Library = versions.Describe(c.lockers[0])
	_, s.lock.subprocess = c.lockers[0].(lockimpl.Subprocess)
	v := &survey{searcher: s}
	var trials errgroup.Group
	for _, ttl := range candidateTTLs {
		trials.Go(func() error { return v.tryTTL(ctx, ttl) })
	}
	for _, ms := range []time.Duration{60, 130, 220, 330, 470, 650} {
		trials.Go(func() error { return v.handOver(ctx, ms*time.Millisecond) })
	}
	if err := trials.Wait(); err != nil {
		return err
	}
	if len(v.cycles) == 0 && !isRefusal(v.refusal) {
		return fmt.Errorf("with nothing broken: %w", v.refusal)
	}
	v.conclude()
	s.crews = semaphore.NewWeighted(math.MaxInt32)
	if s.lock.subprocess {
		v.testIsolation(ctx)
		s.crews = semaphore.NewWeighted(int64(s.lock.processLanes() + proofProcessCrews))
	}
	return ctx.Err()
}

// isRefusal tells a lock that will not be had from one that cannot run.
func isRefusal(err error) bool {
	return errors.Is(err, lockimpl.ErrBusy) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, lockimpl.ErrNoQuorum)
}

// attempt is one call of Acquire, which is given up on if it ignores its deadline.
func (v *survey) attempt(ctx context.Context, c client, key string, ttl, patience time.Duration) (lockimpl.Lease, error) {
	type answer struct {
		lease lockimpl.Lease
		err   error
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answers := make(chan answer, 1)
	go func() {
		var a answer
		defer func() { answers <- a }()
		defer catchPanic(&a.err)
		a.lease, a.err = v.shared.lockers[c.instance()].Acquire(ctx, key, ttl)
	}()
	select {
	case a := <-answers:
		return a.lease, a.err
	case <-time.After(patience + warmUpTimeout):
		return nil, context.DeadlineExceeded
	}
}

func giveUp(ctx context.Context, lease lockimpl.Lease) {
	ctx, cancel := context.WithTimeout(ctx, warmUpTimeout)
	defer cancel()
	upTo(warmUpTimeout, func() { _ = lease.Release(ctx) })
}

// tryTTL plays a cycle. A busy machine can fail an acquire, so it has several keys to try.
func (v *survey) tryTTL(ctx context.Context, ttl time.Duration) (err error) {
	defer catchPanic(&err)
	const tries = 4
	for range tries {
		key := gate.NewKey()
		tap := v.shared.gate.Tap(key, false)
		defer tap.Close()
		asked := time.Now()
		lease, err := v.attempt(ctx, clientA, key, ttl, warmUpTimeout)
		if err == nil {
			return v.study(ctx, key, tap, lease, cycle{ttl: ttl, took: time.Since(asked)})
		} else if errors.Is(err, lockimpl.ErrBroken) {
			return err
		}
		v.mu.Lock()
		if v.refusal == nil || ttl == wholeSecond {
			v.refusal = err
		}
		v.mu.Unlock()
	}
	return nil
}

// study looks at a lease and its names, alone, beside a rival, and after its release.
func (v *survey) study(ctx context.Context, key string, tap *gate.Tap, lease lockimpl.Lease, c cycle) error {
	const afterwards = 40 * time.Millisecond // for what a call leaves to the background
	granted, ttl := time.Now(), c.ttl
	h := newHold(clientA, lease, granted, granted, ttl)
	firstEnd := h.until
	sleep(ctx, afterwards)
	c.fences, c.taking = h.fence > 0, commandsOf(tap.Messages(), clientA)
	c.overstays = firstEnd.Sub(granted) > ttl+1500*time.Millisecond
	c.trails = slices.ContainsFunc(c.taking, func(m gate.Message) bool { return m.At.After(granted) && ttl >= roomyTTL })
	names, err := v.servers.namesOf(ctx, key)
	alone, errAlone := v.servers.read(ctx, names)
	if rival, err := v.attempt(ctx, clientB, key, ttl, afterwards); err == nil {
		giveUp(ctx, rival)
	}
	c.contending = len(lists.Partition(commandsOf(tap.Messages(), clientB), func(m gate.Message) string { return commandName(m.Frame) }))
	beside, errBeside := v.servers.read(ctx, names)
	if ttl <= wholeSecond {
		sleep(ctx, time.Until(granted.Add(ttl*3/4))) // by when a renewal is due
	}
	h.refresh(time.Now())
	// Every lease of a subprocess has a Lost channel, so only what it reports counts.
	c.renews = h.lost != nil && (!v.lock.subprocess || h.until.After(firstEnd) || !h.told.IsZero())
	sent := len(tap.Messages())
	giveUp(ctx, lease)
	sleep(ctx, afterwards)
	c.giving = commandsOf(tap.Messages()[sent:], clientA)
	left, errLeft := v.servers.namesOf(ctx, key)

	held := lists.Filter(names, func(name string) bool { return !slices.Contains(left, name) })
	private := slices.Clone(held)
	for at, was := range alone {
		if slices.Contains(held, at.name) {
			c.life = max(c.life, was.expires.Sub(granted))
		}
		if is := beside[at]; !slices.Equal(is.content, was.content) || !is.expires.Equal(was.expires) {
			private = slices.DeleteFunc(private, func(name string) bool { return name == at.name })
		}
		_, owned := ownToken(was, h, c.taking, time.Now())
		c.marksHolder = c.marksHolder || owned && slices.Contains(private, at.name)
	}
	c.names, c.held, c.private = patternsOf(append(names, left...), key), patternsOf(held, key), patternsOf(private, key)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.cycles = append(v.cycles, c)
	return errors.Join(err, errAlone, errBeside, errLeft)
}

func commandsOf(messages []gate.Message, c client) []gate.Message {
	return lists.Filter(messages, func(m gate.Message) bool { return !m.Reply && m.Instance == c.instance() })
}

// handOver releases the lock to a client that has waited a while, if Acquire waits.
func (v *survey) handOver(ctx context.Context, waited time.Duration) error {
	const ttl = 2 * time.Second
	key := gate.NewKey()
	lease, err := v.attempt(ctx, clientA, key, ttl, warmUpTimeout)
	if err != nil {
		return nil // A cycle says why.
	}
	releasing := time.AfterFunc(waited, func() { giveUp(ctx, lease) })
	released := time.Now().Add(waited)
	next, err := v.attempt(ctx, clientB, key, ttl, waited+ttl+time.Second)
	wokeIn := time.Since(released)
	if err == nil {
		giveUp(ctx, next)
	}
	if releasing.Stop() {
		giveUp(ctx, lease)
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.lock.waits = v.lock.waits || err == nil || wokeIn > ttl
	if err == nil {
		v.lock.wakesIn = max(v.lock.wakesIn, wokeIn)
	}
	return nil
}

// testIsolation holds one key's reply, and sees whether the instance can take another key.
func (v *survey) testIsolation(ctx context.Context) {
	const patience = 300 * time.Millisecond
	key := gate.NewKey()
	tap := v.shared.gate.Tap(key, false)
	defer tap.Close()
	for _, node := range v.servers.numbers(nil) {
		tap.Set(0, gate.Trap{Fault: gate.HoldReply, Node: node, Times: always})
	}
	locks := func(key string) bool {
		lease, err := v.attempt(ctx, clientA, key, wholeSecond, patience)
		if err == nil {
			giveUp(ctx, lease)
		}
		return err == nil
	}
	go locks(key)
	for end := time.Now().Add(patience); len(tap.Messages()) < 2 && time.Now().Before(end); {
		sleep(ctx, time.Millisecond)
	}
	v.lock.isolates = locks(gate.NewKey())
}
