package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/lockbench/lockbench/bench/result"
)

const megabyte = 1 << 20

// footprint is what one run of the command took.
type footprint struct {
	memoryMB, resultsKB, pageKB float64
	results                     *result.Results
}

// command runs lockbench, and samples its own memory: the peak that the system
// reports would include this process's, and the servers'.
func (s *suite) command(args string) (f footprint, err error) {
	out, err := os.MkdirTemp("", "lockbench-speed")
	if err != nil {
		return f, err
	}
	defer os.RemoveAll(out)
	cmd := exec.CommandContext(s.ctx, s.lockbench, strings.Fields("run --runtime process --fsync off --expect any --out "+out+" "+args)...)
	if err := cmd.Start(); err != nil {
		return f, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for running := true; running; {
		select {
		case err = <-done:
			running = false
		case <-time.After(10 * time.Millisecond):
			if memory, err := (&process.Process{Pid: int32(cmd.Process.Pid)}).MemoryInfo(); err == nil {
				f.memoryMB = max(f.memoryMB, float64(memory.RSS)/megabyte)
			}
		}
	}
	if err != nil {
		return f, fmt.Errorf("lockbench run %s: %w", args, err)
	}
	for name, size := range map[string]*float64{result.FileName: &f.resultsKB, "report.html": &f.pageKB} {
		info, err := os.Stat(filepath.Join(out, name))
		if err != nil {
			return f, err
		}
		*size = float64(info.Size()) / 1024
	}
	f.results, err = result.Load(out)
	return f, err
}

func (s *suite) sizes() []figure {
	fits := func(name, args string, enough func(*result.Trial) bool) figure {
		return figure{name, "500 MB", func() (string, bool, error) {
			f, err := s.command(args)
			if err != nil {
				return "", false, err
			}
			t := &f.results.Trials[0]
			return fmt.Sprintf("%.0f MB, at %s grants/s", f.memoryMB, thousands(t.GrantsPerSecond)), f.memoryMB <= 500 && enough(t), nil
		}}
	}
	held := func(t *result.Trial) bool { return t.Verdict == result.Held }
	return []figure{
		fits("10,000 clients", "--keys own --clients 10000", held),
		fits("A million keys", "--keys 1000000 --skew 0.5", held),
		fits("Over a million violations", "--lock none --keys 1", func(t *result.Trial) bool { return t.Violations >= 1e6 }),
		{"A run of 6 s, then of 60 s", "the same memory, and small files", func() (string, bool, error) {
			short, err := s.command("--keys own --duration 6s")
			if err != nil {
				return "", false, err
			}
			long, err := s.command("--keys own --duration 60s")
			return fmt.Sprintf("%.0f and %.0f MB; results %.0f and %.0f kB; page %.0f and %.0f kB",
					short.memoryMB, long.memoryMB, short.resultsKB, long.resultsKB, short.pageKB, long.pageKB),
				long.memoryMB < 1.2*short.memoryMB && long.resultsKB < 1024 && long.pageKB < 1024, err
		}},
		{"The page of 1,000 trials", "10 s", s.thousandTrials},
	}
}

// thousandTrials renders one real trial under 1,000 different settings.
func (s *suite) thousandTrials() (string, bool, error) {
	f, err := s.command("--keys own")
	if err != nil {
		return "", false, err
	}
	results := f.results
	results.Trials, results.Planned = slices.Repeat(results.Trials, 1000), 1000
	for i := range results.Trials {
		p := &results.Trials[i].Params
		p.Fsync, p.Clients = []string{"off", "no", "everysec", "always"}[i%4], 1+i/4
	}
	dir, err := os.MkdirTemp("", "lockbench-speed")
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(dir)
	if err := results.Save(filepath.Join(dir, result.FileName)); err != nil {
		return "", false, err
	}
	start := time.Now()
	page, err := exec.CommandContext(s.ctx, s.lockbench, "report", dir, "--format", "html").Output()
	took := time.Since(start)
	return fmt.Sprintf("%.1f s, %d kB", took.Seconds(), len(page)/1024), took < 10*time.Second, err
}
