package label

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/resulttest"
	"github.com/lockbench/lockbench/internal/wording"
)

func TestDifferentSettingsNeverShareATitle(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	fields := reflect.TypeFor[result.Params]().NumField()
	for range 1000 {
		varied := random.Perm(fields)[:1+random.IntN(4)]
		var r result.Results
		for range 2 + random.IntN(8) {
			var p result.Params
			for _, i := range varied {
				resulttest.SetField(reflect.ValueOf(&p).Elem().Field(i), random.IntN(5))
			}
			p.Lock, p.Topology = "lock"+p.Lock, "topology"+p.Topology // never empty
			p.Scenario = wording.When(p.Scenario+p.Variant != "", "scenario"+p.Scenario)
			r.Trials = append(r.Trials, result.Trial{Params: p})
		}
		titled := map[string]result.Params{}
		for p, title := range RunTitles(&r) {
			require.Equal(t, wording.Printable(title), title)
			other, taken := titled[title]
			require.False(t, taken, "%+v and %+v are both %s", p, other, title)
			titled[title] = p
		}
	}
}

func TestLabelsSayWhatIsSharedOnce(t *testing.T) {
	named, shared := Among([]result.Params{
		{Lock: "lua", Topology: "single", Fsync: "off", TTL: "1s", Keys: "1"},
		{Lock: "redlock", Topology: "cluster", Fsync: "off", TTL: "1s", Keys: "own", NodeTimeout: "50ms"},
	})
	require.Equal(t, []string{"lua/single fsync=off keys=1", "redlock/cluster fsync=off keys=own"}, lists.Map(named, Label.String))
	require.Equal(t, "ttl=1s node-timeout=50ms seed=0", Describe(shared))
}

func TestCardsAreNamedByWhatSetsThemApart(t *testing.T) {
	got := CardNames([]result.Params{
		{Lock: "lua", Topology: "single"}, {Lock: "lua", Topology: "cluster", Renew: true},
		{Lock: "redsync", Topology: "single", Options: "tries=8"}, {Lock: "redlock", Topology: "independent", Ack: "none"},
	})
	if want := []string{"lua topology=single", "lua topology=cluster renew=on", "redsync tries=8", "redlock"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}
