package result

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// setField gives a field one of a few values; choice 0 is its zero.
func setField(field reflect.Value, choice int) {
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

func TestSettingsCoverEveryFieldUnderItsOwnName(t *testing.T) {
	zero := Params{}.Settings()
	for i, field := range reflect.VisibleFields(reflect.TypeFor[Params]()) {
		var p Params
		setField(reflect.ValueOf(&p).Elem().Field(i), 1)
		changed := filter(p.Settings(), func(s Setting) bool { return !slices.Contains(zero, s) })
		require.Len(t, changed, 1, "Settings must list %s", field.Name)
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		require.Equal(t, strings.ReplaceAll(key, "_", "-"), changed[0].Name)
	}
}

func TestDifferentSettingsNeverShareATitle(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	fields := reflect.TypeFor[Params]().NumField()
	for range 1000 {
		varied := random.Perm(fields)[:1+random.IntN(4)]
		var r Results
		for range 2 + random.IntN(8) {
			var p Params
			for _, i := range varied {
				setField(reflect.ValueOf(&p).Elem().Field(i), random.IntN(5))
			}
			p.Lock, p.Topology = "lock"+p.Lock, "topology"+p.Topology // never empty
			p.Scenario = when(p.Scenario+p.Variant != "", "scenario"+p.Scenario)
			r.Trials = append(r.Trials, Trial{Params: p})
		}
		titled := map[string]Params{}
		for p, title := range r.Titles() {
			require.Equal(t, Printable(title), title)
			other, taken := titled[title]
			require.False(t, taken, "%+v and %+v are both %s", p, other, title)
			titled[title] = p
		}
	}
}

func TestLabelsSayWhatIsSharedOnce(t *testing.T) {
	named, shared := labels([]Params{
		{Lock: "lua", Topology: "single", Fsync: "off", TTL: "1s", Keys: "1"},
		{Lock: "redlock", Topology: "cluster", Fsync: "off", TTL: "1s", Keys: "own", NodeTimeout: "50ms"},
	})
	require.Equal(t, []string{"lua/single fsync=off keys=1", "redlock/cluster fsync=off keys=own"}, each(named, Label.String))
	require.Equal(t, "ttl=1s node-timeout=50ms seed=0", describe(shared))
}
