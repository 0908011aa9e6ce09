// Package resulttest makes trials and settings for tests.
package resulttest

import (
	"reflect"

	"github.com/lockbench/lockbench/bench/result"
)

// SetField gives a field one of a few values; choice 0 is its zero.
func SetField(field reflect.Value, choice int) {
	switch field.Kind() {
	case reflect.String:
		field.SetString([]string{"", "a", "b", "a b", "a\nb"}[choice])
	case reflect.Bool:
		field.SetBool(choice > 0)
	case reflect.Float64:
		field.SetFloat(float64(choice))
	default:
		field.SetInt(int64(choice))
	}
}

// CalmTrial is a short load in which nothing went wrong.
func CalmTrial() result.Trial {
	return result.Trial{
		Params:  result.Params{Lock: "lua", Topology: "single", Fsync: "off", Clients: 10, Keys: "1000"},
		Verdict: result.Held, Expected: result.Held, Seconds: 2, Grants: 60, GrantsPerSecond: 30,
		Exposure: result.Exposure{Grants: 60, Challenges: 4}, Deployment: result.Deployment{Masters: 1},
	}
}
