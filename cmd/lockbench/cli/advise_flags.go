package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/holdfile"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/workloads"
)

// adviseHelp has the settings that the adviser takes, with their help where it
// is not that of run.
var adviseHelp = map[string]string{
	"hold": "how long the work takes: a duration, or percentiles", "rate": "arrivals a second", "arrivals": "poisson or constant",
	"keys": "how many keys, or own if no two requests share one", "slo": "the limit on the wait for a lock",
	"lock": "the locks that you can use, each with any options after it; or exec:COMMAND", "topology": "those that you are willing to run",
	"fsync": "the modes that you can have; off is no append-only file", "replicas": "the numbers of replicas that each master can have, on cluster and sentinel",
	"store":    "where the atomic lock is measured if a key is too hot: redis, or a postgres:// URL",
	"duration": "the window of each load (default 3s, or more for long work)",
	"skew":     "", "waiting": "", "instances": "", "rtt": "", "disk-latency": "", "seed": "", "runtime": "", "image": "", "server": "", "out": "",
}

// adviseFlags are the demands, as they were typed.
type adviseFlags struct {
	settings settings
	own      *pflag.FlagSet

	holdFile           string
	holdOptions        holdfile.Options
	holdConditions     []string
	survive            []string
	maxBlocked, budget string
	overrunRisk        float64
	quick, dryRun      bool
	noRestartDelay     bool
}

func (a *app) bindAdviseFlags(command *cobra.Command) *adviseFlags {
	f := &adviseFlags{own: pflag.NewFlagSet("advise", pflag.ContinueOnError)}
	f.own.SortFlags = false
	f.own.StringSliceVar(&f.survive, "survive", []string{"kill", "power-loss"}, "faults through which exclusion must hold and grants go on: kill, power-loss, failover, clock-jump, stall; or none")
	f.own.BoolVar(&f.noRestartDelay, "no-restart-delay", false, "you cannot keep a node that died down, as on a managed service")
	f.own.StringVar(&f.maxBlocked, "max-blocked", "10s", "how long a crashed holder may block others")
	f.own.Float64Var(&f.overrunRisk, "overrun-risk", 1e-6, "the share of holds that may outlast their lease")
	holdFlags := map[string]*string{
		"hold-file": &f.holdFile, "hold-column": &f.holdOptions.Column,
		"hold-count": &f.holdOptions.Count, "hold-unit": &f.holdOptions.Unit, "hold-decimal": &f.holdOptions.Decimal,
	}
	for _, setting := range plan.Settings {
		if field := holdFlags[setting.Name]; field != nil {
			f.own.StringVar(field, setting.Name, "", setting.Help)
		} else if setting.Name == "hold-where" {
			f.own.StringArrayVar(&f.holdConditions, setting.Name, nil, setting.Help)
		}
	}
	f.own.StringVar(&f.budget, "budget", "2m", "the time for all the trials")
	f.own.BoolVar(&f.quick, "quick", false, "run only the trials that decide the answer")
	f.own.BoolVar(&f.dryRun, "dry-run", false, "print the demands as they were read, and run nothing")
	command.Flags().AddFlagSet(f.own)

	f.settings = a.bindSettings(command, slices.Collect(maps.Keys(adviseHelp))...)
	for name, help := range adviseHelp {
		if text := advise.Defaults[name]; text != "" {
			help += fmt.Sprintf(" (default %q)", text)
		}
		if help != "" {
			command.Flags().Lookup(name).Usage = help
		}
	}
	return f
}

// readDemands returns the plan of the settings too.
func (a *app) readDemands(f *adviseFlags) (d advise.Demands, p plan.Plan, err error) {
	if p, err = f.settings.apply(plan.Plan{}); err != nil {
		return d, p, err
	}
	d = advise.Demands{
		Settings: maps.Clone(p.Environment), Locks: a.locks, Stores: a.stores,
		NoRestartDelay: f.noRestartDelay, OverrunRisk: f.overrunRisk, Quick: f.quick,
	}
	maps.Copy(d.Settings, p.Flags)
	var errs [3]error
	d.MaxBlocked, errs[0] = flagDuration("--max-blocked", f.maxBlocked)
	d.Budget, errs[1] = flagDuration("--budget", f.budget)
	d.Survive, errs[2] = faultsToSurvive(f.survive)
	if err := errors.Join(errs[:]...); err != nil {
		return d, p, err
	}
	f.holdOptions.Where = strings.Join(f.holdConditions, ",")
	if !f.own.Changed("hold-file") {
		if f.holdOptions != (holdfile.Options{}) {
			err = errors.New("--hold-column, --hold-where, --hold-count, --hold-unit and --hold-decimal describe a file; add --hold-file")
		}
		return d, p, err
	}
	path, err := plan.ExpandHome(f.holdFile)
	if err != nil {
		return d, p, fmt.Errorf("--hold-file: %w", err)
	}
	samples, err := holdfile.Read(path, f.holdOptions)
	if err != nil {
		return d, p, fmt.Errorf("--hold-file: %w", err)
	}
	a.say("read %v", samples)
	d.Samples = samples.Times
	if p.Flags["hold"] == nil {
		delete(d.Settings, "hold") // a flag overrides the environment
		delete(p.Environment, "hold")
	}
	return d, p, nil
}

func flagDuration(flag, text string) (time.Duration, error) {
	d, err := workloads.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", flag, err)
	}
	return d, nil
}

func faultsToSurvive(names []string) (faults []containers.FaultKind, err error) {
	const none = "none"
	for _, name := range names {
		fault, err := plan.Choose("fault", name, append(slices.Clone(advise.Faults), none))
		switch {
		case err != nil:
			return nil, fmt.Errorf("--survive: %w", err)
		case fault == none && len(names) > 1:
			return nil, errors.New("--survive: none cannot go with a fault")
		case fault != none && !slices.Contains(faults, fault):
			faults = append(faults, fault)
		}
	}
	return faults, nil
}

// commandLine repeats the advice in another shell.
func (f *adviseFlags) commandLine(p plan.Plan) string {
	words := []string{commandLine(p, "advise")}
	f.own.VisitAll(func(flag *pflag.Flag) {
		value := flag.Value.String()
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			value = strings.Join(list.GetSlice(), ",")
		}
		if flag.Changed {
			words = append(words, "--"+flag.Name+"="+shellescape.Quote(value))
		}
	})
	return strings.Join(words, " ")
}
