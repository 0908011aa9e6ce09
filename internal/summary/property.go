package summary

import "github.com/lockbench/lockbench/bench/result"

// properties has each property's title on a card, and what it asks of a lock.
var properties = map[result.Property]struct{ title, rule string }{
	result.PropertyOverlap: {"one holder at a time",
		"Two clients must never hold the lock at once while both have reason to trust their leases."},
	result.PropertyNotTold: {"tells a holder of its loss",
		"A lock that renews its leases must tell the holder soon after the lease has ended or passed to another client."},
	result.PropertyFence: {"fencing tokens rise",
		"A fencing token is a number that rises with each grant, so that a store can refuse an earlier holder's write. The holder with the good lease must have the highest."},
	result.PropertyExpiredGrant: {"grants no expired lease",
		"A lock must not grant a lease that has already ended."},
	result.PropertyInterference: {"leaves another's key alone",
		"A client must not change or remove the key of another holder, nor its expiry."},
	result.PropertyStuck: {"comes free in the end",
		"Once every holder has released or crashed, a client that keeps trying must get the lock soon after the TTL."},
	result.PropertyOrphan: {"survives a lost reply",
		"Even when one reply to an acquire is lost or refused, the lock must not leave a key with no holder, which blocks the others until it expires."},
	result.PropertyMissedWakeup: {"wakes its waiters",
		"A client that waits for the lock must not sleep on far longer than usual once the lock is free."},
	result.PropertyMinority: {"survives a lost minority",
		"A lock that spans nodes must go on granting while a majority of them is up."},
}

// Preface and Terms are for a reader of a finding who does not know lockbench.
const Preface = "lockbench ran the real lock against real Redis servers, through a proxy that can delay or drop single commands and replies. " +
	"A, B, C, A2 and Z are clients that want the same key. A lease is the time for which a holder may trust the lock."

// Terms define the words of a finding.
var Terms = []Fact{
	{"schedule", "A short list of calls and faults. lockbench tries thousands, and shortens one that breaks a rule until no step can go."},
	{"Z", "A client that is in no step. When the steps are over, the faults end, and Z sees whether the lock still works."},
	{"instance", "One copy of the lock's library with its own connections, as in one process of a service. A2 shares that of A, and Z that of C."},
	{"node", "One Redis server."},
	{"TTL", "The length of lease that the clients ask for, and the unit of a schedule's waits."},
	{"hold-request, hold-reply", "The network delays a command or a reply, until the step heal."},
	{"drop-request, drop-reply", "The connection breaks before a command reaches the node, or after the node has run it."},
	{"refuse", "The command is answered with an error, and does not run."},
	{"after, times, always", "How many of the instance's commands pass before such a fault strikes, and how many it strikes."},
	{"freeze, crash", "The instance stands still until the step heal, or for good."},
	{"lose-key", "The node forgets the key, as after a restart or an eviction."},
}
