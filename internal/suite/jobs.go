package suite

import (
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/bench/search"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/scenario"
)

// Job is a trial to run.
type Job struct {
	Trial bench.Trial
	// Command repeats it alone.
	Command string
	// SeekCapacity makes it a search for the highest rate, of many trials.
	SeekCapacity bool
	// Run, if set, runs Trial in place of bench.Run.
	Run scenario.Runner
	// Search, if set, takes the place of Trial.
	Search *Search
	// Allowed waives a failure of a card's row.
	Allowed bool
	// Shared, if set, describes the trial's servers, which other jobs may use too.
	Shared *containers.Config
}

// Describe returns the Params that the job's result will have.
func (j Job) Describe() result.Params {
	if j.Search != nil {
		return j.Search.Params
	}
	return j.Trial.Describe()
}

// JobOf is one repetition of a combination. program is the command's name.
func JobOf(c *plan.Combination, repetition int, program string) Job {
	job := Job{Trial: c.Trial(repetition), Command: program + " run " + c.Flags(repetition), SeekCapacity: c.SeekCapacity}
	if c.ReusesServers() {
		job.Shared = &c.Servers
	}
	return job
}

// MatrixJobs has every combination once before any comes again, so that a slow spell
// of the machine does not fall on one alone. The jobs of a shard get their start times.
func MatrixJobs(matrix plan.Matrix, program string) ([]Job, error) {
	most := 0
	for _, c := range matrix {
		most = max(most, c.Repeat)
	}
	var jobs []Job
	for repetition := 1; repetition <= most; repetition++ {
		for _, c := range matrix {
			if repetition <= c.Repeat {
				jobs = append(jobs, JobOf(c, repetition, program))
			}
		}
	}
	trials := make([]*bench.Trial, len(jobs))
	for i := range jobs {
		trials[i] = &jobs[i].Trial
	}
	return jobs, inputError(plan.TakeSlots(trials))
}

// ScenarioJobs plays the scenarios on each of hosts, from which it takes only the
// runtime and the repetitions. command says how to repeat a scenario.
func ScenarioJobs(scenarios []scenario.Scenario, hosts plan.Matrix, command func(name string) string) ([]Job, error) {
	var jobs []Job
	for _, c := range hosts {
		for repetition := 1; repetition <= c.Repeat; repetition++ {
			for _, s := range scenarios {
				trials, err := s.Trials(c.Servers.Runtime)
				if err != nil {
					return nil, err
				}
				for _, trial := range trials {
					trial.Repetition = repetition
					trial.Params.Runtime, trial.Params.Image, trial.Params.Server = c.Host.Runtime, c.Host.Image, c.Host.Server
					jobs = append(jobs, Job{Trial: trial.Trial, Run: trial.Run, Command: command(s.Name)})
				}
			}
		}
	}
	return jobs, nil
}

// CardConfig is what the cards of one run share.
type CardConfig struct {
	// Command repeats them all.
	Command string
	// Budget and Seed are those of each lock's search.
	Budget time.Duration
	Seed   int64
	// Allow has the properties, and the ids of the rows, whose failures are waived.
	Allow []string
}

// CardJobs has the search and the rows of a card for each lock of the matrix, and the
// reasons why some do not apply.
func CardJobs(matrix plan.Matrix, config CardConfig) (jobs []Job, skipped []result.Skip) {
	subjects := subjectsOf(matrix)
	folders := scheduleFolders(lists.Map(subjects, func(s scenario.Subject) string { return s.Params.Name }))
	for i, subject := range subjects {
		hunt := &Search{Config: subject.Search(), Folder: folders[i]}
		hunt.Params.Scenario, hunt.Params.Variant, hunt.Params.Seed = result.ContractScenario, cardrow.Search, config.Seed
		hunt.Budget, hunt.Seed = config.Budget, config.Seed
		hunt.Allow = propertiesAmong(config.Allow)
		jobs = append(jobs, Job{Search: hunt, Command: config.Command})

		trials, rowsSkipped := subject.Card()
		skipped = append(skipped, rowsSkipped...)
		for _, trial := range trials {
			jobs = append(jobs, Job{Trial: trial, Command: config.Command, Allowed: slices.Contains(config.Allow, trial.Params.Variant)})
		}
	}
	return jobs, skipped
}

// ReplayJobs plays a schedule's file on each lock of the matrix. allow has the properties
// that are waived, and command repeats them all.
func ReplayJobs(matrix plan.Matrix, file search.File, allow []string, command string) []Job {
	return lists.Map(subjectsOf(matrix), func(subject scenario.Subject) Job {
		replay := &Search{Config: subject.Search(), Only: &file.Schedule}
		replay.Params.Scenario, replay.Params.Variant, replay.Params.TTL = result.ReplayScenario, string(file.Breaks), file.Schedule.TTL.String()
		replay.Allow = propertiesAmong(allow)
		return Job{Search: replay, Command: command}
	})
}

func propertiesAmong(names []string) []result.Property {
	return lists.Filter(result.Properties, func(p result.Property) bool { return slices.Contains(names, string(p)) })
}

// subjectsOf names the locks of a matrix. Combinations that differ only in their load
// have the same lock.
func subjectsOf(matrix plan.Matrix) (subjects []scenario.Subject) {
	var locks []result.Params
	for _, c := range matrix {
		if subject := c.Subject(); !slices.Contains(locks, subject.Describe()) {
			subjects = append(subjects, subject)
			locks = append(locks, subject.Describe())
		}
	}
	for i, name := range label.CardNames(locks) {
		subjects[i].Params.Name = name
	}
	return subjects
}
