package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/lockimpl"
)

// profile is what a lock does when nothing goes wrong. It decides which schedules are
// drawn and which properties apply, so that nothing is assumed about the lock's design.
type profile struct {
	subprocess bool
	// ttls are those that the lock takes, shortest first, and lives how long it then
	// keeps its key, if that is longer.
	ttls  []time.Duration
	lives map[time.Duration]time.Duration
	// grants is false for a lock that no client ever got.
	grants bool
	// commands is the most that an acquire or a release sends to one node. It is 0 if
	// none was seen to name the key.
	commands int

	// spans means that every lock is taken on several masters.
	spans bool
	// confirms means that it waits for a replica, and readsReplica that it asks one.
	confirms, readsReplica bool
	renews, fences         bool
	// waits means that Acquire waits for a busy lock, and wakesIn is the longest that it
	// then took to get a free one.
	waits   bool
	wakesIn time.Duration
	// trails means that it goes on sending for a moment after a grant.
	trails bool
	// isolates means that a command that hangs holds up no other key of its instance.
	isolates bool

	// names are all that it stores. held are those that exist only while it is held, and
	// private those of them that a rival's attempt leaves as they are.
	names, held, private patterns
	// marksHolder means that a private name has a token that the holder sent.
	marksHolder bool
}

func (p *profile) usesReplicas() bool { return p.confirms || p.readsReplica }

// reach is how many commands of a call are worth a trap: the usual ones, up to a limit,
// and one that cleans up or waits.
func (p *profile) reach() int { return min(p.commands, 6) + 1 }

// usualTTL is the shortest that leaves a busy machine time for a schedule's steps.
func (p *profile) usualTTL() time.Duration {
	return p.ttls[max(0, slices.IndexFunc(p.ttls, func(ttl time.Duration) bool { return ttl >= roomyTTL }))]
}

// The TTLs to try. Short ones make quick schedules. Others bring out fixed timeouts,
// fixed renewal periods and rounding to seconds.
const (
	belowNodeTimeouts = 30 * time.Millisecond
	roomyTTL          = 400 * time.Millisecond
	wholeSecond       = time.Second
	longestTTL        = 2500 * time.Millisecond
)

var candidateTTLs = []time.Duration{belowNodeTimeouts, 100 * time.Millisecond, roomyTTL, wholeSecond, 2 * time.Second, longestTTL}

// survey learns the profile from trial cycles that run side by side.
type survey struct {
	*searcher
	crew *crew

	mu      sync.Mutex
	cycles  []cycle
	refusal error
}

// cycle is what one trial cycle showed.
type cycle struct {
	ttl, life            time.Duration
	names, held, private patterns
	// taking and giving are the commands of the acquire and of the release.
	taking, giving                      []gate.Message
	renews, fences, marksHolder, trails bool
}

// learn surveys the lock on the shared crew.
func (s *searcher) learn(ctx context.Context, out *result.Trial) (err error) {
	defer catchPanic(&err)
	c := s.shared
	c.shared = true
	if describer, ok := c.lockers[0].(lockimpl.Describer); ok {
		out.Library = describer.Describe()
	}
	s.crews = semaphore.NewWeighted(math.MaxInt32)
	if _, s.lock.subprocess = c.lockers[0].(lockimpl.Subprocess); s.lock.subprocess {
		s.crews = semaphore.NewWeighted(maxProcessCrews)
	}
	v := &survey{searcher: s, crew: c}
	var trials errgroup.Group
	for _, ttl := range candidateTTLs {
		trials.Go(func() error { return v.cycle(ctx, ttl) })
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
	if s.lock.subprocess {
		v.testIsolation(ctx)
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
		a.lease, a.err = v.crew.lockers[c.instance()].Acquire(ctx, key, ttl)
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

// cycle tries a TTL. A busy machine can fail an acquire, so it has several keys to try.
func (v *survey) cycle(ctx context.Context, ttl time.Duration) (err error) {
	defer catchPanic(&err)
	const tries = 4
	for range tries {
		key := gate.NewKey()
		tap := v.crew.gate.Tap(key, false)
		defer tap.Close()
		lease, err := v.attempt(ctx, clientA, key, ttl, warmUpTimeout)
		if err == nil {
			return v.study(ctx, key, tap, lease, ttl)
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
func (v *survey) study(ctx context.Context, key string, tap *gate.Tap, lease lockimpl.Lease, ttl time.Duration) error {
	const afterwards = 40 * time.Millisecond // for what a call leaves to the background
	granted := time.Now()
	h := newHold(clientA, lease, granted, granted, ttl)
	firstEnd := h.until
	sleep(ctx, afterwards)
	c := cycle{ttl: ttl, fences: h.fence > 0, taking: commandsOf(tap.Messages(), clientA)}
	c.trails = slices.ContainsFunc(c.taking, func(m gate.Message) bool { return m.At.After(granted) && ttl >= roomyTTL })
	names, err := v.servers.namesOf(ctx, key)
	alone, errAlone := v.servers.read(ctx, names)
	if rival, err := v.attempt(ctx, clientB, key, ttl, afterwards); err == nil {
		giveUp(ctx, rival)
	}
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
	tap := v.crew.gate.Tap(key, false)
	defer tap.Close()
	for _, node := range v.servers.numbers(nil) {
		tap.Set(0, gate.Trap{Fault: gate.HoldReply, Node: node, Times: always})
	}
	cycle := func(key string) bool {
		lease, err := v.attempt(ctx, clientA, key, wholeSecond, patience)
		if err == nil {
			giveUp(ctx, lease)
		}
		return err == nil
	}
	go cycle(key)
	for giveUp := time.Now().Add(patience); len(tap.Messages()) < 2 && time.Now().Before(giveUp); {
		sleep(ctx, time.Millisecond)
	}
	v.lock.isolates = cycle(gate.NewKey())
}

func (v *survey) conclude() {
	p := &v.lock
	p.grants, p.lives = len(v.cycles) > 0, map[time.Duration]time.Duration{}
	p.spans = p.grants
	slices.SortFunc(v.cycles, func(a, b cycle) int { return int(a.ttl - b.ttl) })
	for _, c := range v.cycles {
		p.renews, p.fences = p.renews || c.renews, p.fences || c.fences
		p.spans, p.trails = p.spans && v.spans(c), p.trails || c.trails
		p.marksHolder = p.marksHolder || c.marksHolder && c.ttl >= wholeSecond
		p.lives[c.ttl] = c.life
		p.readCommands(c.taking)
		p.readCommands(c.giving)
	}
	p.confirms = p.confirms && v.servers.target.Topology.Replicated()
	// Short leases have ended before they were looked at, and a name that came only once
	// has a token in it.
	long := lists.Filter(v.cycles, func(c cycle) bool { return c.ttl >= wholeSecond })
	p.names = usual(long, func(c cycle) patterns { return c.names })
	p.held = usual(long, func(c cycle) patterns { return c.held })
	p.private = usual(long, func(c cycle) patterns { return c.private })
	p.chooseTTLs()
}

// spans reports whether a cycle took the lock on several masters. In a cluster, a few
// names can fall on two masters by chance.
func (v *survey) spans(c cycle) bool {
	nodes := len(lists.Partition(c.taking, func(m gate.Message) int { return m.Node.Master }))
	return nodes > 1 && (nodes == len(v.servers.masters) || !v.servers.target.Topology.HasSlots())
}

func (p *profile) readCommands(commands []gate.Message) {
	for _, onNode := range lists.Partition(commands, func(m gate.Message) gate.Node { return m.Node }) {
		p.commands = max(p.commands, len(onNode))
		p.readsReplica = p.readsReplica || onNode[0].Node.Replica
	}
	for _, m := range commands {
		words := m.Frame.Words()
		name := strings.ToUpper(string(words[0]))
		// WAITAOF may be meant for the master's disk alone.
		p.confirms = p.confirms || name == "WAIT" || name == "WAITAOF" && len(words) > 2 && string(words[2]) != "0"
	}
}

// usual returns the patterns that most of the cycles have.
func usual(cycles []cycle, of func(cycle) patterns) (common patterns) {
	for _, c := range cycles {
		for _, pattern := range of(c) {
			having := len(lists.Filter(cycles, func(c cycle) bool { return slices.Contains(of(c), pattern) }))
			if 2*having > len(cycles) && !slices.Contains(common, pattern) {
				common = append(common, pattern)
			}
		}
	}
	return common
}

// chooseTTLs keeps the TTLs that the lock takes as they are. One that it refuses, or
// rounds up to seconds, would only make schedules in which no lease ends.
func (p *profile) chooseTTLs() {
	for _, ttl := range candidateTTLs {
		life, taken := p.lives[ttl]
		_, takesLongest := p.lives[longestTTL]
		roundedUp := ttl < wholeSecond && life > wholeSecond*9/10 && life < 3*wholeSecond
		needless := ttl == belowNodeTimeouts && !p.spans || ttl == 2*time.Second && takesLongest
		if taken && !roundedUp && !needless {
			p.ttls = append(p.ttls, ttl)
		}
	}
	if len(p.ttls) == 0 {
		p.ttls = []time.Duration{wholeSecond}
	}
}

// sleep ends early if ctx does.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
