package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/internal/existing/doctor"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/suite"
)

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine can run, or what endangers locks on a server",
		Long: `Without --redis, try Docker and the local server, and say what they can do. The
exit status is 3 if the chosen runtime (auto: either) cannot start a server.

With --redis, read what endangers locks there: eviction, persistence, replicas,
clocks, and independent nodes that are not. Nothing is written. The exit status
is 1 if there is a danger, and 3 if it cannot connect.`,
		Example: `  lockbench doctor
  lockbench doctor --redis redis://localhost:6379
  lockbench doctor --redis rediss://bench@cache.example:6380 --tls-ca ca.pem`,
		Args: cobra.NoArgs,
	}
	settings := a.bindSettings(command, slices.Concat(hostSettings, []string{"redis", "tls-ca", "tls-cert", "tls-key"})...)
	command.RunE = func(command *cobra.Command, _ []string) error {
		p, err := settings.apply(plan.Plan{})
		if err != nil {
			return badInput(err)
		}
		matrix, err := p.Expand(a.locks)
		if err != nil {
			return badInput(err)
		}
		if matrix[0].IsExisting() {
			return a.examineServers(command.Context(), matrix[0].Existing)
		}
		return a.examineMachine(command.Context(), matrix)
	}
	return command
}

func (a *app) examineMachine(ctx context.Context, matrix plan.Matrix) error {
	findings, usable := a.planner.ExamineMachine(ctx, matrix)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !usable:
		return printFindings(a.stdout, findings, "This machine cannot start a server with these settings.", exitError{status: statusUndecided})
	}
	return printFindings(a.stdout, findings, "This machine can run lockbench.", nil)
}

func (a *app) examineServers(ctx context.Context, deployment existing.Config) error {
	deployment.Password, deployment.SentinelPassword = a.planner.Password, a.planner.SentinelPassword
	if err := deployment.Check(); err != nil {
		return badInput(err)
	}
	findings, err := doctor.Examine(ctx, deployment)
	if err != nil {
		return err
	}
	found := func(status doctor.Status) bool {
		return slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == status })
	}
	summary := "No danger to locks was found."
	if found(doctor.Danger) {
		summary, err = "Two clients can come to hold one lock here.", exitError{status: statusUnexpected}
	} else if found(doctor.Unknown) {
		summary = "No danger was found, but what is unknown may be one."
	}
	return printFindings(a.stdout, findings, summary, err)
}

var statusStyles = map[doctor.Status]lipgloss.Style{
	doctor.OK:         lipgloss.NewStyle().Foreground(lipgloss.Green),
	doctor.Unknown:    lipgloss.NewStyle().Foreground(lipgloss.Yellow),
	doctor.Danger:     lipgloss.NewStyle().Foreground(lipgloss.Red).Bold(true),
	suite.Unavailable: lipgloss.NewStyle().Foreground(lipgloss.Yellow),
}

// printFindings prints a table of 80 columns, and returns exit unless that fails.
func printFindings(w io.Writer, findings []doctor.Finding, summary string, exit error) error {
	const checkWidth, statusWidth, textWidth = 14, 9, 57
	var out strings.Builder
	for _, f := range append([]doctor.Finding{{Check: "CHECK", Status: "STATUS", Observed: "FINDING"}}, findings...) {
		text := strings.Join(strings.Fields(ansi.Strip(f.Observed)), " ") // It quotes servers.
		if f.Servers != nil {
			text += "\nOn: " + strings.Join(f.Servers, ", ")
		}
		if f.Fix != "" {
			text += "\nFix: " + f.Fix
		}
		// lipgloss alone would break a setting's name at its hyphens.
		lead := fmt.Sprintf("%-*s%s", checkWidth, f.Check, statusStyles[f.Status].Width(statusWidth).Render(string(f.Status)))
		for line := range strings.Lines(ansi.Hardwrap(wordwrap.WrapString(text, textWidth), textWidth, true) + "\n") {
			out.WriteString(lead + line)
			lead = strings.Repeat(" ", checkWidth+statusWidth)
		}
	}
	if _, err := lipgloss.Fprintln(w, out.String()+"\n"+summary); err != nil {
		return err
	}
	return exit
}
