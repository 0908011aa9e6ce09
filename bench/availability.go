package bench

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/containers"
)

const (
	pollPeriod = 10 * time.Millisecond
	// minAskPeriod is the least time between one monitor's fresh keys: one look
	// asks, and the next sees the grant.
	minAskPeriod = 2 * pollPeriod
	// overdue is how long past its deadline a witness's acquire has failed, in a
	// lock that ignores deadlines.
	overdue = 50 * time.Millisecond
	// monitoredInstances is how many instances are monitored, besides those that
	// faults name; maxCycles is how many cycles each monitor may have in flight.
	monitoredInstances = 4
	maxCycles          = 16
)

// Times outside any run.
const (
	beforeAll time.Duration = math.MinInt64
	afterAll  time.Duration = math.MaxInt64
)

// outage is a time in which the lock could not grant a free key.
type outage struct {
	from, to time.Duration
	open     bool // it had not ended when the run did
}

// availability measures the outages of the lock under test, on the load's own
// instances, since a driver may recover much later than its servers. A grant to
// any client shows that the lock is available. The lack of one shows nothing,
// since the keys may be busy; so then, if there is any suspicion, a witness asks
// for a fresh key.
type availability struct {
	monitors []*monitor
	// homeOf has footprint.home for each key of the load. It is nil if all are alike.
	homeOf []uint16
	// migration follows the slots that a reshard is moving, which are too few for
	// the other monitors to notice. It is idle while moving is nil.
	migration *monitor
	moving    atomic.Pointer[[]containers.SlotRange]
	suspicion suspicion
	// cycles counts the witnesses' grants.
	cycles atomic.Int64

	stopping, stopped chan struct{}
}

// monitor follows one instance's keys that have one home.
type monitor struct {
	instance *instance
	home     int
	// grantedAt is the first grant since the last look, or beforeAll.
	grantedAt atomic.Int64
	inFlight  atomic.Int32

	lastGrant time.Duration
	// answer gets the error of the witness's latest acquire, and is nil while no
	// witness is asking. waited counts looks rather than reading the clock, so that
	// a pause of this whole process is no outage.
	answer  chan error
	waited  time.Duration
	outages []outage
}

func newMonitor(in *instance, home int) *monitor {
	m := &monitor{instance: in, home: home}
	m.grantedAt.Store(int64(beforeAll))
	return m
}

// prepareAvailability makes no monitors for a script that has not asked for them.
func (r *run) prepareAvailability() {
	a := &r.availability
	if r.Script != nil && !r.MeasureAvailability || !r.locks() {
		return
	}
	r.prepareSuspicion()
	homes, named := r.profile.homes, r.instancesNamedByFaults()
	for _, in := range r.instances {
		if in.number > monitoredInstances && !slices.Contains(named, in.number) {
			continue
		}
		in.monitors = make([]*monitor, max(1, len(r.profile.slots)))
		for _, home := range homes {
			in.monitors[home] = newMonitor(in, home)
			a.monitors = append(a.monitors, in.monitors[home])
		}
	}
	if r.profile.slots != nil {
		a.migration = newMonitor(r.instances[0], 0)
		a.monitors = append(a.monitors, a.migration)
	}
	if len(homes) > 1 {
		a.homeOf = make([]uint16, r.keys.load)
		for key := range a.homeOf {
			a.homeOf[key] = uint16(r.profile.home(r.keys.names[key]))
		}
	}
}

// noteAvailable takes a grant of one of the load's keys as a sign of life.
func (r *run) noteAvailable(in *instance, key int, at time.Duration) {
	if in.monitors == nil {
		return
	}
	home := r.profile.homes[0]
	if r.availability.homeOf != nil {
		home = int(r.availability.homeOf[key])
	}
	if m := in.monitors[home]; m != nil {
		m.noteGrant(at)
	}
}

func (m *monitor) noteGrant(at time.Duration) {
	if m.grantedAt.Load() == int64(beforeAll) { // spares most grants a write to shared memory
		m.grantedAt.CompareAndSwap(int64(beforeAll), int64(at))
	}
}

func (r *run) startAvailability() {
	a := &r.availability
	a.stopping, a.stopped = make(chan struct{}), make(chan struct{})
	for _, m := range a.monitors {
		m.lastGrant = r.now()
	}
	go func() {
		defer close(a.stopped)
		r.followAvailability()
	}()
}

// followAvailability goes on a little after it is told to stop, to see an outage end.
func (r *run) followAvailability() {
	a := &r.availability
	tick := time.NewTicker(pollPeriod)
	defer tick.Stop()
	stopping, giveUp := a.stopping, afterAll
	for len(a.monitors) > 0 && r.ctx.Err() == nil && r.now() < giveUp {
		select {
		case <-tick.C:
		case <-stopping:
			stopping, giveUp = nil, r.now()+grace+r.profile.patience()
		}
		undecided := r.look(stopping == nil)
		if stopping == nil && !undecided {
			return
		}
	}
}

// look brings the monitors up to date, and reports whether any is down or awaits an
// answer. At the end of the run it only follows outages.
func (r *run) look(ending bool) (undecided bool) {
	a, now := &r.availability, r.now()
	var silent []*monitor
	for _, m := range a.monitors {
		at := time.Duration(m.grantedAt.Swap(int64(beforeAll)))
		switch {
		case at != beforeAll:
			m.markUp(at)
		case m == a.migration && a.moving.Load() == nil && !m.isDown():
			m.markUp(now)
		default:
			silent = append(silent, m)
		}
	}
	suspect := len(silent) > 0 && !ending && r.suspects(now)
	for _, m := range silent {
		if m.failed(r.profile.patience()) || m.isDown() {
			m.markDown(a.suspicion.since, now)
		}
		// No outage counts until a resumed process has granted a lock, and the load's
		// keys may all be busy.
		resumed := !ending && m.instance.resumedBetween(m.lastGrant, now)
		if m.answer == nil && (suspect || resumed || m.isDown()) {
			r.ask(m)
		}
		undecided = undecided || m.answer != nil
	}
	return undecided
}

// freshKeyFor returns a key of the kind that a monitor follows.
func (r *run) freshKeyFor(m *monitor) string {
	if moving := r.availability.moving.Load(); m == r.availability.migration && moving != nil {
		return r.keys.newFresh(func(name string) bool { return r.profile.isIn(name, *moving) })
	}
	return r.freshKeyAt(m.home)
}

// ask has a witness take and release a fresh key.
func (r *run) ask(m *monitor) {
	m.answer, m.waited = make(chan error, 1), 0
	if m.inFlight.Load() == maxCycles {
		return // The lock is stuck in the earlier ones, and this one will be overdue.
	}
	m.inFlight.Add(1)
	go func(answer chan<- error) {
		defer m.inFlight.Add(-1)
		err := r.cycleFresh(m.instance, r.freshKeyFor(m), r.Load.TTL, r.profile.patience(), func() {
			m.noteGrant(r.now())
			r.availability.cycles.Add(1)
		})
		if err != nil && r.ctx.Err() == nil { // a cancelled run is no outage
			answer <- err
		}
	}(m.answer)
}

// failed reports, once, that the witness's acquire has failed or is overdue.
func (m *monitor) failed(patience time.Duration) bool {
	if m.answer == nil {
		return false
	}
	m.waited += pollPeriod
	if len(m.answer) == 0 && m.waited <= patience+overdue {
		return false
	}
	m.answer = nil
	return true
}

func (m *monitor) isDown() bool { return len(m.outages) > 0 && m.outages[len(m.outages)-1].open }

// markDown counts an outage from the last sign that all was well, so it is never too
// short. None begins between a stall or a crash of the process and its next grant.
func (m *monitor) markDown(suspectSince, now time.Duration) {
	switch {
	case m.isDown():
		m.outages[len(m.outages)-1].to = now
	case m.lastGrant > time.Duration(m.instance.stoppedUntil.Load()):
		m.outages = append(m.outages, outage{from: max(m.lastGrant, suspectSince), to: now, open: true})
	}
}

func (m *monitor) markUp(at time.Duration) {
	if m.isDown() {
		last := &m.outages[len(m.outages)-1]
		last.to, last.open = max(at, last.from), false
	}
	m.lastGrant, m.answer = at, nil
}

// stopAvailability returns the times after the warm-up at which any monitor was
// down, in order and apart.
func (r *run) stopAvailability() []outage {
	a := &r.availability
	close(a.stopping)
	<-a.stopped
	var all, merged []outage
	for _, m := range a.monitors {
		all = append(all, m.outages...)
	}
	slices.SortFunc(all, func(a, b outage) int { return cmp.Compare(a.from, b.from) })
	for _, o := range all {
		last := len(merged) - 1
		if last >= 0 && o.from <= merged[last].to {
			merged[last].to = max(merged[last].to, o.to)
			merged[last].open = merged[last].open || o.open
		} else if o.to > 0 {
			merged = append(merged, outage{max(0, o.from), o.to, o.open})
		}
	}
	return merged
}
