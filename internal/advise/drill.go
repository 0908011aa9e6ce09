package advise

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
)

// A drill is a trial of a design under a fault, with the recommended times. It
// measures no speed.

const (
	// drillStart is when a drill's fault strikes.
	drillStart = 500 * time.Millisecond
	// replicaLag is how long replication is cut before a master is lost.
	replicaLag = 300 * time.Millisecond
)

// restartTime is how long a server may take to start and grant locks, with room
// for a container on a slow machine.
func (a *Adviser) restartTime() time.Duration { return a.plusAddedLatency(5 * time.Second) }

// electionTime is how long it may take to replace a master, with the quick
// failure detection of a trial, and to attach the other replica to the new one.
func (a *Adviser) electionTime() time.Duration { return a.plusAddedLatency(5 * time.Second) }

// plusAddedLatency adds to a time what the user's disk and network can cost a recovery.
func (a *Adviser) plusAddedLatency(base time.Duration) time.Duration {
	return (base + 16*a.given.Servers.DiskLatency + 16*a.given.Servers.RTT).Round(time.Second)
}

// outageLimit is how long locks may be unavailable when one node dies.
func (a *Adviser) outageLimit(d Design, l Lease) time.Duration {
	switch {
	case d.hasSpare() && d.replicated():
		return a.electionTime()
	case d.hasSpare():
		return roundUp(time.Second + l.NodeTimeout)
	case d.replicated():
		return wholeSeconds(l.RestartDelay + a.restartTime() + a.electionTime())
	}
	return wholeSeconds(l.RestartDelay + a.restartTime())
}

// drills are the trials of a design under a fault. The first is the likeliest
// to break exclusion.
func (a *Adviser) drills(fault containers.FaultKind, d Design, l Lease) []experiment {
	switch fault {
	case containers.Stall:
		return []experiment{a.stall(d, l, drillStart)}
	case containers.ClockJump:
		return []experiment{a.clockJump(d, l, drillStart)}
	}
	var all []experiment
	// A probe restarts its node with no delay, and can fail over only to a replica.
	if !d.Delay && (fault != containers.Failover || d.replicated()) {
		all = append(all, a.probe(fault, d, l))
	}
	if fault != containers.Failover {
		all = append(all, a.restart(d, l, death(fault, d, drillStart, l.RestartDelay)))
	}
	if d.hasSpare() {
		all = append(all, a.lostMaster(d, l, drillStart, replicaLag))
	}
	return all
}

// probe leaves out the lease's TTL and node timeout, since its script has its own.
func (a *Adviser) probe(fault containers.FaultKind, d Design, l Lease) experiment {
	lasts := a.restartTime()
	if d.replicated() {
		lasts += 2 * a.electionTime()
	}
	return experiment{
		settings: a.common(d, l).with(settings{
			"name": "survives " + string(fault), "probe": string(fault), "expect": string(result.Held), "ttl": "", "node-timeout": "",
		}),
		purpose: "The fault strikes one holder at the worst moments. No second holder gets in.",
		lasts:   lasts, judge: judgeProbe,
	}
}

// death is a kill or a power loss of node 1. With no append-only file the two are
// the same, and a kill can be done on any system.
func death(kind containers.FaultKind, d Design, at, down time.Duration) bench.Fault {
	if d.Fsync == containers.FsyncOff {
		kind = containers.Kill
	}
	return bench.Fault{Fault: containers.Fault{Kind: kind, Node: 1}, At: at, For: down}
}

// restart has a master die and come back. RedLock's first instance is cut off
// from the last masters, so that it holds its locks by a bare majority. That
// instance then has no majority while the node is down, so the outage is not judged.
func (a *Adviser) restart(d Design, l Lease, fault bench.Fault) experiment {
	faults, limit := []bench.Fault{fault}, a.outageLimit(d, l)
	window := wholeSeconds(fault.At + max(fault.For+a.restartTime(), limit))
	if d.votes() {
		for node := d.masters()/2 + 2; node <= d.masters(); node++ {
			faults = append(faults, bench.Fault{Fault: containers.Fault{Kind: containers.Partition, Node: node, Instances: []int{1}}, For: window})
			limit = 0
		}
	}
	e := a.loadWithFaults(string(fault.Kind)+" and restart", d, l, window, limit, faults...)
	e.purpose = "A master dies under load, and is back as soon as the design allows. No second holder gets in."
	return e
}

// lostMaster keeps a master down for longer than locks may be unavailable, so the
// other nodes have to grant them.
func (a *Adviser) lostMaster(d Design, l Lease, at, lag time.Duration) experiment {
	limit := a.outageLimit(d, l)
	fault := death(containers.Kill, d, at, max(l.RestartDelay, wholeSeconds(limit+time.Second)))
	if d.replicated() {
		fault.Kind, fault.Lag = containers.Failover, lag
	}
	e := a.loadWithFaults("a master stays down", d, l, wholeSeconds(at+fault.Lag+fault.For+time.Second), limit, fault)
	e.purpose = "A master stays down, and the other nodes go on granting."
	return e
}

// loadWithFaults runs the user's work through faults. However short that work is, a
// witness of the trial holds a key on the struck node for most of a lease.
func (a *Adviser) loadWithFaults(name string, d Design, l Lease, window, outageLimit time.Duration, faults ...bench.Fault) experiment {
	// Drills share the machine, so a high rate is lowered, and the keys with it.
	share := min(1, leastRate/a.load.Rate)
	keys := a.load.Keys
	keys.Count = int(math.Ceil(share * float64(keys.Count)))
	e := a.underLoad(name, d, l, window)
	e.settings = e.settings.with(settings{
		"rate": strconv.FormatFloat(min(a.load.Rate, leastRate), 'f', -1, 64), "keys": keys.String(),
		"clients": strconv.Itoa(max(20, roundCount(share*float64(a.load.Clients)))), "instances": "2",
		"timeout": (a.load.Timeout + window).String(), "fault": faultSetting(faults...),
		"require": when(outageLimit > 0, "unavailable<"+outageLimit.String()),
	})
	e.judge, e.outageLimit = judgeDrill, outageLimit
	return e
}

func faultSetting(faults ...bench.Fault) string {
	var specs []string
	for _, fault := range faults {
		specs = append(specs, fault.String())
	}
	return strings.Join(specs, "; ")
}

// contendedKey keeps one key held, with a rival waiting, through a fault.
func (a *Adviser) contendedKey(name string, d Design, l Lease, hold, after time.Duration, fault bench.Fault) experiment {
	window := fault.At + after
	return experiment{
		settings: a.common(d, l).with(settings{
			"name": name, "keys": "1", "clients": "2", "instances": "2", "hold": hold.String(),
			"duration": window.String(), "timeout": (hold + l.TTL + leastTimeout).Round(time.Second).String(), "fault": faultSetting(fault),
		}),
		lasts: leastWarmup + window + 2*hold,
	}
}

// crash times how long a holder that dies blocks the others. One that dies at
// once leaves the longest lease behind.
func (a *Adviser) crash(d Design, l Lease) experiment {
	e := a.contendedKey("crashed holder", d, l, time.Millisecond, time.Second, bench.Fault{Fault: containers.Fault{Kind: containers.Crash}, At: drillStart})
	limit, why := a.demands.MaxBlocked, ""
	if short := l.TTL * 3 / 2; d.reliesOnOwnRenewal(l) && short < limit {
		// A lock that only takes a longer TTL than it is given also keeps its key for two TTLs.
		limit, why = short, "; the lock seems to take a longer TTL than it is given, rather than renew"
	}
	e.settings["require"] = fmt.Sprintf("recovery<=%v", limit)
	e.purpose = "A holder dies, and its key is free again in time."
	e.lasts = max(e.lasts, leastWarmup+drillStart+l.TTL)
	e.judge = func(t *result.Trial) finding { return judgeCrash(t, span(limit)+why) }
	return e
}

// longHold is the p99 of the user's work, or least if that is longer.
func (a *Adviser) longHold(least time.Duration) time.Duration {
	return max(least, tidy(a.work.Quantile(0.99).Round(time.Millisecond)))
}

// stall freezes a holder, at the end of its work, until a rival has its key.
func (a *Adviser) stall(d Design, l Lease, at time.Duration) experiment {
	hold, frozen := a.longHold(10*time.Millisecond), l.TTL+2*time.Second
	fault := bench.Fault{Fault: containers.Fault{Kind: containers.Stall}, At: at, For: frozen}
	return allowOverlaps(a.contendedKey("frozen holder", d, l, hold, wholeSeconds(at+hold+frozen+time.Second/2)-at, fault))
}

// clockJump expires every key of a node. There are enough keys that the node of
// a cluster has some, and their holds end at different times.
func (a *Adviser) clockJump(d Design, l Lease, at time.Duration) experiment {
	if !d.Fence {
		return a.probe(containers.ClockJump, d, l)
	}
	// A hold must last long enough for a rival to notice that the key is free.
	hold := a.longHold(min(l.TTL/2, 500*time.Millisecond))
	fault := bench.Fault{Fault: containers.Fault{Kind: containers.ClockJump, Node: 1, By: l.TTL}, At: at}
	e := a.contendedKey("clock jump", d, l, hold, time.Second, fault)
	e.settings = e.settings.with(settings{"keys": "16", "clients": "32", "hold": fmt.Sprintf("p10=%v p90=%v max=%[2]v", tidy(hold/4), hold)})
	return allowOverlaps(e)
}

// allowOverlaps lets holders overlap, provided that fencing stops the harm.
func allowOverlaps(e experiment) experiment {
	e.settings = e.settings.with(settings{"expect": string(result.Any), "require": "oversold=0, fence-regressions=0, lock-faults=0"})
	e.judge, e.purpose = judgeFencing, "A holder loses its key unawares, and fencing stops its write."
	return e
}
