package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/lockbench/lockbench/internal/secret"
)

// Choose finds text among names, in any letter case and with _ for -. If it is
// not there, the error suggests the nearest; what says what kind of name it is.
func Choose[Name ~string](what, text string, names []Name) (Name, error) {
	wanted := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "_", "-")
	if i := slices.IndexFunc(names, func(name Name) bool { return strings.EqualFold(string(name), text) || string(name) == wanted }); i >= 0 {
		return names[i], nil
	}
	text = secret.Hide(text) // before it is cut short
	if len(names) == 0 {
		return "", fmt.Errorf("unknown %s %.60q; there are none", what, text)
	}
	wanted = wanted[:min(len(wanted), 60)]
	nearest := slices.MinFunc(names, func(a, b Name) int {
		return levenshtein.ComputeDistance(wanted, string(a)) - levenshtein.ComputeDistance(wanted, string(b))
	})
	hint := ""
	if len(names) <= 12 {
		all := make([]string, len(names))
		for i, name := range names {
			all[i] = string(name)
		}
		hint = " (one of " + strings.Join(all, ", ") + ")"
	}
	return "", fmt.Errorf("unknown %s %.60q; did you mean %q?%s", what, text, nearest, hint)
}
