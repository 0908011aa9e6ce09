package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/reports"
	"github.com/lockbench/lockbench/reports/html"
)

const (
	advisedPlanName   = "plan.yaml"
	advisedConfigName = "redis.conf"
)

func (a *app) adviseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "advise",
		Short: "Recommend a TTL, fsync mode, topology and restart delay, from measurements",
		Long: `Measure ways to run a lock under your load and your faults, from the cheapest up,
and recommend the first that meets every demand and is confirmed with a fresh seed.
The output folder gets a page for a design review, redis.conf lines, and a plan
to keep in CI.

Exit status: 0 a confirmed recommendation; 1 nothing meets the demands;
3 no decision, as when the budget runs out.`,
		Example: `  lockbench advise
  lockbench advise --hold "p50=20ms p99=300ms" --rate 200 --keys 5000 --slo p99=25ms
  lockbench advise --survive power-loss,failover --rtt 1ms --disk-latency 5ms
  lockbench advise --hold-file orders.csv --hold-column duration_ms`,
		Args: cobra.NoArgs,
	}
	flags := a.bindAdviseFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		demands, p, err := a.readDemands(flags)
		if err != nil {
			return badInput(err)
		}
		adviser, err := advise.New(demands)
		if err != nil {
			return badInput(err)
		}
		if flags.dryRun {
			return reports.Asked(a.stdout, adviser.Asked())
		}
		s, err := openAdviceSession(p, flags.commandLine(p))
		if err != nil {
			return err
		}
		_ = reports.Asked(a.stderr, adviser.Asked()) // a closed standard error ends no run
		advice, err := adviser.Run(command.Context(), a.measureInto(s))
		if err != nil {
			if len(s.results.Trials) == 0 {
				s.folder.abandon()
			}
			return err
		}
		fmt.Fprintln(a.stderr)
		// The answer comes first, so that a full disk loses nothing.
		if err := errors.Join(reports.Advice(a.stdout, advice), a.saveAdvice(s, advice)); err != nil {
			return err
		}
		return exitFor(advice.Outcome)
	}
	return command
}

func openAdviceSession(p plan.Plan, command string) (*session, error) {
	out, err := p.Out()
	if err != nil {
		return nil, badInput(err)
	}
	s := &session{results: result.Results{
		Format: result.Format, Started: time.Now().Truncate(time.Second), Command: command, Environment: environment(),
		Trials: []result.Trial{}, Skipped: []result.Skip{},
	}}
	if s.folder, err = claimFolder(out, advisedPlanName, advisedConfigName); err != nil {
		return nil, err
	}
	return s, s.save()
}

// measureInto runs the adviser's trials, and saves each as it ends.
func (a *app) measureInto(s *session) advise.Measure {
	var mu sync.Mutex // of the runtimes and standard error
	start := time.Now()
	return func(ctx context.Context, c *plan.Combination) (result.Trial, error) {
		mu.Lock()
		_, _, err := plan.Matrix{c}.Place(func(host plan.Host) (containers.Runtime, plan.Host, error) { return a.runtime(ctx, host) })
		mu.Unlock()
		if errors.Is(err, plan.ErrNothingToRun) && c.Servers.Runtime == nil {
			return result.Trial{}, badInput(err)
		} else if err != nil && !errors.Is(err, plan.ErrNothingToRun) {
			return result.Trial{}, err
		}
		trial, _ := bench.Run(ctx, c.Trial(1)) // a failure is in the trial
		if ctx.Err() != nil && trial.Verdict != result.Violated {
			return trial, nil
		}
		trial.Command = program() + " run " + c.Flags(1)
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintf(a.stderr, "[%v] %s\n", time.Since(start).Round(time.Second), adviceProgress(&trial))
		return trial, s.record(len(s.order), job{command: trial.Command}, trial, 1)
	}
}

func adviceProgress(t *result.Trial) string {
	label, safety := t.Params.Label(), result.SafetyOf(t)
	for _, setting := range t.Params.Settings() {
		if setting.Value == "on" || setting.Name == "ack" && setting.Value != "none" {
			label.Rest = strings.TrimSpace(label.Rest + " " + setting.String())
		}
	}
	outcome := safety.Word()
	if t.Verdict == result.Violated {
		outcome = safety.Seen() // a fenced lock is meant to overlap without harm
	}
	return fmt.Sprintf("%s: %v: %s", t.Params.Name, label, cmp.Or(t.Surprise(), outcome))
}

func (a *app) saveAdvice(s *session, advice *advise.Advice) error {
	var saved string
	if c := advice.Choice; c != nil {
		if err := errors.Join(s.folder.write(advisedPlanName, []byte(c.Plan)), s.folder.write(advisedConfigName, []byte(c.Config))); err != nil {
			return err
		}
		saved = fmt.Sprintf("Plan:    %s\nConfig:  %s\n", s.folder.path(advisedPlanName), s.folder.path(advisedConfigName))
	}
	page, err := html.BuildAdvice(advice, &s.results)
	if err == nil {
		err = s.folder.writePage(page)
	}
	if err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	fmt.Fprintf(a.stderr, "\nReport:  %s\nResults: %s\n%s", s.folder.path(pageName), s.folder.path(result.FileName), saved)
	return nil
}
