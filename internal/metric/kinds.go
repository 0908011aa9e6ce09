package metric

import (
	"cmp"
	"fmt"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/wording"
)

// Each of these functions completes a row of All with what its kind of metric shares.

// speed is a figure of the measured window.
func speed(m Metric, read func(*trial) float64) Metric {
	m.Unit, m.Read = Number, read
	m.speed, m.untested = true, noRequests
	return m
}

// cost is a speed that is stored as 0 where lockbench cannot see it.
func cost(m Metric, read func(*trial) float64) Metric {
	m.unmeasured = func(t *trial) string { return wording.When(read(t) == 0, "lockbench could not count it") }
	return speed(m, read)
}

// percentiles reads each percentile that a result stores.
var percentiles = map[float64]func(*result.Latency) float64{
	50:    func(l *result.Latency) float64 { return l.P50 },
	90:    func(l *result.Latency) float64 { return l.P90 },
	95:    func(l *result.Latency) float64 { return l.P95 },
	99:    func(l *result.Latency) float64 { return l.P99 },
	99.9:  func(l *result.Latency) float64 { return l.P999 },
	99.99: func(l *result.Latency) float64 { return l.P9999 },
	100:   func(l *result.Latency) float64 { return l.Max },
}

// percentile is one point of a latency, named like "acquire-p99-ms".
func percentile(l Latency, p float64, m Metric) Metric {
	read := percentiles[p]
	m = speed(m, func(t *trial) float64 { return read(l.Of(t)) })
	m.Unit, m.Percentile = Millis, p
	m.Name = fmt.Sprintf("%s-p%v-ms", l.Name, p)
	if p == 100 {
		m.Name = l.Name + "-max-ms"
	}
	m.unmeasured = func(t *trial) string { return wording.When(l.Of(t).Count == 0, "it has no samples") }
	if l.Name == acquire.Name {
		// A request that gave up is counted with its timeout, which must not pass for a short wait.
		m.understated = func(t *trial) string {
			beyond := float64(t.Acquire.Count) * (1 - p/100)
			return wording.When(float64(unserved(t)) > beyond, wording.Count(unserved(t), "request")+" never got the lock")
		}
	}
	return m
}

// availability is a time in which the lock could not grant.
func availability(m Metric, read func(*trial) float64) Metric {
	m.Unit, m.Read = Millis, read
	m.untested = unmonitored
	m.unmeasured = func(t *trial) string {
		// Earlier releases measured it only under faults, and did not record that they had.
		if t.UnavailableMS > 0 || t.RecoveryMS > 0 || !t.Params.Scripted() && t.Struck() {
			return ""
		}
		return unmonitored(t)
	}
	m.understated = func(t *trial) string { return wording.When(t.Unrecovered, "it never recovered") }
	return m
}

// count is a number of events. It is true of any trial, even one that failed.
func count(m Metric, read func(*trial) int64) Metric {
	m.Unit = Count
	m.Read = func(t *trial) float64 { return float64(read(t)) }
	return m
}

// safetyCount is a count whose 0 proves nothing unless some lock was granted.
func safetyCount(m Metric, read func(*trial) int64) Metric {
	m.untested = noGrants
	return count(m, read)
}

func causeCount(cause result.Cause) Metric {
	return safetyCount(Metric{Name: "cause-" + string(cause)}, func(t *trial) int64 { return t.Causes[cause] })
}

func unserved(t *trial) int64 { return t.Attempts.GaveUp + t.Attempts.NeverStarted }

func noRequests(t *trial) string {
	if t.Params.Scripted() {
		return "a scripted trial has no load"
	}
	return wording.When(t.Acquire.Count == 0, "no request ended in the measured window")
}

func noGrants(t *trial) string {
	return wording.When(t.Exposure.Grants == 0 && t.Violations == 0, "no lock was granted")
}

// noTokens also goes by the setting, since earlier releases did not count tokens.
func noTokens(t *trial) string {
	fenced := t.Exposure.Tokens > 0 || t.FenceRegressions > 0 || t.Params.Fence
	return cmp.Or(noGrants(t), wording.When(!fenced, "the lock gave no fencing token"))
}

func unmonitored(t *trial) string {
	return wording.When(!t.AvailabilityMeasured, "the lock was not monitored for outages")
}

func neverSoldOut(t *trial) string {
	return wording.When(t.SoldOutMS == 0, "the stock did not run out")
}

func noStages(t *trial) string { return wording.When(len(t.Stages) == 0, "the rate has no stages") }

// shed keeps a backlog that timeouts cut down from passing for a short one.
func shed(t *trial) string {
	return wording.When(t.Backlog.Shed, wording.Count(unserved(t), "request")+" never got the lock")
}

func undrained(t *trial) string {
	return cmp.Or(shed(t), wording.When(t.Backlog.Undrained, "the backlog had not drained when the arrivals stopped"))
}

// salesUncounted is so of earlier releases' results, and of a store that could not be read.
func salesUncounted(t *trial) string {
	return wording.When(t.Sold == 0 && t.TurnedAway == 0, "the store counted no sale")
}
