package advise

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// settings are those of one trial, as a user would type them. "" leaves one out.
type settings map[string]string

func (s settings) with(more settings) settings {
	s = maps.Clone(s)
	maps.Copy(s, more)
	return s
}

// experiment is a trial, and how to read its result.
type experiment struct {
	settings settings
	// ownWork means that holders do the user's work.
	ownWork bool
	// lasts is a guess at its time once the servers are up.
	lasts time.Duration
	judge func(*result.Trial) finding
}

// common are the settings of every trial of a design.
func (a *Adviser) common(d Design, l Lease) settings {
	s := settings{
		"lock": string(d.Lock), "topology": d.topology(), "fsync": string(d.Fsync),
		"ack": when(d.Wait, string(lockimpl.AckWait)), "fence": when(d.Fence, "on"), "renew": when(l.Renew, "on"),
		"ttl": l.TTL.String(), "node-timeout": when(l.NodeTimeout > 0, l.NodeTimeout.String()),
	}
	for _, name := range []string{"waiting", "rtt", "disk-latency", "seed"} {
		s[name] = a.text(name)
	}
	return s
}

// underLoad runs the user's load against their objective.
func (a *Adviser) underLoad(name string, d Design, l Lease, window time.Duration) experiment {
	load := a.load
	return experiment{
		settings: a.common(d, l).with(settings{
			"name": name, "hold": a.work.setting(), "require": a.objective(),
			"rate": strconv.FormatFloat(load.Rate, 'f', -1, 64), "arrivals": a.text("arrivals"),
			"keys": load.Keys.String(), "skew": a.text("skew"),
			"clients": strconv.Itoa(load.Clients), "instances": a.text("instances"),
			"warmup": load.Warmup.String(), "duration": window.String(), "timeout": load.Timeout.String(),
		}),
		ownWork: true, lasts: load.Warmup + window + min(load.Timeout, a.work.Quantile(0.999)), judge: a.judgeLoad,
	}
}

// screening gives RedLock's nodes ample time, so that their slowest answers are
// measured rather than cut off.
func (a *Adviser) screening(d Design, l Lease) experiment {
	if l.NodeTimeout > 0 {
		l.NodeTimeout = max(l.NodeTimeout, l.TTL/4)
	}
	return a.underLoad("load", d, l, a.load.Duration)
}

// confirmation is the load again, for longer and with a seed not used before.
func (a *Adviser) confirmation(d Design, l Lease) experiment {
	e := a.underLoad("confirmation", d, l, 2*a.load.Duration)
	e.settings["seed"] = strconv.FormatInt((a.load.Seed+1)%math.MaxInt32, 10)
	return e
}

// drillStart is when a drill's fault strikes: once holders are at work.
const drillStart = 300 * time.Millisecond

// drill keeps every key held, with rivals waiting, so that a fault cannot fall
// between holds. It measures no speed.
func (a *Adviser) drill(name string, d Design, l Lease, window time.Duration, more settings) experiment {
	hold := min(l.TTL/2, time.Second)
	return experiment{
		settings: a.common(d, l).with(settings{
			"name": name, "keys": "1", "clients": "2", "instances": "2", "hold": hold.String(),
			"duration": (drillStart + window).String(),
		}).with(more),
		lasts: leastWarmup + drillStart + window + 2*hold,
	}
}

func faultSpec(kind containers.FaultKind, format string, args ...any) string {
	return strings.TrimSpace(fmt.Sprintf("%s at=%v %s", kind, drillStart, fmt.Sprintf(format, args...)))
}

// crash times how long a holder that dies blocks the others.
func (a *Adviser) crash(d Design, l Lease) experiment {
	e := a.drill("crashed holder", d, l, time.Second, settings{
		"hold": "1ms", "fault": faultSpec(containers.Crash, ""), "timeout": (l.TTL + leastTimeout).String(),
		"require": fmt.Sprintf("recovery<=%v", a.demands.MaxBlocked),
	})
	e.lasts, e.judge = max(e.lasts, leastWarmup+drillStart+l.TTL), a.judgeCrash
	return e
}

// against is the hardest trial that there is of a design under a fault.
func (a *Adviser) against(fault containers.FaultKind, d Design, l Lease) (e experiment) {
	name := "survives " + string(fault)
	harmless := settings{"expect": string(result.Any), "require": "oversold=0"}
	switch {
	case fault == containers.Stall:
		frozen := l.TTL + 2*time.Second
		e = a.drill(name, d, l, frozen+time.Second/2, harmless.with(settings{"hold": "10ms", "fault": faultSpec(fault, "for=%v", frozen)}))
		e.judge = judgeFencing
	case fault == containers.ClockJump && d.Fence:
		// Enough keys that the node of a cluster has some, and not all at the end of a hold.
		e = a.drill(name, d, l, time.Second, harmless.with(staggered(l)).with(settings{"fault": faultSpec(fault, "by=%v", l.TTL)}))
		e.judge = judgeFencing
	case fault == containers.Failover && !d.replicated():
		// Nothing is promoted here: the other nodes must carry on by themselves.
		const down = 3 * time.Second
		e = a.drill(name, d, l, down, staggered(l).with(settings{
			"fault": faultSpec(containers.Kill, "node=1 for=%v", down), "require": fmt.Sprintf("unavailable<%v", down*2/3),
		}))
		e.judge = judgeDrill
	case d.Delay && !needsFence(fault):
		// Cut off from the last nodes, one instance holds its locks by a bare majority.
		faults := []string{faultSpec(fault, "node=1 for=%v", l.RestartDelay)}
		window := l.RestartDelay + 2*time.Second
		for node := d.Nodes/2 + 2; node <= d.Nodes; node++ {
			faults = append(faults, fmt.Sprintf("%s at=0s node=%d instances=1 for=%v", containers.Partition, node, window))
		}
		e = a.drill(name, d, l, window, staggered(l).with(settings{"fault": strings.Join(faults, "; ")}))
		e.judge = judgeDrill
	default:
		// A probe brings its own times.
		e.settings = a.common(d, l).with(settings{"name": name, "probe": string(fault), "expect": string(result.Held), "ttl": "", "node-timeout": ""})
		e.lasts, e.judge = 4*time.Second, judgeProbe
	}
	return e
}

// staggered holds many keys for different times, so that some hold is young
// whenever a fault strikes.
func staggered(l Lease) settings {
	longest := min(l.TTL/2, time.Second)
	return settings{"keys": "16", "clients": "32", "hold": fmt.Sprintf("p10=%v p90=%v max=%[2]v", longest/4, longest)}
}
