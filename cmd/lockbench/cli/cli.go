// Package cli is the lockbench command. A program of your own can offer the whole
// of it for a lock of your own:
//
//	func main() { cli.Main(cli.Lock{Name: "mine", Open: open}) }
//
// For work of your own under the lock, use a Program.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/suite"
)

// The exit statuses.
const (
	statusOK          = 0
	statusUnexpected  = 1
	statusBadInput    = 2
	statusUndecided   = 3
	statusInterrupted = 130
)

// Main runs the command line, with locks added to the catalogue, and exits. The
// first of them becomes the default lock.
func Main(locks ...Lock) { Program{Locks: locks}.Main() }

// Run is Main without the process: it returns the exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer, locks ...Lock) int {
	return Program{Locks: locks}.Run(ctx, args, stdout, stderr)
}

// Program is the command with locks and stores of your own. The first of each
// becomes the default.
type Program struct {
	Locks  []Lock
	Stores []Store
}

// Main runs the command line, and exits.
func (p Program) Main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait for the clean-up
	// A closed pipe must be an error, not the end of a run that has servers up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	logging.Disable() // go-redis would log each dial that a fault makes fail
	os.Exit(p.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// Run is Main without the process: it returns the exit status.
func (p Program) Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr, locks: catalogue(p.Locks), ownLock: len(p.Locks) > 0}
	for _, store := range p.Stores {
		a.stores = append(a.stores, plan.Store(store))
	}
	a.secrets = secret.In(args...).WithEnvironment()
	a.planner = &suite.Planner{Locks: a.locks, Notify: func(note string) { a.say("%s", note) }}
	a.planner.Password, a.planner.SentinelPassword = os.Getenv(secret.Variable), os.Getenv(secret.SentinelVariable)
	root := a.rootCommand()
	root.SetFlagErrorFunc(suggestFlag)
	root.SetArgs(joinSwitches(args))
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Whatever cobra refuses before a command starts is bad usage.
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	command, err := root.ExecuteContextC(ctx)

	var exit exitError
	switch {
	case ctx.Err() != nil:
		a.say("interrupted")
		return statusInterrupted
	case err == nil:
		return statusOK
	case !started:
		a.say("%v\nRun '%s --help' for usage.", err, command.CommandPath())
		return statusBadInput
	case errors.As(err, &exit):
	case errors.As(err, new(suite.InputError)):
		exit = exitError{statusBadInput, err}
	default:
		exit = exitError{statusUndecided, err}
	}
	if exit.error != nil {
		a.say("%v", err)
	}
	return exit.status
}

// app is what the commands share.
type app struct {
	stdout, stderr io.Writer
	locks          []plan.Lock
	stores         []plan.Store // the user's own
	// ownLock means that the program is a user's, built for a lock of theirs.
	ownLock bool
	// brief keeps the output of a run to one screen.
	brief   bool
	planner *suite.Planner
	// secrets are the passwords of the command line and the environment.
	secrets secret.Set
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lockbench",
		Short: "Load-test Redis distributed locks, and catch every breach of mutual exclusion",
		Long: `lockbench starts real Redis deployments, loads a lock, breaks things on purpose,
and reports latency, throughput and every breach of mutual exclusion.

Exit status: 0 all as expected; 1 a violation, regression or missed threshold;
2 bad usage or input; 3 could not run, or inconclusive; 130 interrupted.`,
		Example: `  lockbench run
  lockbench run --lock lua,redlock --fsync everysec,always
  lockbench scenario failover`,
		Version:      version(),
		SilenceUsage: true, SilenceErrors: true,
	}
	root.AddCommand(
		a.runCommand(), a.scenarioCommand(), a.verifyCommand(), a.replayCommand(), a.adviseCommand(), a.compareCommand(), a.workerCommand(),
		a.reportCommand(), a.mergeCommand(), a.doctorCommand(), a.cleanCommand(), a.initCommand(),
	)
	return root
}

// say writes a message to standard error, with no password in it.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stderr, "lockbench: "+a.secrets.Hide(fmt.Sprintf(format, args...)))
}

// exitError carries an exit status. A suite.InputError is statusBadInput, and any
// other error is statusUndecided.
type exitError struct {
	status int
	error  // nil if the output has said it all
}

func (e exitError) Error() string {
	if e.error == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.error.Error()
}

func (e exitError) Unwrap() error { return e.error }

// badInput marks an error, if there is one, as the user's to mend.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return exitError{statusBadInput, err}
}

func exitFor(outcome result.Outcome) error {
	switch outcome {
	case result.Unexpected:
		return exitError{status: statusUnexpected}
	case result.Undecided:
		return exitError{status: statusUndecided}
	}
	return nil
}
