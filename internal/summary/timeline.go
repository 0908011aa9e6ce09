package summary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

// Timeline is what led to a violation.
type Timeline struct {
	// Lanes has one for each client, then those of the nodes.
	Lanes   []Lane
	Clients int
	// Events are the times at which anything starts or ends, in order. A stretch
	// may outlast the last.
	Events []float64
}

// Lane is one client or node.
type Lane struct {
	Name      string
	Stretches []Stretch
}

// Stretch is one thing that went on in a lane. Only a fault has a Name.
type Stretch struct {
	Kind         Activity
	Name         string
	FromMS, ToMS float64
}

// Activity is a kind of Stretch.
type Activity string

// The activities.
const (
	Asking     Activity = "acquiring"
	Holding    Activity = "holding"
	Releasing  Activity = "releasing"
	Committing Activity = "committing"
	Leased     Activity = "lease"
	Faulty     Activity = "fault"
)

// The most faults that a timeline shows, and the most nodes that no fault struck.
const mostLaneFaults, mostQuietLanes = 4, 5

// Timeline lays out the holds of the violation, and the faults that came before it.
func (e Example) Timeline() Timeline {
	holds := []result.Hold{e.Earlier, e.Later}
	if e.Releaser != nil {
		holds = slices.Insert(holds, 0, *e.Releaser)
	}
	startMS, endMS := e.AtMS, e.AtMS
	for _, h := range holds {
		startMS, endMS = min(startMS, h.AskedMS), max(endMS, h.EndedMS)
		if h.CommittedMS != 0 {
			endMS = max(endMS, h.CommittedMS)
		}
	}
	if e.Releaser != nil {
		endMS = max(endMS, e.Releaser.ReleasedMS)
	}

	t := Timeline{Events: []float64{e.AtMS}}
	for _, own := range lists.Partition(holds, holder) {
		lane := Lane{Name: holder(own[0])}
		for _, h := range own {
			lane.Stretches = append(lane.Stretches, stretches(h, e.Releaser != nil && h == *e.Releaser)...)
		}
		t.Lanes = append(t.Lanes, lane)
	}
	t.Clients = len(t.Lanes)
	masters, faults := e.Trial.Deployment.Masters, e.faultsSince(startMS)
	if len(faults) == mostLaneFaults || e.Trial.Schedules != nil {
		masters = 0 // some are left out, or struck single commands, so an empty lane could mislead
	}
	if e.Cause == result.ReleaseBeforeCommit {
		masters, faults = 0, nil // the servers had no part in it
	}
	t.Lanes = append(t.Lanes, nodeLanes(masters, faults)...)
	for _, lane := range t.Lanes {
		for _, s := range lane.Stretches {
			t.Events = append(t.Events, s.FromMS)
			if s.ToMS <= endMS {
				t.Events = append(t.Events, s.ToMS)
			}
		}
	}
	slices.Sort(t.Events)
	t.Events = slices.Compact(t.Events)
	return t
}

// nodeLanes gives a lane to each master, and to any other node or holder that a
// fault struck. Faults can overlap, so each further one adds a lane with no name.
func nodeLanes(masters int, faults []result.Fault) (lanes []Lane) {
	nodes := lists.Map(faults, func(f result.Fault) int { return f.Node })
	for node := 1; node <= min(masters, mostQuietLanes); node++ {
		nodes = append(nodes, node)
	}
	slices.Sort(nodes)
	for _, node := range slices.Compact(nodes) {
		own := lists.Map(lists.Filter(faults, func(f result.Fault) bool { return f.Node == node }), func(f result.Fault) Lane {
			return Lane{Stretches: []Stretch{{Faulty, FaultLabel(f), f.AtMS, max(f.AtMS, f.HealedMS)}}}
		})
		if len(own) == 0 {
			own = []Lane{{}}
		}
		own[0].Name = fmt.Sprintf("node %d", node)
		if node == 0 {
			own[0].Name = "a holder"
			if slices.ContainsFunc(faults, func(f result.Fault) bool { return f.Node == 0 && f.Noticed }) {
				own[0].Name = "servers"
			}
		}
		lanes = append(lanes, own...)
	}
	return lanes
}

// never is the end of a hold that was not seen to end.
const never = 1e18

// stretches lays a hold out. Only a stale holder's release is worth showing, and
// one that comes before the commit.
func stretches(h result.Hold, withRelease bool) []Stretch {
	all := []Stretch{{Asking, "", h.AskedMS, h.GrantedMS}, {Holding, "", h.GrantedMS, never}}
	if ended(h) {
		all[1].ToMS = h.EndedMS
	}
	if h.CommittedMS != 0 {
		// Its lease has no bearing, and would seem to outlast the release.
		return append(all, Stretch{Releasing, "", h.EndedMS, h.ReleasedMS}, Stretch{Committing, "", h.ReleasedMS, h.CommittedMS})
	}
	if withRelease && ended(h) && h.ReleasedMS > h.EndedMS {
		all = append(all, Stretch{Releasing, "", h.EndedMS, h.ReleasedMS})
	}
	if h.LeaseEndMS > h.AskedMS {
		all = append(all, Stretch{Leased, "", h.AskedMS, h.LeaseEndMS})
	}
	return all
}

// faultsSince gives, in order, the blamed fault and the latest others that were
// in force between a time and the violation.
func (e Example) faultsSince(startMS float64) []result.Fault {
	var faults []result.Fault
	if blamed := e.blamed(); blamed != nil {
		faults = append(faults, *blamed)
	}
	for i, f := range slices.Backward(e.Trial.Faults) {
		if i+1 != e.Fault && f.AtMS <= e.AtMS && max(f.AtMS, f.HealedMS) >= startMS && len(faults) < mostLaneFaults {
			faults = append(faults, f)
		}
	}
	slices.SortFunc(faults, func(a, b result.Fault) int { return cmp.Compare(a.AtMS, b.AtMS) })
	return faults
}

// Kinds lists the activities that occur.
func (t Timeline) Kinds() []Activity {
	return lists.Filter([]Activity{Asking, Holding, Releasing, Committing, Leased, Faulty}, func(kind Activity) bool {
		return slices.ContainsFunc(t.Lanes, func(l Lane) bool {
			return slices.ContainsFunc(l.Stretches, func(s Stretch) bool { return s.Kind == kind })
		})
	})
}
