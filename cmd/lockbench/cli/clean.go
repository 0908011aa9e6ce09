package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/containers/docker"
	"github.com/lockbench/lockbench/containers/process"
)

func (a *app) cleanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove what a killed run left behind",
		Long:  "Remove the servers, containers, networks and data of runs that were killed.\nRuns that are still going, and results, are left alone.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			removed, processErr := process.Clean(process.Config{})
			containers, dockerErr := docker.Clean(command.Context())
			if errors.Is(dockerErr, docker.ErrUnavailable) {
				a.say("no Docker engine answers, so no containers were looked for")
				dockerErr = nil
			}
			for _, line := range append(removed, containers...) {
				fmt.Fprintln(a.stdout, "removed", line)
			}
			err := errors.Join(processErr, dockerErr)
			if err == nil && len(removed)+len(containers) == 0 {
				a.say("nothing to remove")
			}
			return err
		},
	}
}
