package search

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/internal/lists"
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
	// takesIn is the least time in which it granted a free lock.
	takesIn time.Duration
	// overstays means that its leases say that they last seconds longer than the TTL.
	overstays bool
	// commands is the most that an acquire or a release sends to one node, not counting a
	// waiter's repeats. It is 0 if none was seen to name the key.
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

func (v *survey) conclude() {
	p := &v.lock
	p.grants, p.lives = len(v.cycles) > 0, map[time.Duration]time.Duration{}
	p.spans = p.grants
	slices.SortFunc(v.cycles, func(a, b cycle) int { return int(a.ttl - b.ttl) })
	for _, c := range v.cycles {
		p.renews, p.fences = p.renews || c.renews, p.fences || c.fences
		p.spans, p.trails = p.spans && v.spans(c), p.trails || c.trails
		p.marksHolder = p.marksHolder || c.marksHolder && c.ttl >= wholeSecond
		p.overstays, p.takesIn = p.overstays || c.overstays, min(cmp.Or(p.takesIn, c.took), c.took)
		p.confirms = p.confirms || slices.ContainsFunc(c.taking, awaitsReplicas)
		p.lives[c.ttl], p.commands = c.life, max(p.commands, c.contending)
		p.readCommands(c.taking)
		p.readCommands(c.giving)
	}
	p.confirms = (p.confirms || v.shared.gate.SawLoneWait()) && v.servers.target.Topology.Replicated()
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
}

// awaitsReplicas reports whether a command is meant to make a write outlive a failover.
// WAIT has no other use, whatever its count. WAITAOF may be for the master's disk alone.
func awaitsReplicas(command gate.Message) bool {
	words := command.Frame.Words()
	name := strings.ToUpper(string(words[0]))
	return name == "WAIT" || name == "WAITAOF" && len(words) > 2 && string(words[2]) != "0"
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
