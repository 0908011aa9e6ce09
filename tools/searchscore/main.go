// Command searchscore scores the search on the corpus: which flawed locks it catches and
// how soon, and whether it accuses a sound one.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9/logging"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/bench/search"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/internal/corpus"
	"github.com/lockbench/lockbench/internal/lists"
)

var (
	only    = flag.String("locks", "", "a regular expression for the names of the locks")
	kind    = flag.String("only", "", "flawed or sound")
	budget  = flag.Duration("budget", search.DefaultBudget, "for each lock")
	half    = flag.String("half", "both", "practice, held-out or both")
	stories = flag.Bool("stories", false, "print each finding")
)

var halves = map[string]func() []corpus.Lock{
	"practice": corpus.Practice,
	"held-out": corpus.HeldOut,
	"both":     func() []corpus.Lock { return slices.Concat(corpus.Practice(), corpus.HeldOut()) },
}

func main() {
	flag.Parse()
	logging.Disable()
	if err := score(); err != nil {
		log.Fatal(err)
	}
}

func score() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	names, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if halves[*half] == nil {
		return fmt.Errorf("-half is practice, held-out or both, not %q", *half)
	}
	runtime, err := process.New(process.Config{})
	if err != nil {
		return err
	}
	var total tally
	for _, lock := range halves[*half]() {
		sound := lock.Flaw == ""
		if !names.MatchString(lock.Name) || *kind == "sound" && !sound || *kind == "flawed" && sound {
			continue
		}
		servers := containers.Config{Runtime: runtime, Topology: lock.Topology, Fsync: containers.FsyncOff, SlowFailureDetection: true}
		trial, err := search.Run(ctx, search.Config{Deploy: servers.Start, Open: lock.Open, Budget: *budget, StopAt: func(result.Finding) bool { return !sound }})
		if err != nil {
			return fmt.Errorf("%s: %w", lock.Name, err)
		}
		show(lock, trial.Schedules)
		total.add(sound, trial.Schedules)
	}
	total.show()
	return nil
}

func show(lock corpus.Lock, s *result.Schedules) {
	found := lists.Map(s.Findings, func(f result.Finding) string {
		return fmt.Sprintf("%s in %d steps, seen at %.1f s, proven at %.1f s", f.Property, len(f.Steps), f.SeenMS/1000, f.ProvenMS/1000)
	})
	fmt.Printf("%-36s %6d schedules, %4.0f a second, %2d unsteady  %s\n", lock.Name, s.Played, float64(s.Played)/s.Seconds, s.Unsteady, strings.Join(found, "; "))
	for _, f := range s.Findings {
		if *stories || lock.Flaw == "" {
			fmt.Printf("    ttl %s: %s\n    %s\n    %s\n", f.TTL, strings.Join(f.Steps, " | "), strings.Join(f.Story, "\n    "), f.Summary)
		}
	}
}

type tally struct {
	flawed, sound, accused int
	soundSchedules         int64
	// seen and proven have the seconds for each flawed lock that was caught.
	seen, proven []float64
}

func (t *tally) add(sound bool, s *result.Schedules) {
	switch {
	case sound:
		t.sound++
		t.accused += min(1, len(s.Findings))
		t.soundSchedules += s.Played
	case len(s.Findings) == 0:
		t.flawed++
	default:
		t.flawed++
		t.seen, t.proven = append(t.seen, s.Findings[0].SeenMS/1000), append(t.proven, s.Findings[0].ProvenMS/1000)
	}
}

func (t *tally) show() {
	within3 := func(seconds []float64) int {
		return len(slices.DeleteFunc(seconds, func(s float64) bool { return s > 3 }))
	}
	fmt.Printf("\ncaught %d of %d flawed locks; within 3 s, %d were seen and %d proven\n", len(t.seen), t.flawed, within3(t.seen), within3(t.proven))
	fmt.Printf("accused %d of %d sound locks, in %d schedules\n", t.accused, t.sound, t.soundSchedules)
}
