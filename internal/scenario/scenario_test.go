package scenario_test

import (
	"testing"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/scenario"
)

func TestEveryFailureAndCureComesOutAsExpected(t *testing.T) {
	runtime := containerstest.Runtime(t)
	for _, s := range scenario.All() {
		trials, err := s.Trials(runtime)
		if err != nil {
			t.Fatal(err)
		}
		for _, trial := range trials {
			t.Run(s.Name+"/"+trial.Params.Variant, func(t *testing.T) {
				t.Parallel()
				got, err := trial.Run(t.Context(), trial.Trial)
				if err != nil || got.Outcome() != result.AsExpected {
					t.Errorf("%s, want %s\nerror: %v\ndoubts: %v\nchecks: %+v\nfaults: %+v", got.Verdict, got.Expected, err, got.Doubts, got.Checks, got.Faults)
				}
			})
		}
	}
}
