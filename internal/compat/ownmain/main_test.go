package main

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/bench/result"
)

// asCommand makes the test binary run main, which saves linking it again.
const asCommand = "OWNMAIN_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

func ownmain(t *testing.T, wantStatus int, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), os.Args[0], args...)
	var stderr strings.Builder
	command.Env, command.Stderr = append(os.Environ(), asCommand+"=1", "LOCKBENCH_RUNTIME=process", "LOCKBENCH_IMAGE="), &stderr
	stdout, err := command.Output()
	var exit *exec.ExitError
	if err != nil && !errors.As(err, &exit) || command.ProcessState.ExitCode() != wantStatus {
		t.Fatalf("%v: %v, want status %d\n%s\n%s", args, err, wantStatus, stdout, &stderr)
	}
	return string(stdout)
}

func TestRunLoadsTheOwnLockByDefault(t *testing.T) {
	out := t.TempDir()
	ownmain(t, 0, "run", "--duration", "300ms", "--keys", "4", "--out", out)
	results, err := result.Load(out)
	if err != nil {
		t.Fatal(err)
	}
	if trial := results.Trials[0]; len(results.Trials) != 1 || trial.Params.Lock != "mine" || trial.Verdict != result.Held {
		t.Errorf("%d trials, the first of %s: %s", len(results.Trials), trial.Params.Lock, trial.Verdict)
	}
}

func TestVerifyFindsTheOwnLocksOneFlawAndReportPrintsTheCardAgain(t *testing.T) {
	out := t.TempDir()
	card := ownmain(t, 1, "verify", "--out", out)
	for _, want := range []string{
		`(?m)^mine, `, `FAIL +survives a lost reply`, `mine: 1 failed, `,
		`on single, fsync everysec; failover on sentinel`, `violated +kill: during a sync`, `violated +failover`,
	} {
		if !regexp.MustCompile(want).MatchString(card) {
			t.Errorf("no %q in:\n%s", want, card)
		}
	}
	if again := ownmain(t, 0, "report", out); again != card {
		t.Errorf("report printed:\n%s\nand verify:\n%s", again, card)
	}
	if table := ownmain(t, 0, "report", out, "--format", "md"); !strings.Contains(table, "| survives a lost reply | **FAIL** |") {
		t.Errorf("the Markdown lacks the failure:\n%s", table)
	}
}
