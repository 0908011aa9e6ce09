package search

import "slices"

// The parts in an episode.
const (
	victim = clientA
	rival  = clientB
)

// episode adds the steps that most races have in common, which moves drawn one by one
// seldom line up: a setting, a fault that one call walks into, what the others do
// meanwhile, and the end of the fault.
func (d *drawer) episode() {
	d.setting()
	first, second := d.kinds[0], d.kinds[1]
	d.strike(first, victim)
	if first.isTrap() && second.isTrap() && d.IntN(4) == 0 {
		d.followUp(second)
	}
	d.walkIn(victim)
	for range pick(d.Rand, 0, 1, 1, 1, 2) {
		d.meanwhile()
	}
	if d.IntN(4) > 0 {
		d.heal()
	}
}

// setting leaves the lock free, held, run out or awaited.
func (d *drawer) setting() {
	switch n := d.IntN(20); {
	case n < 7:
	case n < 14:
		d.acquire(victim)
	case n < 16:
		d.acquire(rival)
		d.wait(pastLease)
	case n < 18 && d.lock.waits:
		d.acquire(rival)
		d.acquire(victim)
	default:
		d.acquire(rival)
	}
}

// followUp sets a second trap, for what the victim sends once the first has struck.
func (d *drawer) followUp(kind verb) {
	first := &d.Steps[len(d.Steps)-1]
	first.times = max(first.times, 1)
	nodes, after := first.nodes, first.after+first.times
	d.strike(kind, victim)
	second := &d.Steps[len(d.Steps)-1]
	second.nodes, second.after = pick(d.Rand, nodes, second.nodes), after
}

// meanwhile adds something that happens while the victim's call hangs or has failed.
func (d *drawer) meanwhile() {
	switch n := d.IntN(10); {
	case n < 4:
		d.outlast()
	case n < 6:
		d.pause()
	case n < 7:
		d.acquire(d.newcomer())
	case n < 8 && slices.Contains(d.asked, rival):
		d.release(rival)
	case n < 9 && slices.Contains(d.asked, victim):
		d.add(cancel, victim)
	default:
		d.strike(d.kinds[1], victim)
	}
}
