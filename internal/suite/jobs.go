package suite

import (
	"slices"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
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
}

// JobOf is one repetition of a combination. program is the command's name.
func JobOf(c *plan.Combination, repetition int, program string) Job {
	return Job{Trial: c.Trial(repetition), Command: program + " run " + c.Flags(repetition), SeekCapacity: c.SeekCapacity}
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
					jobs = append(jobs, Job{Trial: trial, Command: command(s.Name)})
				}
			}
		}
	}
	return jobs, nil
}

// CardJobs has the rows of a card for each lock of the matrix, and the reasons why
// some do not apply. command repeats them all.
func CardJobs(matrix plan.Matrix, command string) (jobs []Job, skipped []result.Skip) {
	var subjects []scenario.Subject
	var locks []result.Params
	for _, c := range matrix {
		// Combinations that differ only in their load share a card.
		if subject := c.Subject(); !slices.Contains(locks, subject.Describe()) {
			subjects = append(subjects, subject)
			locks = append(locks, subject.Describe())
		}
	}
	for i, name := range label.CardNames(locks) {
		subjects[i].Params.Name = name
		trials, rowsSkipped := subjects[i].Card()
		skipped = append(skipped, rowsSkipped...)
		for _, trial := range trials {
			jobs = append(jobs, Job{Trial: trial, Command: command})
		}
	}
	return jobs, skipped
}
