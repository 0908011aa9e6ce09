// Package search looks for bugs in a lock. It plays thousands of short schedules of
// calls and faults against the real lock and real servers. A schedule that breaks a
// property is replayed, shrunk, and told as a story.
package search

import (
	"context"
	"errors"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// DefaultBudget is how long a search begins new schedules, unless it is told otherwise.
const DefaultBudget = 30 * time.Second

// Config is a lock and its servers. It needs Open, and either Deploy or On.
type Config struct {
	// Deploy makes servers for this search alone, which closes them.
	Deploy func(ctx context.Context) (*containers.Deployment, error)
	// On is servers that are used and left running.
	On   *containers.Deployment
	Open lockimpl.Opener

	// Budget is how long new schedules are begun. 0 is DefaultBudget. Learning the
	// lock comes before it, and the last proofs after it.
	Budget time.Duration
	// Seed chooses the schedules. 0 chooses new ones each time.
	Seed int64
	// Allow are the properties whose findings do not fail the lock.
	Allow []result.Property
	// StopAt, if set, ends the search at the first finding for which it is true.
	StopAt func(result.Finding) bool
	// OnProgress, if set, is called about once a second.
	OnProgress func(Progress)
	// Params label the result.
	Params result.Params
}

// Progress is how far a search has come.
type Progress struct {
	Elapsed time.Duration
	Played  int64
	// Found are the properties that have been proven to break.
	Found []result.Property
}

// Run searches. A finding is a result, not an error.
func Run(context.Context, Config) (result.Trial, error) { return result.Trial{}, errors.ErrUnsupported }

// Replay plays one schedule.
func Replay(context.Context, Config, Schedule) (result.Trial, error) {
	return result.Trial{}, errors.ErrUnsupported
}
