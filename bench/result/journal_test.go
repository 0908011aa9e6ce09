package result_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

func TestAJobThatIsBegunAgainLosesItsEarlierTrialsButNoSurprise(t *testing.T) {
	trial := func(name string, verdict result.Verdict, interrupted bool) *result.Trial {
		return &result.Trial{Params: result.Params{Name: name}, Verdict: verdict, Expected: result.Held, Interrupted: interrupted}
	}
	r := result.Results{Planned: 3, Unfinished: &result.Unfinished{Left: []int{0, 1, 2}}}
	for _, step := range []struct {
		change  result.Change
		names   []string
		planned int
	}{
		{result.Change{Job: 1, Trial: trial("breach", result.Violated, true)}, []string{"breach"}, 3},
		{result.Change{Job: 0, Trial: trial("step", result.Held, false)}, []string{"step", "breach"}, 4},
		{result.Change{Job: 0, Trial: trial("cut", result.Inconclusive, true)}, []string{"step", "cut", "breach"}, 4},
		{result.Change{Job: 0, Trial: trial("a", result.Held, false), Anew: true, Ends: true}, []string{"a", "breach"}, 3},
		{result.Change{Job: 1, Trial: trial("b", result.Held, false), Anew: true, Ends: true}, []string{"a", "breach", "b"}, 4},
		{result.Change{Job: 2, Skip: &result.Skip{}, Anew: true, Ends: true}, []string{"a", "breach", "b"}, 3},
	} {
		r.Apply(step.change)
		assert.Equal(t, step.names, lists.Map(r.Trials, func(t result.Trial) string { return t.Params.Name }))
		assert.Equal(t, step.planned, r.Planned, step.names)
	}
	assert.Empty(t, r.Unfinished.Left)
	assert.Equal(t, result.Unexpected, r.Outcome())
}
