package plan

import (
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/secret"
)

// Settings has the texts of each combination's settings, for FromSettings. It is nil
// if any has a password.
func (m Matrix) Settings() (all []map[string][]string) {
	for _, c := range m {
		settings := map[string][]string{}
		for name, values := range c.values {
			settings[name] = lists.Map(values, func(v Value) string { return v.Text })
			hidden := func(text string) bool { return secret.Hide(text) != text || name == "store" && showStore(text) != text }
			if slices.ContainsFunc(settings[name], hidden) {
				return nil
			}
		}
		delete(settings, "out")
		settings["repeat"] = []string{strconv.Itoa(c.Repeat)}
		all = append(all, settings)
	}
	return all
}

// FromSettings returns the plan of the same combinations. place says where they were stored.
func FromSettings(all []map[string][]string, place string) Plan {
	return Plan{Groups: lists.Map(all, func(settings map[string][]string) Values {
		values := Values{}
		for name, texts := range settings {
			values[name] = lists.Map(texts, func(text string) Value { return Value{text, place} })
		}
		return values
	})}
}
