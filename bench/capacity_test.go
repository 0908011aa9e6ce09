package bench

import (
	"math/rand/v2"
	"testing"
)

func TestSeekFindsTheLimitDespiteOneSlowMoment(t *testing.T) {
	source := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		limit := 10 * float64(int(1)<<source.IntN(16)) * (1 + source.Float64())
		best, steps := 0.0, 0
		err := seek(func(rate float64) (met, keptUp bool, err error) {
			steps++
			hiccup := steps == 1 && limit > firstRate*rateStep
			if met = rate <= limit && !hiccup; met {
				best = max(best, rate)
			}
			return met, rate <= 2*limit, nil
		})
		if err != nil || best < limit/precision-1 || steps > 16 {
			t.Fatalf("limit %v: found %v in %d steps (%v)", limit, best, steps, err)
		}
	}
}
