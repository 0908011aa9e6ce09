// Package plan turns settings into trials. A flag, a plan key and an environment
// variable of one name all go through the one parser of their Setting.
package plan

import (
	"fmt"
	"maps"
	"strings"
)

// Value is a setting's text, and where the user wrote it.
type Value struct{ Text, Place string }

// Values are settings by name. Several values of one setting make an axis,
// unless the setting is a list.
type Values map[string][]Value

// Add appends what was written at a place, which may be several values.
func (v Values) Add(name, text, place string) error {
	setting, err := Lookup(name)
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	if text, err = setting.screen(text); err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	if err := setting.checkClear(text); err != nil {
		return setting.errorAt(place, err)
	}
	for _, part := range setting.split(text) {
		part = strings.TrimSpace(part)
		if setting.isPath {
			if part, err = ExpandHome(part); err != nil {
				return setting.errorAt(place, err)
			}
		}
		v[setting.Name] = append(v[setting.Name], Value{part, place})
	}
	return nil
}

// Plan is every source of settings, from the weakest to the strongest.
type Plan struct {
	Environment Values
	// Shared is the top of a plan file, and Groups are the entries of its
	// "trials". Each group is a matrix of its own; no groups is one empty group.
	Shared Values
	Groups []Values
	Flags  Values

	// Stores are the user's own, for the store setting. The first is its default.
	Stores []Store
}

// EnvironmentName is the variable for a setting, such as LOCKBENCH_DISK_LATENCY.
func EnvironmentName(setting string) string {
	return "LOCKBENCH_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
}

// resolve gives the values in force for a group.
func (p Plan) resolve(group Values) Values {
	values := Values{}
	for _, layer := range []Values{p.Environment, p.Shared, group, p.Flags} {
		// Either way to give the hold time overrides the other.
		if layer["hold"] != nil {
			maps.DeleteFunc(values, func(name string, _ []Value) bool { return strings.HasPrefix(name, "hold-") })
		}
		if layer["hold-file"] != nil {
			delete(values, "hold")
		}
		maps.Copy(values, layer)
	}
	return values
}

// Out is the folder that the plan names for its results, or "".
func (p Plan) Out() (string, error) {
	switch values := p.resolve(nil)["out"]; len(values) {
	case 0:
		return "", nil
	case 1:
		return values[0].Text, nil
	default:
		return "", fmt.Errorf("%s: out takes one folder", values[1].Place)
	}
}
