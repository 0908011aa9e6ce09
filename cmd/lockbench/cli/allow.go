package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/plan"
)

// allowFlag is --allow, which waives known failures.
type allowFlag struct{ given, choices []string }

// bindAllow adds a flag that takes the properties, and the ids of some rows of a card.
func bindAllow(command *cobra.Command, takes string, rows ...string) *allowFlag {
	properties := lists.Map(result.Properties, func(p result.Property) string { return string(p) })
	f := &allowFlag{choices: append(properties, rows...)}
	command.Flags().StringSliceVar(&f.given, "allow", nil, "waive a known failure: "+takes)
	_ = command.RegisterFlagCompletionFunc("allow", cobra.FixedCompletions(f.choices, cobra.ShellCompDirectiveNoFileComp))
	return f
}

// read returns the names, and a command's words with the flag added.
func (f *allowFlag) read(words []string) (names, withFlag []string, err error) {
	for _, text := range f.given {
		name, err := plan.Choose("check", text, f.choices)
		if err != nil {
			return nil, nil, fmt.Errorf("--allow: %w", err)
		}
		names, words = append(names, name), append(words, "--allow", name)
	}
	return names, words, nil
}
