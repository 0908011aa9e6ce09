package compare

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
)

// mostEvidence bounds the violations that a pooled trial tells in full.
const mostEvidence = 10

// pool makes one trial of several that ran one after another. Latencies are those
// of all their samples. Trials that followed a script add only to its safety.
func pool(parts []*result.Trial) *result.Trial {
	whole := result.Sum(parts...)
	whole.Params, whole.Deployment, whole.Library = parts[0].Params, parts[0].Deployment, parts[0].Library
	whole.Expected, whole.Warnings = result.Held, []string{}
	for _, part := range parts {
		whole.Error = cmp.Or(whole.Error, part.Error)
		room := mostEvidence - len(whole.Evidence)
		whole.Evidence = append(whole.Evidence, part.Evidence[:min(len(part.Evidence), room)]...)
	}
	// Only a load has a duration. The lone client whose costs are counted follows a script.
	loads := lists.Filter(parts, func(t *result.Trial) bool { return t.Params.Duration != "" })
	whole.Cost.CommandsPerGrant = perGrant(commands, loads)
	whole.Cost.ServerCommandsPerGrant = perGrant(serverCommands, loads)
	if err := setSpeed(&whole, loads); err != nil {
		whole.Error = cmp.Or(whole.Error, err.Error())
	}
	whole.Judge()
	return &whole
}

// perGrant is a count over all the grants of the loads that measured it.
func perGrant(count criterion, loads []*result.Trial) float64 {
	var total, grants float64
	for _, load := range loads {
		if each := count.Read(load); each > 0 {
			total += each * float64(load.Exposure.Grants)
			grants += float64(load.Exposure.Grants)
		}
	}
	return stats.Ratio(total, grants)
}

// setSpeed gives whole the speed and the availability of loads, one after another.
func setSpeed(whole *result.Trial, loads []*result.Trial) (err error) {
	sum := result.Sum(loads...)
	whole.Grants, whole.Attempts, whole.Unrecovered = sum.Grants, sum.Attempts, sum.Unrecovered
	if len(loads) == 0 {
		return nil
	}
	for _, load := range loads {
		startMS := 1000 * whole.Seconds
		for _, outage := range load.Outages {
			whole.Outages = append(whole.Outages, result.Outage{FromMS: startMS + outage.FromMS, ToMS: startMS + outage.ToMS})
		}
		whole.Seconds += load.Seconds
		whole.UnavailableMS += load.UnavailableMS
		whole.RecoveryMS = max(whole.RecoveryMS, load.RecoveryMS)
	}
	whole.Params = loads[0].Params
	whole.GrantsPerSecond = stats.Ratio(float64(whole.Grants), whole.Seconds)
	whole.Fairness = stats.Median(lists.Map(loads, func(t *result.Trial) float64 { return t.Fairness }))
	whole.AvailabilityMeasured = !slices.ContainsFunc(loads, func(t *result.Trial) bool { return !t.AvailabilityMeasured })
	whole.Warnings = append(whole.Warnings, loads[len(loads)-1].Warnings...)
	whole.Acquire, err = result.SumLatencies(lists.Map(loads, func(t *result.Trial) result.Latency { return t.Acquire })...)
	return err
}
