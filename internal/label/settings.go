package label

import (
	"reflect"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

// LockSettings apply to some locks only, so two locks can differ in having
// them without anyone having chosen that.
var LockSettings = []string{"options", "waiting", "retry-delay", "transport", "node-timeout"}

// Describe writes settings on one line: "keys=1 ttl=20ms".
func Describe(settings []result.Setting) string {
	return strings.Join(lists.Map(settings, result.Setting.String), " ")
}

// Varying names the settings that differ among rows.
func Varying(all []result.Params) (names []string) {
	rows := lists.Map(all, result.Params.Settings)
	for i, s := range (result.Params{}).Settings() {
		if slices.ContainsFunc(rows, func(row []result.Setting) bool { return row[i] != rows[0][i] }) {
			names = append(names, s.Name)
		}
	}
	return names
}

// Axes names the settings that were chosen to differ among rows. One that only
// some of the locks have is not an axis for that alone.
func Axes(rows []result.Params) []string {
	return lists.Filter(Varying(rows), func(name string) bool {
		values := lists.Map(rows, func(p result.Params) string { return Find(p, name).Value })
		if slices.Contains(LockSettings, name) {
			fillInapplicable(values, rows)
		}
		return len(slices.Compact(values)) > 1
	})
}

// Find returns the setting of p that has a name.
func Find(p result.Params, name string) result.Setting {
	settings := p.Settings()
	return settings[slices.IndexFunc(settings, func(s result.Setting) bool { return s.Name == name })]
}

// Spell gives those of the named settings that are set and that Brief leaves out.
func Spell(p result.Params, names []string) string {
	return Describe(lists.Filter(p.Settings(), func(s result.Setting) bool {
		return s.Value != "" && slices.Contains(names, s.Name) && !slices.Contains([]string{"scenario", "variant", "lock", "topology", "fsync"}, s.Name)
	}))
}

// Only clears every setting of p whose name keep refuses.
func Only(p result.Params, keep func(name string) bool) result.Params {
	fields := reflect.ValueOf(&p).Elem()
	for i, setting := range p.Settings() {
		if !keep(setting.Name) {
			fields.Field(i).SetZero()
		}
	}
	return p
}
