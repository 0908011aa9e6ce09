package main

import (
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/admin"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/redistest"
)

const manyTrials = "lockbench run --out out --fsync off --clients 1 --hold 1ms --warmup 0 --duration 20ms --repeat 30"

func TestAKilledRunIsResumedWithEveryTrialOnce(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	r := s.start("exec " + manyTrials)
	s.awaitTrials(6)
	require.NoError(t, r.Process.Signal(syscall.SIGSTOP))
	assert.Contains(t, s.run(2, "lockbench run --resume out").said(), "still going on")
	require.NoError(t, r.Process.Kill())
	r.exits(-1)
	before := s.results("out")
	require.Less(t, len(before.Trials), 30)
	s.run(0, `printf '{"number":99,"tri' >> out/results.json.journal`)

	assert.Contains(t, s.run(2, manyTrials+" --ttl 3s --resume out").said(), "not those of the run to resume")
	assert.Contains(t, s.run(0, "LOCKBENCH_TTL=3s lockbench run --resume out/results.json").said(), "All 30 trials did as expected")
	after := s.results("out")
	assert.Equal(t, before.Trials, after.Trials[:len(before.Trials)])
	for i, trial := range after.Trials {
		assert.Equal(t, i+1, trial.Repetition)
		assert.Equal(t, before.Trials[0].Params, trial.Params)
	}
	assert.NoFileExists(t, filepath.Join(s.dir, "out", result.FileName+result.JournalSuffix))
	assert.Contains(t, s.run(2, "lockbench run --resume out").said(), "no trial left")
	s.run(0, "lockbench clean")
}

func TestAnInterruptedLoadIsKeptAsInconclusive(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	server := redistest.Start(t, redistest.User("~* +@all"))
	r := s.start("exec lockbench run --out out --clients 4 --warmup 0 --duration 1h --redis redis://bench:" + url.QueryEscape(redistest.Password) + "@" + server.Addr)
	redistest.Await(t, "the load has begun", func() bool {
		state, _ := admin.ReadInfo(t.Context(), server.Admin)
		return state.Number("total_commands_processed") > 10_000
	})
	require.NoError(t, r.Process.Signal(os.Interrupt))
	assert.Regexp(t, `To run the rest: lockbench run .*--redis .* --resume out`, r.exits(130).said())
	trials := s.results("out").Trials
	assert.Equal(t, []result.Verdict{result.Inconclusive}, lists.Map(trials, func(t result.Trial) result.Verdict { return t.Verdict }))
	assert.Positive(t, trials[0].Acquire.Count)
	assert.Contains(t, trials[0].Error, "interrupted after")
	s.run(1, "grep -rF -e '"+redistest.Password+"' -e '"+url.QueryEscape(redistest.Password)+"' out")
	assert.Contains(t, s.run(2, "lockbench run --resume out").said(), "give them again, with the password")
}

func TestNohupProtectsARun(t *testing.T) {
	for command, status := range map[string]int{"exec nohup ": 0, "exec ": 130} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			r := s.start(command + manyTrials)
			s.awaitTrials(1)
			require.NoError(t, r.Process.Signal(syscall.SIGHUP))
			r.exits(status)
		})
	}
}
