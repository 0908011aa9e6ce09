package result

import (
	"cmp"
	"fmt"
	"slices"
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
	Asking    Activity = "acquiring"
	Holding   Activity = "holding"
	Releasing Activity = "releasing"
	Leased    Activity = "lease"
	Faulty    Activity = "fault"
)

// A timeline has at most so many faults, and so many nodes with none.
const mostLaneFaults, mostQuietLanes = 4, 5

// Timeline lays out the holds of the violation, and the faults that came before it.
func (c Case) Timeline() Timeline {
	holds := []Hold{c.Earlier, c.Later}
	if c.Releaser != nil {
		holds = slices.Insert(holds, 0, *c.Releaser)
	}
	startMS, endMS := c.AtMS, c.AtMS
	for _, h := range holds {
		startMS, endMS = min(startMS, h.AskedMS), max(endMS, h.EndedMS)
	}
	if c.Releaser != nil {
		endMS = max(endMS, c.Releaser.ReleasedMS)
	}

	t := Timeline{Events: []float64{c.AtMS}}
	for _, own := range partition(holds, Hold.Holder) {
		lane := Lane{Name: own[0].Holder()}
		for _, h := range own {
			lane.Stretches = append(lane.Stretches, h.stretches(c.Releaser != nil && h == *c.Releaser)...)
		}
		t.Lanes = append(t.Lanes, lane)
	}
	t.Clients = len(t.Lanes)
	masters, faults := c.Trial.Deployment.Masters, c.faultsSince(startMS)
	if len(faults) == mostLaneFaults {
		masters = 0 // some may be left out, so an empty lane could mislead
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
func nodeLanes(masters int, faults []Fault) (lanes []Lane) {
	nodes := each(faults, func(f Fault) int { return f.Node })
	for node := 1; node <= min(masters, mostQuietLanes); node++ {
		nodes = append(nodes, node)
	}
	slices.Sort(nodes)
	for _, node := range slices.Compact(nodes) {
		own := each(filter(faults, func(f Fault) bool { return f.Node == node }), func(f Fault) Lane {
			return Lane{Stretches: []Stretch{{Faulty, f.Name(), f.AtMS, max(f.AtMS, f.HealedMS)}}}
		})
		if len(own) == 0 {
			own = []Lane{{}}
		}
		own[0].Name = fmt.Sprintf("node %d", node)
		if node == 0 {
			own[0].Name = "a holder"
			if slices.ContainsFunc(faults, func(f Fault) bool { return f.Node == 0 && f.Noticed }) {
				own[0].Name = "servers"
			}
		}
		lanes = append(lanes, own...)
	}
	return lanes
}

// never is the end of a hold that was not seen to end.
const never = 1e18

// stretches lays a hold out. Only a stale holder's release is worth showing.
func (h Hold) stretches(withRelease bool) []Stretch {
	all := []Stretch{{Asking, "", h.AskedMS, h.GrantedMS}, {Holding, "", h.GrantedMS, never}}
	if h.Ended() {
		all[1].ToMS = h.EndedMS
	}
	if withRelease && h.Ended() && h.ReleasedMS > h.EndedMS {
		all = append(all, Stretch{Releasing, "", h.EndedMS, h.ReleasedMS})
	}
	if h.LeaseEndMS > h.AskedMS {
		all = append(all, Stretch{Leased, "", h.AskedMS, h.LeaseEndMS})
	}
	return all
}

// faultsSince gives, in order, the blamed fault and the latest others that were
// in force between a time and the violation.
func (c Case) faultsSince(startMS float64) []Fault {
	var faults []Fault
	if blamed := c.Blamed(); blamed != nil {
		faults = append(faults, *blamed)
	}
	for i, f := range slices.Backward(c.Trial.Faults) {
		if i+1 != c.Fault && f.AtMS <= c.AtMS && max(f.AtMS, f.HealedMS) >= startMS && len(faults) < mostLaneFaults {
			faults = append(faults, f)
		}
	}
	slices.SortFunc(faults, func(a, b Fault) int { return cmp.Compare(a.AtMS, b.AtMS) })
	return faults
}

// Kinds lists the activities that occur.
func (t Timeline) Kinds() []Activity {
	return filter([]Activity{Asking, Holding, Releasing, Leased, Faulty}, func(kind Activity) bool {
		return slices.ContainsFunc(t.Lanes, func(l Lane) bool {
			return slices.ContainsFunc(l.Stretches, func(s Stretch) bool { return s.Kind == kind })
		})
	})
}
