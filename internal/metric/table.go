package metric

import (
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

type trial = result.Trial

// All has a row for each metric. Tables and benchfmt keep this order.
var All = append([]Metric{
	speed(Metric{Name: "seconds", HigherIsBetter: true}, func(t *trial) float64 { return t.Seconds }),
	speed(Metric{Name: "grants", HigherIsBetter: true}, func(t *trial) float64 { return float64(t.Grants) }),
	speed(Metric{Name: "grants-per-second", Threshold: "grants-per-second", Benchfmt: "grants/s", Heading: "grants/s", HigherIsBetter: true}, func(t *trial) float64 { return t.GrantsPerSecond }),

	percentile(acquire, 50, Metric{Threshold: "p50", Heading: "p50", Benchfmt: "p50-ns"}),
	percentile(acquire, 90, Metric{Threshold: "p90", Heading: "p90", NoCSV: true}),
	percentile(acquire, 95, Metric{Threshold: "p95", Heading: "p95", NoCSV: true}),
	percentile(acquire, 99, Metric{Threshold: "p99", Heading: "p99", Benchfmt: "p99-ns"}),
	percentile(acquire, 99.9, Metric{Threshold: "p99.9", Heading: "p99.9", Detail: true}),
	percentile(acquire, 99.99, Metric{Threshold: "p99.99", Heading: "p99.99", NoCSV: true}),
	percentile(acquire, 100, Metric{Threshold: "max", Heading: "max"}),
	percentile(service, 50, Metric{Heading: "svc p50", Detail: true}),
	percentile(service, 99, Metric{Benchfmt: "service-p99-ns", Heading: "svc p99"}),
	percentile(service, 99.9, Metric{}),
	percentile(service, 100, Metric{}),
	percentile(lag, 50, Metric{}),
	percentile(lag, 99, Metric{Heading: "lag p99", Detail: true}),
	percentile(lag, 99.9, Metric{}),
	percentile(lag, 100, Metric{}),

	cost(Metric{Name: "commands-per-grant", Benchfmt: "commands/op", Heading: "commands", Table: CostTable}, func(t *trial) float64 { return t.Cost.CommandsPerGrant }),
	cost(Metric{Name: "round-trips-per-grant", Benchfmt: "roundtrips/op", Heading: "round trips", Table: CostTable}, func(t *trial) float64 { return t.Cost.RoundTripsPerGrant }),
	cost(Metric{Name: "server-commands-per-grant", NoCSV: true, Heading: "server commands"}, func(t *trial) float64 { return t.Cost.ServerCommandsPerGrant }),
	speed(Metric{Name: "allocs-per-grant", Benchfmt: "allocs/op", Heading: "allocations"}, func(t *trial) float64 { return t.Cost.AllocsPerGrant }),
	speed(Metric{Name: "client-cpu", Heading: "client cores", Table: CostTable}, func(t *trial) float64 { return t.Cost.ClientCPU }),
	cost(Metric{Name: "server-cpu", Heading: "server cores", Table: CostTable}, func(t *trial) float64 { return t.Cost.ServerCPU }),
	percentile(hold, 50, Metric{Heading: "hold p50", Table: CostTable}),
	percentile(hold, 99, Metric{Heading: "hold p99", Table: CostTable}),
	percentile(hold, 99.9, Metric{}),
	percentile(hold, 100, Metric{}),
	percentile(release, 50, Metric{}),
	percentile(release, 99, Metric{Heading: "release p99", Table: CostTable}),
	percentile(release, 99.9, Metric{}),
	percentile(release, 100, Metric{}),
	speed(Metric{Name: "fairness", Threshold: "fairness", Heading: "fairness", Table: CostTable, HigherIsBetter: true}, func(t *trial) float64 { return t.Fairness }),

	availability(Metric{Name: "unavailable-ms", Threshold: "unavailable", Benchfmt: "unavailable-ns", Heading: "unavailable", Table: AvailabilityTable}, func(t *trial) float64 { return t.UnavailableMS }),
	availability(Metric{Name: "recovery-ms", Threshold: "recovery", Heading: "to recover", Table: AvailabilityTable}, func(t *trial) float64 { return t.RecoveryMS }),
	{Name: "outages", Unit: Number, unmeasured: unmonitored, Read: func(t *trial) float64 { return float64(len(t.Outages)) }},

	count(Metric{Name: "unserved", NoCSV: true, Threshold: "gave-up", Benchfmt: "unserved", untested: noRequests}, unserved),
	count(Metric{Name: "gave-up", Heading: "gave up", Table: AttemptsTable}, func(t *trial) int64 { return t.Attempts.GaveUp }),
	count(Metric{Name: "never-started", Heading: "never started", Table: AttemptsTable}, func(t *trial) int64 { return t.Attempts.NeverStarted }),
	count(Metric{Name: "attempts-busy", Heading: "busy", Table: AttemptsTable, Detail: true}, func(t *trial) int64 { return t.Attempts.Busy }),
	count(Metric{Name: "attempts-timeout", Heading: "timeout", Table: AttemptsTable}, func(t *trial) int64 { return t.Attempts.Timeout }),
	count(Metric{Name: "attempts-no-quorum", Heading: "no quorum", Table: AttemptsTable}, func(t *trial) int64 { return t.Attempts.NoQuorum }),
	count(Metric{Name: "attempts-server-error", Heading: "error", Table: AttemptsTable}, func(t *trial) int64 { return t.Attempts.ServerError }),
	count(Metric{Name: "attempts-unknown", Heading: "unknown", Table: AttemptsTable}, func(t *trial) int64 { return t.Attempts.Unknown }),
	count(Metric{Name: "releases-not-held", Heading: "not held", Table: AttemptsTable, Detail: true}, func(t *trial) int64 { return t.Attempts.NotHeld }),
	count(Metric{Name: "releases-failed", Heading: "bad release", Table: AttemptsTable}, func(t *trial) int64 { return t.Attempts.ReleaseFailed }),

	safetyCount(Metric{Name: "violations", Threshold: "violations", Benchfmt: "violations", Heading: "violations"}, func(t *trial) int64 { return t.Violations }),
	safetyCount(Metric{Name: "oversold", Threshold: "oversold", Heading: "oversold"}, func(t *trial) int64 { return t.Oversold }),
	count(Metric{Name: "sold", Threshold: "sold", Heading: "sold", HigherIsBetter: true, unmeasured: salesUncounted}, func(t *trial) int64 { return t.Sold }),
	count(Metric{Name: "unsold"}, func(t *trial) int64 { return t.Unsold }),
	count(Metric{Name: "turned-away", Heading: "turned away"}, func(t *trial) int64 { return t.TurnedAway }),
	{Name: "sold-out-ms", Unit: Millis, unmeasured: neverSoldOut, Read: func(t *trial) float64 { return t.SoldOutMS }},
	{Name: "peak-backlog", Threshold: "backlog", Unit: Number, unmeasured: noStages, understated: shed, Read: func(t *trial) float64 { return float64(t.Backlog.Peak) }},
	{Name: "drain-ms", Threshold: "drain", Unit: Millis, unmeasured: noStages, understated: undrained, Read: func(t *trial) float64 { return t.Backlog.DrainMS }},
	safetyCount(Metric{Name: "deadlocks", Threshold: "deadlocks", Heading: "deadlocks", Table: ExclusionTable}, func(t *trial) int64 { return t.Deadlocks }),
	safetyCount(Metric{Name: "lock-faults", Threshold: "lock-faults"}, func(t *trial) int64 { return t.LockFaults() }),
	safetyCount(Metric{Name: "unexplained", NoCSV: true, Threshold: "unexplained"}, func(t *trial) int64 { return t.Causes[result.Unexplained] }),
	count(Metric{Name: "checked-grants", Heading: "grants", HigherIsBetter: true}, func(t *trial) int64 { return t.Exposure.Grants }),
	count(Metric{Name: "contended-grants", Heading: "contended", HigherIsBetter: true}, func(t *trial) int64 { return t.Exposure.Contended }),
	count(Metric{Name: "challenges", Heading: "challenges", Table: ExclusionTable, Detail: true, HigherIsBetter: true}, func(t *trial) int64 { return t.Exposure.Challenges }),
	count(Metric{Name: "tokens", NoCSV: true, HigherIsBetter: true}, func(t *trial) int64 { return t.Exposure.Tokens }),
	count(Metric{Name: "renewed", NoCSV: true, HigherIsBetter: true}, func(t *trial) int64 { return t.Exposure.Renewed }),
	count(Metric{Name: "holds-struck", Heading: "struck", Table: ExclusionTable, HigherIsBetter: true}, func(t *trial) int64 { return t.Exposure.Struck }),
	safetyCount(Metric{Name: "leaked-keys", Threshold: "leaked-keys", Heading: "leaked", Table: ExclusionTable}, func(t *trial) int64 { return t.LeakedKeys }),
	safetyCount(Metric{Name: "fenced-off", Heading: "fenced off", Table: ExclusionTable, Detail: true}, func(t *trial) int64 { return t.FencedOff }),
	count(Metric{Name: "fence-regressions", Threshold: "fence-regressions", Heading: "tokens out of order", Table: ExclusionTable, Detail: true, untested: noTokens}, func(t *trial) int64 { return t.FenceRegressions }),
	safetyCount(Metric{Name: "leases-lost", Heading: "leases lost", Table: ExclusionTable, Detail: true}, func(t *trial) int64 { return t.LeasesLost }),
}, lists.Map(result.Causes, causeCount)...)
