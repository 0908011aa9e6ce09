// Package search looks for bugs in a lock. It plays thousands of short schedules of
// calls and faults against the real lock and real servers. A schedule that breaks a
// property is replayed, shrunk, and told as a story.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/deployed"
	"github.com/lockbench/lockbench/internal/lists"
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

// searcher is one search, or one replay.
type searcher struct {
	Config
	servers *servers
	lock    profile
	meter   meter
	extent  *extent
	began   time.Time
	// replays means that it plays one given schedule.
	replays bool

	// ctx ends when the search fails, or is to stop.
	ctx  context.Context
	stop context.CancelCauseFunc

	// shared is the crew on which the lock was surveyed, and crews bounds the others.
	shared *crew
	crews  *semaphore.Weighted
	// hiring is the queue for the crews of proofs, and proving counts those.
	hiring        sync.Mutex
	proving       atomic.Int64
	memoryAtStart int64

	proofs    sync.WaitGroup
	mu        sync.Mutex
	inquiries map[result.Property]*inquiry
}

const unseenCommands = "no command that names the key came through the target's addresses, so none could be struck"

var errStopped = errors.New("the search was told to stop")

// Run searches. A finding is a result, not an error: the verdict is then violated, and
// Surprise tells the story. With an error, the result still has what was found until then.
func Run(ctx context.Context, config Config) (result.Trial, error) {
	return withSearcher(ctx, config, func(s *searcher, out *result.Trial) error {
		defer s.showProgress()()
		began := time.Now()
		sweep := s.keepSweeping()
		s.explore(s.ctx, sweep)
		took := time.Since(began)
		s.proofs.Wait()
		out.Schedules = s.extent.summary(&s.lock, s.lock.ttls, took)
		out.Schedules.Findings = s.findings()
		s.addUnproven(out.Schedules)
		if s.lock.commands == 0 {
			out.Untested = append(out.Untested, unseenCommands)
		}
		if left := sweep.unplayed(); left > 0 {
			out.Schedules.Notes = append(out.Schedules.Notes, fmt.Sprintf("The budget ended with %d schedules of the sweep unplayed, "+
				"so not every command has met every fault. Search for longer.", left))
		}
		if !s.Params.OnCard() { // A card marks each property by itself.
			out.Untested = append(out.Untested, untested(out.Schedules)...)
		}
		return nil
	})
}

// Replay plays one schedule a few times, each on new instances. Its findings are the
// properties that broke.
func Replay(ctx context.Context, config Config, schedule Schedule) (result.Trial, error) {
	return withSearcher(ctx, config, func(s *searcher, out *result.Trial) error {
		if err := s.check(schedule); err != nil {
			return err
		}
		s.replays = true
		s.replay(schedule, out)
		return nil
	})
}

func withSearcher(ctx context.Context, config Config, work func(*searcher, *result.Trial) error) (result.Trial, error) {
	config.Budget = cmp.Or(config.Budget, DefaultBudget)
	config.Seed = cmp.Or(config.Seed, rand.Int64N(1<<31)+1)
	config.Params.Seed = config.Seed
	out := result.Trial{Params: config.Params, Repetition: 1, Expected: result.Held, Causes: map[result.Cause]int64{}, Warnings: []string{}}
	s := &searcher{Config: config, extent: newExtent(), inquiries: map[result.Property]*inquiry{}}
	for _, property := range result.Properties {
		s.inquiries[property] = &inquiry{}
	}
	err := s.deployAndRun(ctx, &out, work)
	if err != nil {
		out.Error = err.Error()
	}
	out.Judge()
	return out, err
}

func (s *searcher) deployAndRun(ctx context.Context, out *result.Trial, work func(*searcher, *result.Trial) error) (err error) {
	deployment := s.On
	switch {
	case s.Open == nil:
		return errors.New("the search has no lock: set Open")
	case (s.Deploy == nil) == (s.On == nil):
		return errors.New("the search needs servers: set Deploy or On, and not both")
	case s.Budget < 0:
		return fmt.Errorf("the budget must be above 0, not %v", s.Budget)
	case deployment == nil:
		if deployment, err = s.Deploy(ctx); err != nil {
			return fmt.Errorf("deploy: %w", err)
		}
		defer func() { err = errors.Join(err, deployment.Close()) }()
	}
	deployed.Describe(out, deployment.Facts())
	if s.servers, err = newServers(ctx, deployment); err != nil {
		return err
	}
	out.Params.Topology = cmp.Or(out.Params.Topology, string(s.servers.target.Topology))

	s.began, s.memoryAtStart = time.Now(), memoryInUse()
	s.ctx, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)
	go s.meter.run(s.ctx, s.servers.masters[0])
	go s.failIfServersDie()
	if s.shared, err = s.openCrew(s.ctx, wholeSecond); err != nil {
		return err
	}
	defer s.shared.close()
	if err := s.learn(s.ctx, out); err != nil {
		return err
	}
	err = work(s, out)
	s.proofs.Wait()
	if cause := context.Cause(s.ctx); !errors.Is(cause, errStopped) {
		return cmp.Or(err, cause)
	}
	return err
}

func (s *searcher) failIfServersDie() {
	select {
	case err := <-s.servers.Died():
		s.stop(err)
	case <-s.ctx.Done():
	}
}

func (s *searcher) findings() (findings []result.Finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, property := range result.Properties {
		if finding := s.inquiries[property].finding; finding != nil {
			findings = append(findings, *finding)
		}
	}
	return findings
}

func untested(s *result.Schedules) (doubts []string) {
	for _, tested := range s.Properties {
		if tested.Doubt != "" {
			doubts = append(doubts, fmt.Sprintf("%s: %s", tested.Property, tested.Doubt))
		} else if tested.Schedules == 0 && tested.NotApplicable == "" {
			doubts = append(doubts, fmt.Sprintf("no schedule tested %s; raise Budget", tested.Property))
		}
	}
	return doubts
}

// addUnproven counts the suspicions that did not come again, and names those that a slow
// machine does not explain. It is for when no proof is running.
func (s *searcher) addUnproven(out *result.Schedules) {
	for i, property := range result.Properties {
		q := s.inquiries[property]
		if q.finding != nil {
			continue
		}
		out.Unsteady += int64(q.unsteady)
		if !slices.Contains(s.Allow, property) {
			out.Properties[i].Doubt = q.doubt
		}
		if q.unsteady > 0 && (property == result.PropertyOverlap || !s.lock.restsOnTime(property)) {
			out.Notes = append(out.Notes, fmt.Sprintf("The property %s seemed to break in %d of the schedules, and did not on replay. "+
				"That may be a rare race: search for longer.", property, q.unsteady))
		}
	}
}

// showProgress calls OnProgress until stop is called.
func (s *searcher) showProgress() (stop func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		for sleep(ctx, time.Second); ctx.Err() == nil && s.OnProgress != nil; sleep(ctx, time.Second) {
			found := lists.Map(s.findings(), func(f result.Finding) result.Property { return f.Property })
			s.OnProgress(Progress{Elapsed: time.Since(s.began), Played: s.extent.count(), Found: found})
		}
	})
	return func() {
		cancel()
		showing.Wait()
	}
}
