package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/suite"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/lockimpl"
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
and recommend the first that meets every demand and is confirmed with a fresh seed
and under contention. --lock, --topology, --fsync, --replicas and --no-restart-delay
say what you can have, and the answer stays within them.

The output folder gets a page for a design review, redis.conf lines, and a plan
to keep in CI.

Exit status: 0 a confirmed recommendation; 1 nothing meets the demands;
3 no decision, as when the budget runs out.`,
		Example: `  lockbench advise
  lockbench advise --hold "p50=20ms p99=300ms" --rate 200 --keys 5000 --slo p99=25ms
  lockbench advise --survive power-loss,failover --rtt 1ms --disk-latency 5ms
  lockbench advise --lock redsync --fsync off --topology single,independent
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
		s, err := openSuite(p, suite.Config{Command: flags.commandLine(p)}, advisedPlanName, advisedConfigName)
		if err != nil {
			return err
		}
		_ = reports.Asked(a.stderr, adviser.Asked()) // a closed standard error ends no run
		// It is saved with each trial, so a run that is killed has no answer in it.
		stored := &result.Advice{}
		s.Results().Advice = stored
		advice, err := adviser.Run(command.Context(), a.measureInto(s))
		if err != nil {
			if s.AbandonIfEmpty() {
				return err
			}
			a.say("%s Its trials are in %s.", summary.CutShort(s.Results()), s.Folder.Path(result.FileName))
			return errors.Join(err, s.Close())
		}
		stored.Answer = advice.Headline
		fmt.Fprintln(a.stderr)
		// The answer comes first, so that a full disk loses nothing.
		if err := errors.Join(reports.Advice(a.stdout, advice), a.saveAdvice(s, advice)); err != nil {
			return err
		}
		return exitFor(advice.Outcome)
	}
	return command
}

// measureInto runs the adviser's trials in a suite.
func (a *app) measureInto(s *suite.Suite) advise.Measure {
	progress := &adviceProgress{w: a.stderr, start: time.Now()}
	return func(ctx context.Context, c *plan.Combination) (result.Trial, error) {
		if err := a.planner.PlaceOne(ctx, c); err != nil {
			return result.Trial{}, err
		}
		one := &oneTrial{adviceProgress: progress}
		trial, err := s.RunOne(ctx, suite.JobOf(c, 1, program()), one)
		return trial, cmp.Or(err, one.skipped)
	}
}

// oneTrial is the progress of one trial. It keeps the reason, if the trial is skipped.
type oneTrial struct {
	*adviceProgress
	skipped error
}

func (t *oneTrial) Skip(skip result.Skip) {
	t.skipped = fmt.Errorf("%w: %s", lockimpl.ErrUnsupported, skip.Reason)
	t.print(skip.Params.Name + ": skipped: " + skip.Reason)
}

// adviceProgress writes a line for each trial that ends. It has no bar, since
// nobody knows how many trials there will be.
type adviceProgress struct {
	mu    sync.Mutex
	w     io.Writer
	start time.Time
}

func (*adviceProgress) Begin(result.Params)               {}
func (*adviceProgress) Step(result.Params, *result.Trial) {}
func (p *adviceProgress) Done(t *result.Trial)            { p.print(adviceLine(t)) }

func (p *adviceProgress) print(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.w, "[%v] %s\n", time.Since(p.start).Round(time.Second), line)
}

func adviceLine(t *result.Trial) string {
	named, safety := label.Of(t.Params), summary.SafetyOf(t)
	for _, setting := range t.Params.Settings() {
		if setting.Value == "on" || setting.Name == "ack" && setting.Value == string(lockimpl.AckWait) {
			named.Rest = strings.TrimSpace(named.Rest + " " + setting.String())
		}
	}
	outcome := safety.Word()
	if t.Verdict == result.Violated {
		outcome = safety.Observed() // a fenced lock is meant to overlap without harm
	}
	return fmt.Sprintf("%s: %v: %s", t.Params.Name, named, cmp.Or(t.Surprise(), outcome))
}

func (a *app) saveAdvice(s *suite.Suite, advice *advise.Advice) error {
	if err := s.Close(); err != nil {
		return err
	}
	build := func() (*html.Page, error) { return html.BuildAdvice(advice, s.Results()) }
	choice := advice.Choice
	if choice == nil {
		return a.savePage(s.Folder, build)
	}
	err := errors.Join(s.Folder.Write(advisedPlanName, []byte(choice.Plan)), s.Folder.Write(advisedConfigName, []byte(choice.Config)))
	if err != nil {
		return err
	}
	if err := a.savePage(s.Folder, build); err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "Plan:    %s\nConfig:  %s\n", s.Folder.Path(advisedPlanName), s.Folder.Path(advisedConfigName))
	return nil
}
