package suite

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/bench/search"
)

// SchedulesName is the folder, in a run's, that has a file for each finding of a search.
const SchedulesName = "schedules"

// Search is a job that plays schedules. It has the machine to itself.
type Search struct {
	search.Config
	// Only, if set, is replayed in place of a search.
	Only *search.Schedule
	// Folder, if set, gets a file for each finding. It is relative to the run's.
	Folder string
}

// SearchProgress is a Progress that also hears, each second, how a search is going.
type SearchProgress interface {
	Searching(search.Progress)
}

// search runs a job that plays schedules, and saves its findings.
func (s *Suite) search(ctx context.Context, job Job, progress Progress) (result.Trial, error) {
	config := job.Search.Config
	if job.Search.Only != nil {
		return search.Replay(ctx, config, *job.Search.Only)
	}
	if live, ok := progress.(SearchProgress); ok {
		config.OnProgress = live.Searching
	}
	trial, err := search.Run(ctx, config)
	if trial.Schedules == nil {
		return trial, err
	}
	program, _, _ := strings.Cut(job.Command, " ")
	for i := range trial.Schedules.Findings {
		finding := &trial.Schedules.Findings[i]
		name := path.Join(job.Search.Folder, string(finding.Property)+".yaml")
		replay := program + " replay " + shellescape.Quote(s.Folder.Path(name))
		if err := s.Folder.Write(name, search.Text(*finding, trial.Params, replay)); err != nil {
			trial.Warnings = append(trial.Warnings, fmt.Sprintf("The schedule for %s was not saved: %v", finding.Property, err))
			continue
		}
		finding.File, finding.Command = name, replay
	}
	return trial, err
}

var notInFolderName = regexp.MustCompile(`[^a-z0-9]+`)

// scheduleFolders gives each of some cards a folder of its own.
func scheduleFolders(cards []string) (folders []string) {
	if len(cards) == 1 {
		return []string{SchedulesName}
	}
	const longest = 60
	for _, card := range cards {
		name := notInFolderName.ReplaceAllString(strings.ToLower(card), "-")
		name = cmp.Or(strings.Trim(name[:min(len(name), longest)], "-"), "lock")
		folder := path.Join(SchedulesName, name)
		for n := 2; slices.Contains(folders, folder); n++ {
			folder = fmt.Sprintf("%s/%s-%d", SchedulesName, name, n)
		}
		folders = append(folders, folder)
	}
	return folders
}
