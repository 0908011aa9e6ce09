// Package ackwait says what Redis's WAIT does for a lock, so that the doctor and the
// adviser say the same. Its texts are clauses, with no full stop.
package ackwait

import "github.com/lockbench/lockbench/lockimpl"

const (
	// Gap is what endangers a lock on a master with replicas.
	Gap = "a replica that takes over may lack the master's last writes"
	// Cure is what closes Gap.
	Cure = "count a grant only once WAIT 1, on the connection that took the lock, says that a replica has it"
	// ElectionGap is what Cure leaves open where it NeedsDelay.
	ElectionGap = "a master that comes back during an election can grant a lock that only the replica that loses the election confirms"

	// ReplicasToGoOn is how many replicas leave one to confirm grants when another
	// has been promoted.
	ReplicasToGoOn = 2
)

// NeedsDelay reports whether Cure needs a restart delay even if no master loses a write.
// In a cluster it does not, since a master refuses writes for 2 s after it starts.
func NeedsDelay(topology lockimpl.Topology, replicas int) bool {
	return topology == lockimpl.Sentinel && replicas > 1
}

// Needs is what must go with Cure.
func Needs(topology lockimpl.Topology, replicas int) string {
	if NeedsDelay(topology, replicas) {
		return ElectionGap + ", so WAIT also needs a restart delay"
	}
	return "a master that restarts without its keys makes its replicas forget them, so WAIT also needs appendfsync always or a restart delay"
}

// Limit is the price of Cure, by the number of replicas of each master.
func Limit(replicas int) string {
	if replicas < ReplicasToGoOn {
		return "with one replica, none is left to confirm grants once it has been promoted, so nothing is granted until the old master is back"
	}
	return "with several replicas, the one that confirmed must win the election, which Redis prefers but does not promise; " +
		"in a cluster it can lose a failover that closely follows another"
}
