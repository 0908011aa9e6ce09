package search

import (
	"math/rand/v2"
	"slices"
	"time"
)

// drawer makes one random schedule. It knows nothing of particular flaws. It keeps track
// of who has asked for the lock, so that most steps do something, and it uses only two
// kinds of fault, which reaches deeper than mixing them all.
type drawer struct {
	*rand.Rand
	lock  *profile
	nodes int
	Schedule

	kinds []verb
	// asked are the clients that may hold or await the lock, and struck those whose
	// instances have a fault.
	asked, struck []client
	lagging       bool
	// faultsLeft and ttlsLeft bound the schedule.
	faultsLeft int
	ttlsLeft   float64
}

func pick[T any](r *rand.Rand, of ...T) T { return of[r.IntN(len(of))] }

// faultKinds are those that can touch the lock. One that is listed twice is twice as likely.
func (p *profile) faultKinds() []verb {
	if p.commands == 0 {
		return []verb{freeze}
	}
	kinds := slices.Concat(traps, traps, []verb{holdRequest, holdReply, freeze, crash, disconnect, flushScripts})
	if len(p.held) > 0 {
		kinds = append(kinds, loseKey, loseKey)
	}
	if p.usesReplicas() {
		kinds = append(kinds, slices.Repeat([]verb{lagReplicas}, 6)...)
	}
	return kinds
}

func (s *searcher) draw(r *rand.Rand, ttl time.Duration) Schedule {
	kinds := s.lock.faultKinds()
	d := drawer{
		Rand: r, lock: &s.lock, nodes: len(s.servers.masters), Schedule: Schedule{TTL: ttl},
		kinds: []verb{pick(r, kinds...), pick(r, kinds...)}, faultsLeft: pick(r, 0, 1, 1, 1, 1, 2, 2, 2, 3, 4), ttlsLeft: pick(r, 0, 1.5, 3, 3),
	}
	if ttl >= wholeSecond {
		d.ttlsLeft = pick(r, 0, 0, 1.5, 2.5) // Their waits are dear.
	} else if s.lock.fences && r.IntN(40) == 0 {
		d.ttlsLeft = float64(3*time.Second) / float64(ttl)
	}
	length := 2 + r.IntN(9)
	if d.faultsLeft > 0 && r.IntN(2) == 0 {
		d.episode()
		length = len(d.Steps) + pick(r, 0, 0, 1, 2, 4)
	}
	for len(d.Steps) < length || !d.has(acquire) {
		d.move()
	}
	return d.Schedule
}

func (d *drawer) add(v verb, clients ...client) *Step {
	d.Steps = append(d.Steps, Step{verb: v, clients: clients})
	return &d.Steps[len(d.Steps)-1]
}

// move adds a few steps, or none if the move that it drew does not fit.
func (d *drawer) move() {
	switch n := d.IntN(100); {
	case n < 24:
		d.acquire(d.newcomer())
	case n < 50:
		d.fault()
	case len(d.asked) == 0:
		if d.ttlsLeft > 3 && d.has(release) {
			d.wait(float64(int(d.ttlsLeft))) // The lock lies idle.
		}
	case n < 66:
		d.release(d.caller())
	case n < 76:
		d.pause()
	case n < 88:
		d.outlast()
	case n < 97:
		d.heal()
	default:
		d.add(cancel, d.asked[len(d.asked)-1])
	}
}

// newcomer is most often a client that has not yet asked.
func (d *drawer) newcomer() client {
	c := clientA
	for range 3 {
		if c = pick(d.Rand, clientA, clientA, clientA, clientB, clientB, clientB, clientA2, clientC); !slices.Contains(d.asked, c) {
			break
		}
	}
	return c
}

// caller is one of those who have asked, most often the first.
func (d *drawer) caller() client { return pick(d.Rand, d.asked[0], pick(d.Rand, d.asked...)) }

func (d *drawer) acquire(c client) {
	step := d.add(acquire, c)
	switch other, n := d.newcomer(), d.IntN(100); {
	case n < 6 && other != c:
		step.clients = append(step.clients, other)
	case n < 18:
		step.ttls = pick(d.Rand, 0.1, 0.3)
	}
	for _, c := range step.clients {
		if !slices.Contains(d.asked, c) {
			d.asked = append(d.asked, c)
		}
	}
}

func (d *drawer) release(c client) {
	d.add(release, c)
	d.asked = slices.DeleteFunc(d.asked, func(other client) bool { return other == c })
}

func (d *drawer) wait(ttls float64) bool {
	fits := ttls <= d.ttlsLeft
	if fits {
		d.add(wait).ttls = ttls
		d.ttlsLeft -= ttls
	}
	return fits
}

// pastLease is a wait, in TTLs, after which a lease that is not renewed has ended.
const pastLease = 1.2

func (d *drawer) pause() { d.wait(pick(d.Rand, 0.2, 0.4, 0.6, 0.85, pastLease, 1.7)) }

// outlast lets the lease pass on, if it can.
func (d *drawer) outlast() {
	if d.wait(pastLease) {
		d.acquire(d.newcomer())
	}
}

func (d *drawer) heal() {
	if d.lagging {
		d.add(pick(d.Rand, catchUp, failOver, failOver, failOver))
		d.lagging = false
	} else if len(d.struck) > 0 {
		i := d.IntN(len(d.struck))
		d.add(heal, d.struck[i])
		d.struck = slices.Delete(d.struck, i, i+1)
	}
}

// fault strikes someone whom it can touch. Most often a trap is then walked into.
func (d *drawer) fault() {
	kind := pick(d.Rand, d.kinds...)
	c := d.newcomer()
	if len(d.asked) > 0 && (!kind.isTrap() || d.IntN(5) < 3) {
		c = d.caller()
	}
	idle := len(d.asked) == 0 && kind != flushScripts && kind != lagReplicas && !kind.isTrap()
	if d.faultsLeft <= 0 || idle || c == clientC && kind.takesClient() {
		return
	}
	d.strike(kind, c)
	if kind.isTrap() && d.IntN(5) > 0 {
		d.walkIn(c)
	}
}

// strike adds one step, which is a fault of a client's instance or of some nodes.
func (d *drawer) strike(kind verb, c client) {
	d.faultsLeft--
	instance := client(c.instance())
	switch {
	case kind.isTrap():
		step := d.add(kind, instance)
		step.nodes, step.times = d.someNodes(), pick(d.Rand, 1, 1, 1, 1, 2, always, always)
		if d.IntN(5) < 2 {
			reach := d.lock.reach()
			step.after = 1 + min(d.IntN(reach), d.IntN(reach)) // Later commands may never come.
		}
	case kind.takesClient():
		d.add(kind, instance)
	default:
		d.add(kind).nodes = d.someNodes()
		d.lagging = d.lagging || kind == lagReplicas
	}
	if (kind.isTrap() || kind == freeze) && !slices.Contains(d.struck, instance) {
		d.struck = append(d.struck, instance)
	}
}

// walkIn has a client send something: an acquire, a renewal or a release. A waiter is
// given the lock.
func (d *drawer) walkIn(c client) {
	switch {
	case !slices.Contains(d.asked, c):
		d.acquire(c)
	case d.lock.renews && d.IntN(3) > 0 && d.wait(pick(d.Rand, 0.4, 0.6, 0.85)):
	case d.lock.waits:
		d.release(d.asked[0])
	default:
		d.release(c)
	}
}

// someNodes is all the nodes, or for a lock that spans them one, a majority, or any few.
func (d *drawer) someNodes() []int {
	count := pick(d.Rand, d.nodes, 1, 1, d.nodes/2+1, 1+d.IntN(d.nodes))
	if !d.lock.spans || count == d.nodes {
		return nil
	}
	nodes := d.Perm(d.nodes)[:count]
	for i := range nodes {
		nodes[i]++
	}
	slices.Sort(nodes)
	return nodes
}
