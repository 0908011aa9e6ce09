package workloads

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestConstantArrivalsDoNotDrift(t *testing.T) {
	load := Load{Rate: 3, Warmup: time.Second, Duration: time.Hour}
	times := slices.Collect(load.Schedule())
	if last := times[len(times)-1]; len(times) != 3*3601 || times[0] != -time.Second || (last-time.Hour+time.Second/3).Abs() > 1 {
		t.Errorf("%d arrivals from %v to %v", len(times), times[0], last)
	}
}

func TestPoissonArrivalsHaveExponentialGapsAndFollowTheSeed(t *testing.T) {
	load := Load{Rate: 1000, Arrivals: Poisson, Duration: 100 * time.Second, Seed: 7}
	times := slices.Collect(load.Schedule())
	long := 0
	for i := range times[1:] {
		if times[i+1]-times[i] > time.Millisecond {
			long++
		}
	}
	if share := float64(long) / float64(len(times)); math.Abs(float64(len(times))-100_000) > 1500 || math.Abs(share-1/math.E) > 0.01 {
		t.Errorf("%d arrivals, %.3f of the gaps over the mean", len(times), share)
	}
	same := slices.Equal(times, slices.Collect(load.Schedule()))
	load.Seed++
	if other := slices.Equal(times, slices.Collect(load.Schedule())); !same || other {
		t.Errorf("equal with the same seed: %v; with another: %v", same, other)
	}
}

func TestKeysFollowZipfsLaw(t *testing.T) {
	for _, skew := range []float64{0, 0.5, 0.99, 2} {
		picker, source := Keys{Count: 10, Skew: skew}.Picker(1), Load{}.Source(0)
		var counts [10]float64
		for range 400_000 {
			counts[picker.Pick(0, source)]++
		}
		for i, n := range counts {
			if want := counts[0] / math.Pow(float64(i+1), skew); math.Abs(n/want-1) > 0.07 {
				t.Errorf("skew %v: key %d came %v times, want about %.0f", skew, i, n, want)
			}
		}
	}
}

func TestHoldsHaveTheirPercentiles(t *testing.T) {
	source := Load{}.Source(0)
	for range 20 {
		p50 := time.Duration(1+source.IntN(5000)) * time.Microsecond
		p90 := p50 * time.Duration(1+source.IntN(5))
		p99 := p90 * time.Duration(1+source.IntN(5))
		hold, err := ParseHold("P99=" + p99.String() + ", p50=" + p50.String() + " p90=" + p90.String() + " max=" + (2 * p99).String())
		if err != nil {
			t.Fatal(err)
		}
		samples := make([]time.Duration, 50_000)
		for i := range samples {
			samples[i] = hold.Sample(source)
		}
		drawn := SampledHold(samples)
		for q, want := range map[float64]time.Duration{0.5: p50, 0.9: p90, 0.99: p99} {
			if got := drawn.Quantile(q); math.Abs(float64(got)/float64(want)-1) > 0.1 || (hold.Quantile(q)-want).Abs() > 1 {
				t.Errorf("%v: quantile %v was drawn as %v and computed as %v", hold, q, got, hold.Quantile(q))
			}
		}
		if drawn.Quantile(1) > 2*p99 {
			t.Errorf("%v: drew %v", hold, drawn.Quantile(1))
		}
	}
}

func TestBadHoldsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"5": "needs a unit", "-1ms": "negative", "soon": "not a duration", "p50=2ms": "two percentiles",
		"p50=2ms p99=1ms": "cannot be shorter", "p50=2ms p50=3ms": "twice", "p50=2 p99=4ms": "needs a unit",
		"p50=1ms p100=2ms": "not a percentile", "p50=1ms p99=9ms max=2ms": "max cannot", "=1ms": "not a percentile",
	} {
		if _, err := ParseHold(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %q", text, err, want)
		}
	}
}

func FuzzParseHold(f *testing.F) {
	for _, seed := range []string{"0", "1.5 MS", "p50=2ms p99=40ms", "p1=1ns p99.99=1h max=2h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		hold, err := ParseHold(text)
		if err != nil {
			return
		}
		again, err := ParseHold(hold.String())
		if d := hold.Sample(Load{}.Source(0)); err != nil || again.String() != hold.String() || d < 0 || d > MaxDuration {
			t.Errorf("%q became %q, then %q (%v), and drew %v", text, hold, again, err, d)
		}
	})
}

func TestBackoffIsJitteredUnderADoublingCap(t *testing.T) {
	load := Load{}.WithDefaults()
	source := load.Source(0)
	for n, limit := range map[int]time.Duration{1: time.Millisecond, 3: 4 * time.Millisecond, 1000: 64 * time.Millisecond} {
		least, most := time.Hour, time.Duration(0)
		for range 1000 {
			d := load.Delay(n, source)
			least, most = min(least, d), max(most, d)
		}
		if least <= 0 || least > limit/10 || most > limit || most < limit*9/10 {
			t.Errorf("after %d attempts: %v to %v, want up to %v", n, least, most, limit)
		}
	}
}
