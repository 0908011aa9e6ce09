package compare

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
)

// mostEvidence bounds the violations that a pooled trial tells in full.
const mostEvidence = 10

// pool makes one trial of several that ran one after another. Latencies are those
// of all their samples. Trials that followed a script add only to its safety.
func pool(parts []*result.Trial) *result.Trial {
	safety := result.SafetyOf(parts...)
	whole := &result.Trial{
		Params: parts[0].Params, Deployment: parts[0].Deployment, Library: parts[0].Library, Expected: result.Held, Warnings: []string{},
		Violations: safety.Violations, Causes: safety.Causes, Exposure: safety.Exposure, Oversold: safety.Oversold,
		FencedOff: safety.FencedOff, FenceRegressions: safety.FenceRegressions, LeasesLost: safety.LeasesLost, LeakedKeys: safety.LeakedKeys,
	}
	var timed []*result.Trial
	for _, part := range parts {
		whole.Error = cmp.Or(whole.Error, part.Error)
		whole.HoldsCut, whole.OverrunsCut = whole.HoldsCut+part.HoldsCut, whole.OverrunsCut+part.OverrunsCut
		whole.Evidence = append(whole.Evidence, part.Evidence[:min(len(part.Evidence), mostEvidence-len(whole.Evidence))]...)
		for _, reason := range part.Untested {
			if !slices.Contains(whole.Untested, reason) {
				whole.Untested = append(whole.Untested, reason)
			}
		}
		if part.Params.Duration != "" {
			timed = append(timed, part)
			whole.Seconds += part.Seconds
			whole.Grants += part.Grants
			whole.Attempts.Add(part.Attempts)
			whole.UnavailableMS += part.UnavailableMS
			whole.RecoveryMS, whole.Unrecovered = max(whole.RecoveryMS, part.RecoveryMS), whole.Unrecovered || part.Unrecovered
		}
	}
	if len(timed) > 0 {
		whole.GrantsPerSecond = result.Ratio(float64(whole.Grants), whole.Seconds)
		whole.Fairness = result.Median(metric{read: func(t *result.Trial) float64 { return t.Fairness }}.values(timed))
		whole.Params = timed[0].Params
		whole.AvailabilityMeasured = !slices.ContainsFunc(timed, func(t *result.Trial) bool { return !t.AvailabilityMeasured })
		whole.Warnings = slices.Concat(whole.Warnings, timed[len(timed)-1].Warnings)
	}
	acquire := result.NewHistogram(3)
	var err error
	for _, part := range timed {
		err = cmp.Or(err, acquire.Add(part.Acquire))
	}
	if err == nil {
		whole.Acquire, err = acquire.Latency()
	}
	if err != nil {
		whole.Error = cmp.Or(whole.Error, err.Error())
	}
	whole.Judge()
	return whole
}
