package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/secret"
)

// hostSettings choose where servers run.
var hostSettings = []string{"runtime", "image", "server"}

// settings are the plan settings that one command takes.
type settings map[string]*[]string

// bindSettings gives a command a flag for each of the named settings, or for all.
func (a *app) bindSettings(command *cobra.Command, names ...string) settings {
	s := settings{}
	flags := command.Flags()
	flags.SortFlags = false
	for _, setting := range plan.Settings {
		if len(names) > 0 && !slices.Contains(names, setting.Name) {
			continue
		}
		s[setting.Name] = new([]string)
		flag := flags.VarPF(texts{s[setting.Name]}, setting.Name, "", setting.Help)
		choices := setting.Choices
		if setting.Switch {
			flag.NoOptDefVal = "on"
		} else if setting.Name == "lock" {
			for _, lock := range a.locks {
				choices = append(choices, lock.Name)
			}
			flag.Usage = fmt.Sprintf("%s, with any options after it; or exec:COMMAND (default %s)", strings.Join(choices, ", "), choices[0])
		}
		if choices != nil {
			// It fails only for a flag that is missing, or already has completions.
			_ = command.RegisterFlagCompletionFunc(setting.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
	return s
}

// texts collects each use of a flag as it was typed.
type texts struct{ all *[]string }

func (t texts) Set(text string) error {
	*t.all = append(*t.all, text)
	return nil
}

func (t texts) String() string { return strings.Join(*t.all, ",") }
func (texts) Type() string     { return "" }

func suggestFlag(command *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) {
		return err
	}
	if unknown.GetSpecifiedShortnames() != "" {
		// The rest of the word may be a password, as in -aPASSWORD.
		return fmt.Errorf("unknown shorthand flag -%s; flags begin with two hyphens", unknown.GetSpecifiedName())
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	name, nearest := plan.Choose("flag", "--"+unknown.GetSpecifiedName(), names)
	if nearest == nil {
		return fmt.Errorf("%w; did you mean %q?", err, name)
	}
	return nearest
}

// joinSwitches lets "--renew on" mean what "--renew=on" does.
func joinSwitches(args []string) []string {
	joined := []string{} // given nil, cobra would read os.Args
	for i := 0; i < len(args); i++ {
		arg := args[i]
		setting, err := plan.Lookup(strings.TrimPrefix(arg, "--"))
		if err == nil && setting.Switch && strings.HasPrefix(arg, "--") && i+1 < len(args) && switchValues.MatchString(args[i+1]) {
			i++
			arg += "=" + args[i]
		}
		joined = append(joined, arg)
	}
	return joined
}

var switchValues = regexp.MustCompile(`(?i)^((on|off|true|false|yes|no),?)+$`)

// anyTyped reports whether a flag has set any, besides out.
func (s settings) anyTyped() bool {
	for name, texts := range s {
		if name != "out" && len(*texts) > 0 {
			return true
		}
	}
	return false
}

// apply puts the environment under a plan, and the flags over it.
func (s settings) apply(p plan.Plan) (plan.Plan, error) {
	p.Environment, p.Flags = plan.Values{}, plan.Values{}
	var errs []error
	for name, texts := range s {
		if variable := plan.EnvironmentName(name); os.Getenv(variable) != "" {
			errs = append(errs, p.Environment.Add(name, os.Getenv(variable), variable))
		}
		for _, text := range *texts {
			errs = append(errs, p.Flags.Add(name, text, "--"+name))
		}
	}
	return p, errors.Join(errs...)
}

// commandLine spells a command with the settings that p has from outside its
// file, so that it does the same in another shell.
func commandLine(p plan.Plan, words ...string) string {
	values := maps.Clone(p.Environment)
	for name := range values {
		if p.Shared[name] != nil || slices.ContainsFunc(p.Groups, func(group plan.Values) bool { return group[name] != nil }) {
			values[name] = nil
		}
	}
	maps.Copy(values, p.Flags)
	shown := []string{program()}
	for _, word := range words {
		shown = append(shown, secret.Hide(word))
	}
	return strings.TrimSpace(shellescape.QuoteCommand(shown) + " " + values.Flags())
}

// program is the command's name, which is the user's own if they built it.
func program() string {
	if name := filepath.Base(os.Args[0]); !strings.HasSuffix(name, ".test") {
		return name
	}
	return "lockbench"
}
