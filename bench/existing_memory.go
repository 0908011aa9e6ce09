package bench

import (
	"fmt"
	"math"
	"runtime"

	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// What a server spends on a trial, in bytes, at the most.
const (
	// keyBytes is a lock or a counter, with its expiry and its part of two hash
	// tables while they grow.
	keyBytes = 256
	// keysPerLock is the most that a known library takes on one server.
	keysPerLock = 3
	// waiterBytes allows each waiter a queue of its own.
	waiterBytes = 512
	// connectionBytes is a client with its query and reply buffers.
	connectionBytes = 64 << 10
	// marginBytes is for scripts, the statistics of commands, and the application.
	marginBytes = 2 << 20
	// blindBytes bounds the counters on a server that does not report its memory.
	blindBytes = 1 << 20
)

const (
	// fastestGrants, a second, is more than one master can make.
	fastestGrants = 1_000_000
	// pipelinedConnections is the most that an instance has to one master.
	pipelinedConnections = 7
	// spareClients are lockbench's own, beside those of the load.
	spareClients = 16
)

// memoryNeed is the most memory that a trial takes on one master, in bytes.
type memoryNeed struct {
	locks, connections, margin int64
	// counters are for the load's keys, and witnessCounters for the fresh keys
	// that witnesses take while the load gets no grant.
	counters, witnessCounters int64
}

func (r *run) memoryNeed(master existing.Memory) memoryNeed {
	load := r.Load
	clients := int64(load.Clients + spareClients)
	need := memoryNeed{locks: clients * keysPerLock * keyBytes, margin: marginBytes + master.Backlog}
	if load.Waiting == workloads.Queue {
		need.locks += clients * waiterBytes
	}
	if r.Params.Fence {
		length := load.Warmup + load.Duration
		need.witnessCounters = int64(min(load.Instances, monitoredInstances)) * int64(length/minAskPeriod) * keyBytes
		rate := fastestGrants / master.Share
		if load.Rate > 0 {
			rate = min(rate, load.Rate)
		}
		touched := min(float64(r.keys.load), rate*length.Seconds())
		need.counters = int64(math.Ceil(touched*master.Share)) * keyBytes
	}
	connections := load.Clients + load.Instances // one each, and a subscription
	switch lockimpl.Transport(r.Params.Transport) {
	case lockimpl.Pipelined:
		connections = min(connections, load.Instances*pipelinedConnections)
	case lockimpl.Pool:
		connections = min(connections, load.Instances*(10*runtime.GOMAXPROCS(0)+1)) // go-redis's default
	}
	need.connections = int64(connections+spareClients) * connectionBytes
	return need
}

// check refuses a trial that may not fit.
func (need memoryNeed) check(master existing.Memory) error {
	mb := existing.Megabytes
	if !master.Known && need.counters > blindBytes {
		return fmt.Errorf("refused: the trial's fencing counters may take %s on %s, which does not say how much memory it has free; allow +info, or use at most %d keys",
			mb(need.counters), master.Addr, blindBytes/keyBytes)
	}
	counters := need.counters + need.witnessCounters
	total := need.locks + counters + need.connections + need.margin
	if master.Limit == 0 || total <= master.Free {
		return nil
	}
	harm := "evict the application's keys"
	if master.Policy == "noeviction" {
		harm = "make the application's writes fail"
	}
	fix := fmt.Sprintf("raise maxmemory by %s, or use a server with more room", mb(total-master.Free))
	if need.margin+spareClients*connectionBytes < master.Free {
		fix = "use fewer keys, clients or instances, " + fix
	}
	return fmt.Errorf("refused: %s has %s free of its maxmemory of %s, and the trial may take %s (locks %s, fencing counters %s, connections %s, margin %s), which under %s would %s; %s",
		master.Addr, mb(master.Free), mb(master.Limit), mb(total), mb(need.locks), mb(counters), mb(need.connections), mb(need.margin), master.Policy, harm, fix)
}
