package lockimpl

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Topology is the shape of a Redis deployment. Its methods give its facts, so
// code compares it with a constant only to do something that is special to that
// topology. A name that is not known has no masters.
type Topology string

// The topologies.
const (
	Single      Topology = "single"
	Cluster     Topology = "cluster"
	Independent Topology = "independent"
	Sentinel    Topology = "sentinel"
)

// topologyFacts is one row of topologies. The methods of Topology explain its fields.
type topologyFacts struct {
	name                           Topology
	masters, maxMasters, sentinels int
	replicated, slots              bool
	startTime                      time.Duration
}

var topologies = []topologyFacts{
	{name: Single, masters: 1, startTime: 300 * time.Millisecond},
	{name: Cluster, masters: 3, replicated: true, slots: true, startTime: 3 * time.Second},
	{name: Independent, masters: 3, maxMasters: 32, startTime: 300 * time.Millisecond},
	{name: Sentinel, masters: 1, sentinels: 3, replicated: true, startTime: 3 * time.Second},
}

func (t Topology) facts() topologyFacts {
	for _, facts := range topologies {
		if facts.name == t {
			return facts
		}
	}
	return topologyFacts{}
}

// Topologies returns all the topologies.
func Topologies() []Topology {
	all := make([]Topology, len(topologies))
	for i, facts := range topologies {
		all[i] = facts.name
	}
	return all
}

// TopologiesThat names, for a message, the topologies of which a fact is true.
// For Topology.Replicated it is "cluster or sentinel".
func TopologiesThat(are func(Topology) bool) string {
	var names []string
	for _, t := range Topologies() {
		if are(t) {
			names = append(names, string(t))
		}
	}
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// Known reports whether t is one of the topologies.
func (t Topology) Known() bool { return slices.Contains(Topologies(), t) }

// Resizable reports whether the number of masters can be chosen.
func (t Topology) Resizable() bool { return t.MaxMasters() > 0 }

// MaxMasters is the most masters that can be chosen, or 0 if there is no choice.
func (t Topology) MaxMasters() int { return t.facts().maxMasters }

// Masters is how many masters lockbench starts. That is the chosen number, if it
// is not 0 and the topology is Resizable.
func (t Topology) Masters(chosen int) int {
	if chosen != 0 && t.Resizable() {
		return chosen
	}
	return t.facts().masters
}

// SeveralMasters reports whether there are masters enough to vote on a RedLock.
func (t Topology) SeveralMasters() bool { return t.facts().masters > 1 }

// Replicated reports whether each master has replicas, one of which takes over
// when it fails.
func (t Topology) Replicated() bool { return t.facts().replicated }

// HasSlots reports whether the masters divide the keys among them by hash slot.
func (t Topology) HasSlots() bool { return t.facts().slots }

// OneKeyspace reports whether each key has one master, so that one client serves
// the whole deployment. Otherwise every master may have a key of the same name.
func (t Topology) OneKeyspace() bool { return !t.SeveralMasters() || t.HasSlots() }

// Sentinels is how many Sentinels lockbench starts.
func (t Topology) Sentinels() int { return t.facts().sentinels }

// Replicas is how many replicas each master has: the chosen number, by default 1,
// if the topology is Replicated.
func (t Topology) Replicas(chosen int) int {
	if !t.Replicated() {
		return 0
	}
	return max(chosen, 1)
}

// Processes counts all the servers, given the numbers that Masters and Replicas take.
func (t Topology) Processes(masters, replicas int) int {
	return t.Masters(masters)*(1+t.Replicas(replicas)) + t.Sentinels()
}

// StartTime is about how long a deployment takes to become ready.
func (t Topology) StartTime() time.Duration { return t.facts().startTime }

// Setting is the value of the topology setting for a chosen number of masters,
// such as "independent:5". The default number is left out.
func (t Topology) Setting(masters int) string {
	if t.Masters(masters) == t.Masters(0) {
		return string(t)
	}
	return string(t) + ":" + strconv.Itoa(masters)
}

// DefaultTopology is the simplest topology that suits the algorithm. It is
// Single for a name that is not built in.
func (a Algorithm) DefaultTopology() Topology {
	if a == RedLock {
		return Independent
	}
	return Single
}
