package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/pgtest"
	"github.com/lockbench/lockbench/internal/redistest"
)

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join(root, path))
	require.NoError(t, err)
	return path
}

func TestTheExampleSaleSaysWhoOversoldAndWhy(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	// No more of a spike than a busy machine can serve.
	r := s.run(0, "lockbench run "+absolute(t, "examples/sale/plan.yaml")+" --rate '2000 for 300ms then 20 for 1s' --stock 20 --out out")
	for _, trial := range s.results("out").Trials {
		sound := trial.Params.Lock != "none" && trial.Params.Commit == ""
		assert.Equal(t, sound, trial.Oversold == 0, "%+v", trial.Params)
		assert.Equal(t, trial.Sold+trial.Unsold-100, trial.Oversold)
	}
	assert.Regexp(t, `Stock was oversold by \d+ units? with .* and by \d+ units? with `, r.said())
	page, err := os.ReadFile(filepath.Join(s.dir, "out", "report.html"))
	require.NoError(t, err)
	assert.Regexp(t, `(?s)<h1 class="bad">Stock was oversold.*no lock.*release-before-commit.*</header>.*Offered and served: atomic`, string(page))
}

func TestAnOversoldDatabaseFailsTheRunAndShowsNoPassword(t *testing.T) {
	t.Parallel()
	s, database := newShell(t), pgtest.New(t)
	s.write("plan.yaml", "store: "+database.URL)
	lock := " --lock 'exec:" + redistest.Python(t) + " " + absolute(t, "examples/redis-py/adapter.py") + "'"
	sale := " --keys 1 --stock 20 --clients 8 --hold 1ms --duration 500ms --warmup 0 --out "
	s.run(0, "lockbench run plan.yaml"+lock+sale+"sound")
	r := s.run(1, "lockbench run --store "+database.URL+" --lock none"+sale+"out")
	trial := s.results("out").Trials[0]
	assert.Equal(t, result.Violated, trial.Verdict)
	assert.Positive(t, trial.Oversold)
	assert.Empty(t, database.Schemas(t))
	s.kept(database.Password, r)
}

// awaitOrders returns once a run has sold something.
func awaitOrders(t *testing.T, database pgtest.Database) {
	t.Helper()
	for sold, began := false, time.Now(); !sold; time.Sleep(10 * time.Millisecond) {
		require.Less(t, time.Since(began), 2*time.Minute, "no order came")
		for _, schema := range database.Schemas(t) {
			require.NoError(t, database.QueryRow(t.Context(), "SELECT EXISTS (SELECT FROM "+schema+".orders)").Scan(&sold))
		}
	}
}

func TestCtrlCDropsTheSchema(t *testing.T) {
	t.Parallel()
	s, database := newShell(t), pgtest.New(t)
	r := s.start("exec lockbench run --clients 4 --rate 100 --duration 3m --out out --store " + database.URL)
	awaitOrders(t, database)
	require.NoError(t, r.Process.Signal(os.Interrupt))
	r.exits(130)
	assert.Empty(t, database.Schemas(t))
}

func TestADatabaseThatFailsMakesTheTrialInconclusive(t *testing.T) {
	t.Parallel()
	s, database := newShell(t), pgtest.New(t)
	r := s.start("lockbench run --clients 4 --rate 100 --duration 3m --out out --store " + database.URL)
	awaitOrders(t, database)
	database.Disconnect(t)
	assert.Contains(t, r.exits(3).said(), "the store failed")
	assert.Positive(t, s.results("out").Trials[0].Sold, "the orders are still counted")
	assert.Empty(t, database.Schemas(t))
	s.kept(database.Password, r)
}

func TestADeadlockFailsTheRunAndIsDrawn(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	r := s.run(1, "lockbench run --keys 2 --keys-per-request 2 --key-order random --waiting queue --clients 8 --hold 1ms --timeout 300ms --duration 1s --out out")
	assert.Regexp(t, `Client \d held k\d and waited for k\d; client \d held k\d and waited for k\d\. None could go on`, r.said())
	drawings, err := filepath.Glob(filepath.Join(s.dir, "out", "plots", "*deadlock*.svg"))
	require.NoError(t, err)
	assert.Len(t, drawings, 1)
}

func TestCommandsThatCannotRunASaleSaySo(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for command, why := range map[string]string{
		"run --store postgres":                               "postgres://HOST:PORT/DATABASE?user=USER",
		"verify --lock atomic":                               "atomic takes no lock",
		"compare --paired lua del --store memory,redis":      "a store other than memory needs a whole trial",
		"compare --paired lua del --stock unlimited,5":       "a finite stock needs a whole trial",
		"compare --paired lua del --rate '1 to 100 for 10s'": "a rate with stages needs a whole trial",
	} {
		said := s.run(2, "lockbench "+command).said()
		assert.Contains(t, said, why)
		assert.NotContains(t, said, "skipped")
	}
}

func TestGivingUpMeetsNoThresholdOnTheBacklog(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	const spike = "lockbench run --keys 1 --hold 10ms --clients 1 --warmup 0 --rate '500 for 100ms then 0 for 1s' --require 'backlog<1000' --out "
	s.run(0, spike+"patient --timeout 1m")
	assert.Contains(t, s.run(1, spike+"hasty --timeout 100ms").said(), "never got the lock")
}

func TestOnlyATerminalShowsHowALoadIsGoing(t *testing.T) {
	t.Parallel()
	redistest.Need(t, "script, of util-linux", exec.CommandContext(t.Context(), "script", "--version").Run())
	const load = "lockbench run --lock none --keys 1 --hold 20ms --rate 200 --fault 'crash at=0s' --duration 3s --expect any"
	figures := `[1-9]\S* grants, p99 \S+ \S+, 0 errors, [1-9]\S* violations, 1 fault`
	s := newShell(t)
	piped := s.start(load + " --out piped")
	assert.Regexp(t, figures, s.run(0, `script -qec "`+load+` --out shown" /dev/null`).said())
	assert.NotRegexp(t, figures, piped.exits(0).said())
}
