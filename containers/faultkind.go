package containers

import (
	"context"
	"slices"
	"time"
)

// FaultKind is a way to break a deployment or a holder. Each has one row in
// faultTable, and its constant stands beside the code that does it.
type FaultKind string

// These two happen in a holder, so the runner does them and Strike refuses them.
const (
	// Stall freezes a holder between its last look at its lease and its write.
	Stall FaultKind = "stall"
	// Crash ends a holder, which never releases.
	Crash FaultKind = "crash"
)

// faultRow is all that is known about a kind of fault.
type faultRow struct {
	kind FaultKind
	// parameters are in the order in which they are printed.
	parameters []FaultParameter
	victim     victim
	needs      faultNeeds
	// emulated means that the result is produced without its real cause.
	emulated bool
	// random lets a stream of random faults draw it. Setting it on a new row changes
	// the faults that every seed gives.
	random bool
	// strike does the fault to node n, and adds to a.undo as it goes. It is nil for
	// a fault in a holder.
	strike func(a *ActiveFault, ctx context.Context, n *node, f Fault) error
}

// victim is what a fault strikes.
type victim int

const (
	aServer victim = iota
	// theNetwork is the traffic between clients and a server. It needs the proxy.
	theNetwork
	aHolder
)

// faultNeeds is a set of things that a fault needs of its deployment.
type faultNeeds int

const (
	needsReplicas faultNeeds = 1 << iota
	needsSlots
	// needsWatcher is the fsync watcher, which runs only on Linux.
	needsWatcher
	// needsRestarts is for a fault that ends a server and starts it again.
	needsRestarts
	// needsQuickDetection is for a fault after which a master may be replaced.
	needsQuickDetection
)

// faultTable is sorted by kind. It is a function because the strikes read it,
// which the initializer of a variable may not.
func faultTable() []faultRow {
	var (
		node      = FaultParameter{Name: "node"}
		instances = FaultParameter{Name: "instances"}
		// A node that has died restarts at once by default.
		restartDelay = FaultParameter{Name: "for"}
		upToASecond  = FaultParameter{"for", func(_, window time.Duration) time.Duration { return min(time.Second, window/4) }}
	)
	return []faultRow{
		{
			kind: ClockJump, strike: (*ActiveFault).jumpClock, random: true, emulated: true,
			parameters: []FaultParameter{node, {"by", func(ttl, _ time.Duration) time.Duration { return ttl }}},
		},
		{kind: Crash, victim: aHolder, random: true},
		{
			kind: Evict, strike: (*ActiveFault).evict, random: true,
			parameters: []FaultParameter{node, upToASecond, {Name: "policy"}},
		},
		{
			kind: Failover, strike: (*ActiveFault).failover, random: true,
			needs:      needsReplicas | needsRestarts | needsQuickDetection,
			parameters: []FaultParameter{node, restartDelay, {"lag", always(100 * time.Millisecond)}},
		},
		{
			kind: Kill, strike: (*ActiveFault).kill, random: true,
			needs:      needsRestarts | needsQuickDetection,
			parameters: []FaultParameter{node, restartDelay},
		},
		{
			kind: LostReply, strike: (*ActiveFault).loseReplies, victim: theNetwork, random: true,
			parameters: []FaultParameter{node, {"for", always(100 * time.Millisecond)}, instances},
		},
		{
			kind: Partition, strike: (*ActiveFault).partition, victim: theNetwork, random: true,
			parameters: []FaultParameter{node, upToASecond, instances, {Name: "cut"}},
		},
		{
			kind: Pause, strike: (*ActiveFault).pause, random: true,
			needs:      needsQuickDetection,
			parameters: []FaultParameter{node, upToASecond},
		},
		{
			kind: PowerLoss, strike: (*ActiveFault).kill, random: true,
			needs:      needsWatcher | needsRestarts | needsQuickDetection,
			parameters: []FaultParameter{node, restartDelay},
		},
		{
			kind: Reshard, strike: (*ActiveFault).reshard, random: true,
			needs:      needsSlots,
			parameters: []FaultParameter{node, upToASecond},
		},
		{kind: ScriptFlush, strike: (*ActiveFault).flushScripts, parameters: []FaultParameter{node}},
		{
			kind: Stall, victim: aHolder, random: true,
			parameters: []FaultParameter{{"for", func(ttl, window time.Duration) time.Duration { return min(2*ttl, window/2) }}},
		},
		{
			kind: Switchover, strike: (*ActiveFault).switchOver, random: true,
			needs:      needsReplicas | needsQuickDetection,
			parameters: []FaultParameter{node},
		},
	}
}

// FaultParameter is one name=value that a kind of fault takes, besides at.
type FaultParameter struct {
	Name string
	// Default gives a duration that a plan leaves out, from the lock's TTL and the
	// length of the measured window. If it is nil, the value stays zero.
	Default func(ttl, window time.Duration) time.Duration
}

func always(d time.Duration) func(_, _ time.Duration) time.Duration {
	return func(_, _ time.Duration) time.Duration { return d }
}

// FaultKinds returns every kind, in the order of their names.
func FaultKinds() []FaultKind {
	var kinds []FaultKind
	for _, row := range faultTable() {
		kinds = append(kinds, row.kind)
	}
	return kinds
}

// row is empty for an unknown kind.
func (k FaultKind) row() faultRow {
	for _, row := range faultTable() {
		if row.kind == k {
			return row
		}
	}
	return faultRow{}
}

// Parameters are those that the kind takes besides at, in the order in which they
// are printed.
func (k FaultKind) Parameters() []FaultParameter { return k.row().parameters }

// Takes reports whether the kind has the named parameter.
func (k FaultKind) Takes(parameter string) bool {
	return slices.ContainsFunc(k.Parameters(), func(p FaultParameter) bool { return p.Name == parameter })
}

// Emulated reports whether the fault's result is produced without its real cause.
func (k FaultKind) Emulated() bool { return k.row().emulated }

// Random reports whether a stream of random faults may draw the kind.
func (k FaultKind) Random() bool { return k.row().random }

func (r faultRow) has(need faultNeeds) bool { return r.needs&need != 0 }
