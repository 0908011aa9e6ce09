package scenario

import (
	"context"
	"embed"
	"errors"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/bench/search"
)

// The scripts in this file are schedules, which the search's own player plays.

//go:embed schedules
var scheduleFiles embed.FS

// fromFile is the script that plays a file of the folder schedules. Of its settings, it
// takes only the node timeout, since the variants differ in the rest.
func fromFile(name string) script {
	name = "schedules/" + name + ".yaml"
	text, readErr := scheduleFiles.ReadFile(name)
	file, err := search.Parse(name, text)
	s := script{schedule: &file.Schedule, ttl: file.Schedule.TTL}
	for _, setting := range file.Settings {
		if setting.Name == "node-timeout" {
			s.nodeTimeout, err = time.ParseDuration(setting.Value)
		}
	}
	if err := errors.Join(readErr, err); err != nil {
		panic(err) // The file is part of the program.
	}
	return s
}

// Runner runs a trial, as bench.Run does.
type Runner func(context.Context, bench.Trial) (result.Trial, error)

// runner is how the script's trials are run.
func (s script) runner() Runner {
	if s.schedule == nil {
		return bench.Run
	}
	return func(ctx context.Context, trial bench.Trial) (out result.Trial, err error) {
		// A busy machine can spoil the timing. A violation always stands.
		const plays = 3
		for range plays {
			out, err = replay(ctx, trial, *s.schedule)
			if err != nil || out.Outcome() == result.AsExpected || out.Verdict == result.Violated && out.Expected == result.Held {
				break
			}
		}
		return out, err
	}
}

// replay plays a schedule with a trial's lock and servers. As under any script, the
// verdict is about exclusion, so a finding that only costs time is left to the claims.
func replay(ctx context.Context, trial bench.Trial, schedule search.Schedule) (result.Trial, error) {
	config := search.Config{Deploy: trial.Deploy, Open: trial.Open, Params: trial.Describe()}
	out, err := search.Replay(ctx, config, schedule)
	out.Repetition, out.Expected = max(trial.Repetition, 1), trial.Expect
	if err != nil {
		return out, err
	}
	for i, finding := range out.Schedules.Findings {
		out.Schedules.Findings[i].Allowed = finding.Harm == result.CostsTime
	}
	checkHolds(&out, schedule.TTL)
	out.Checks = trial.Assess(&out)
	out.Judge()
	return out, nil
}
