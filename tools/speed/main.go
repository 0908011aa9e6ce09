// Speed measures lockbench against its peers and its own targets, and prints the
// figures for docs/evidence.md. Run it on an idle machine, with "make speed".
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/pprof"
	"time"

	"github.com/redis/go-redis/v9/logging"
)

func main() {
	var s suite
	only := flag.String("only", "", "a regular expression for the rows to run")
	profile := flag.String("cpuprofile", "", "a file for a CPU profile")
	flag.IntVar(&s.repeat, "repeat", 7, "repetitions of each side of a comparison")
	flag.DurationVar(&s.window, "window", 600*time.Millisecond, "the length of one repetition")
	flag.StringVar(&s.lockbench, "lockbench", "bin/lockbench", "the command, for the rows on size")
	flag.Parse()
	logging.Disable()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, &s, *only, *profile)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "speed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s *suite, only, profile string) error {
	rows, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	s.ctx, s.only = ctx, rows
	return errors.Join(s.printComparisons(), s.printFigures())
}
