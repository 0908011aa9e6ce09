package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/scaffold"
)

func (a *app) initCommand() *cobra.Command {
	names := lists.Map(scaffold.Languages, func(l scaffold.Language) string { return l.Name })
	return &cobra.Command{
		Use:   "init " + strings.Join(names, "|"),
		Short: "Write an adapter for a lock of your own, a plan and a CI workflow",
		Long: `Write an adapter for a lock of your own, a plan and a GitHub workflow. Run it at the
root of your repository. The adapter starts as a small, correct lock, so it runs at
once; you then replace its acquire and release.

If any of the files exists, nothing is written.`,
		Example:   "  lockbench init python",
		ValidArgs: names,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one language: %s", strings.Join(names, ", "))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			name, err := plan.Choose("language", args[0], names)
			if err != nil {
				return badInput(err)
			}
			language := scaffold.Languages[slices.Index(names, name)]
			paths, err := language.Write(".", version())
			if errors.Is(err, scaffold.ErrInTheWay) {
				return badInput(err)
			} else if err != nil {
				return err
			}
			if !exists(".git") {
				a.say("this folder is not the root of a git repository, and only there does GitHub look for %s", scaffold.Workflow)
			}
			return writeNextSteps(a.stdout, language, paths)
		},
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func writeNextSteps(w io.Writer, language scaffold.Language, paths []string) error {
	var commands []string
	if language.Name == "go" {
		if !exists("go.mod") {
			commands = append(commands, "go mod init example.com/lock")
		}
		// Unlike "go get", this keeps a go-redis that the module already has.
		commands = append(commands, "go mod tidy")
	}
	if language.Compiled {
		commands = append(commands, scaffold.Folder+"/build.sh")
	}
	commands = append(commands, "lockbench verify --lock exec:"+scaffold.Folder+"/run.sh", "lockbench run "+scaffold.Folder+"/plan.yaml")
	_, err := fmt.Fprintf(w, `Wrote:
  %s

The adapter needs %s. Try it as it is:
  %s

Then put your lock in the two places marked REPLACE in %s/%s,
run those commands again, and commit the files.
`, strings.Join(paths, "\n  "), language.Needs, strings.Join(commands, "\n  "), scaffold.Folder, language.Adapter)
	return err
}
