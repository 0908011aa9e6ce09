package advise

import (
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/bench/result"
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
	// purpose tells a reader of the plan what the trial must show.
	purpose string
	// ownWork means that holders do the user's work.
	ownWork bool
	// ownRenewal means that an outside lock must renew to cover that work, so that an
	// overrun is the lock's failure.
	ownRenewal bool
	// lasts is a guess at its time once the servers are up.
	lasts time.Duration
	judge func(*result.Trial) finding
	// outageLimit, if not 0, is how long locks may be unavailable in it.
	outageLimit time.Duration
}

func (e experiment) same(other experiment) bool { return maps.Equal(e.settings, other.settings) }

// common are the settings of every trial of a design.
func (a *Adviser) common(d Design, l Lease) settings {
	s := settings{
		"lock": d.lockSetting(), "topology": d.topology(), "fsync": string(d.Fsync),
		"ack": when(d.Wait, string(lockimpl.AckWait)), "replicas": when(d.replicated(), strconv.Itoa(d.replicas())),
		"fence": when(d.Fence && !d.lock.outside, "on"), "renew": when(l.Renew && !d.lock.outside, "on"),
		"ttl": l.TTL.String(), "node-timeout": when(l.NodeTimeout > 0, l.NodeTimeout.String()),
	}
	for _, name := range []string{"waiting", "rtt", "disk-latency", "seed"} {
		s[name] = a.givenText(name)
	}
	return s
}

// underLoad runs the user's load against their objective.
func (a *Adviser) underLoad(name string, d Design, l Lease, window time.Duration) experiment {
	load := a.load
	return experiment{
		settings: a.common(d, l).with(settings{
			"name": name, "hold": a.work.setting(), "require": a.objective(),
			"rate": strconv.FormatFloat(load.Rate, 'f', -1, 64), "arrivals": a.givenText("arrivals"),
			"keys": load.Keys.String(), "skew": a.givenText("skew"),
			"clients": strconv.Itoa(load.Clients), "instances": a.givenText("instances"),
			"warmup": load.Warmup.String(), "duration": window.String(), "timeout": load.Timeout.String(),
		}),
		ownWork: true, ownRenewal: d.reliesOnOwnRenewal(l),
		lasts: load.Warmup + window + min(load.Timeout, a.work.Quantile(0.999)), judge: a.judgeLoad,
	}
}

// screening is a design's first load. It gives RedLock's nodes ample time, so that
// their slowest answers are measured rather than cut off.
func (a *Adviser) screening(d Design, l Lease) experiment {
	if l.NodeTimeout > 0 {
		l.NodeTimeout = max(l.NodeTimeout, roundUp(l.TTL/4))
	}
	return a.underLoad("load", d, l, a.load.Duration)
}

// confirmation is the load again, for longer and with a seed not used before.
func (a *Adviser) confirmation(d Design, l Lease) experiment {
	e := a.underLoad("confirmation", d, l, 2*a.load.Duration)
	e.settings["seed"], e.purpose = a.freshSeed(), "Your load, against your limit on the wait for a lock."
	return e
}

func (a *Adviser) freshSeed() string { return strconv.FormatInt((a.load.Seed+1)%math.MaxInt32, 10) }
