// Gatescore measures "compare --paired": how often it reports a regression between
// a build and itself, and how often it catches a slower build. It scores a plain
// threshold on the same runs.
//
// .ci/score-gate builds what it needs and runs it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/lockbench/lockbench/bench/result"
)

// threshold is the loss of throughput at which the plain gate fails.
const threshold = 0.10

// lockbench's exit statuses.
const statusOK, statusRegressed, statusBadInput, statusInconclusive = 0, 1, 2, 3

var (
	base   = flag.String("base", "", "a build of lockbench")
	slower = flag.String("slower", "", "a build of ./slower")
	out    = flag.String("out", "", "the folder for every comparison")
	runs   = flag.Int("runs", 20, "comparisons of each kind")
	prefix = flag.String("prefix", "", "a command to run each comparison under, such as a lock on the machine")
)

// outcome is one comparison.
type outcome struct {
	status, rounds int
	seconds        float64
	// interleaved is the change in throughput over all the slices. consecutive is
	// that from the base's first half of the rounds to the candidate's second, which
	// is what two runs, one after the other, would have seen.
	interleaved, consecutive float64
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *base == "" || *slower == "" || *out == "" || *runs < 1 {
		log.Fatal("give -base, -slower, -out and at least one run; .ci/score-gate does")
	}
	kinds := []struct {
		name, program string
		outcomes      []outcome
	}{{name: "itself", program: *base}, {name: "slower", program: *slower}}
	fmt.Println("candidate,run,exit,seconds,rounds,interleaved_change,consecutive_change")
	for run := 1; run <= *runs; run++ {
		for i, kind := range kinds {
			o, err := compare(kind.program, filepath.Join(*out, fmt.Sprintf("%s-%02d", kind.name, run)))
			if err != nil {
				log.Fatal(err)
			}
			kinds[i].outcomes = append(kinds[i].outcomes, o)
			fmt.Printf("%s,%d,%d,%.0f,%d,%.4f,%.4f\n", kind.name, run, o.status, o.seconds, o.rounds, o.interleaved, o.consecutive)
		}
	}
	for _, kind := range kinds {
		summarise(kind.name, kind.outcomes)
	}
}

func compare(candidate, folder string) (o outcome, err error) {
	words := slices.Concat(strings.Fields(*prefix), []string{*base, "compare", "--paired", *base, candidate, "--budget", "60s", "--out", folder}, flag.Args())
	output, err := exec.Command(words[0], words[1:]...).CombinedOutput()
	ended := time.Now()
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		o.status, err = exit.ExitCode(), nil
	}
	before, baseErr := result.Load(filepath.Join(folder, "base.json"))
	after, newErr := result.Load(folder)
	err = errors.Join(err, baseErr, newErr)
	if err != nil || o.status == statusBadInput {
		return o, errors.Join(errors.New(string(output)), err)
	}
	o.rounds, o.seconds = min(len(before.Trials), len(after.Trials)), ended.Sub(after.Started).Seconds()
	o.interleaved = rate(after.Trials)/rate(before.Trials) - 1
	o.consecutive = rate(after.Trials[o.rounds/2:])/rate(before.Trials[:o.rounds/2]) - 1
	return o, nil
}

func rate(rounds []result.Trial) float64 {
	var grants, seconds float64
	for _, round := range rounds {
		grants += float64(round.Grants)
		seconds += round.Seconds
	}
	return grants / seconds
}

func summarise(name string, outcomes []outcome) {
	statuses := map[int]int{}
	var changes, rounds, seconds []float64
	var interleaved, consecutive int
	for _, o := range outcomes {
		statuses[o.status]++
		changes = append(changes, o.interleaved)
		rounds = append(rounds, float64(o.rounds))
		seconds = append(seconds, o.seconds)
		if o.interleaved < -threshold {
			interleaved++
		}
		if o.consecutive < -threshold {
			consecutive++
		}
	}
	slices.Sort(seconds)
	log.Printf("%s: of %d, the gate passed %d, failed %d and left %d inconclusive, in a median of %.0f s and at most %.0f s",
		name, len(outcomes), statuses[statusOK], statuses[statusRegressed], statuses[statusInconclusive], stat.Quantile(0.5, stat.Empirical, seconds, nil), slices.Max(seconds))
	log.Printf("  a plain %.0f%% threshold failed %d on the interleaved slices, and %d on consecutive halves", 100*threshold, interleaved, consecutive)
	log.Printf("  throughput changed by %+.1f%% over all rounds (standard error %.1f)",
		100*stat.Mean(changes, rounds), 100*stat.StdErr(stat.StdDev(changes, nil), float64(len(changes))))
}
