package result

import (
	"fmt"
	"slices"
	"strings"
)

// Stage is what became of the requests that arrived in one stage of the rate,
// however much later they ended.
type Stage struct {
	Rate    string  `json:"rate"` // as the setting takes it: "100 to 500 for 4s"
	StartMS float64 `json:"start_ms"`
	EndMS   float64 `json:"end_ms"`
	// Unserved counts those that gave up or never started.
	Unserved int64 `json:"unserved"`
	// Acquire has every one of them, as in Trial.
	Acquire Latency `json:"acquire_ms"`
}

// Backlog is the requests that had arrived, and had neither been granted nor given up.
type Backlog struct {
	Peak   int64   `json:"peak"`
	PeakMS float64 `json:"peak_ms"`
	// DrainMS runs from the peak until the backlog was down to a hundredth of it.
	DrainMS float64 `json:"drain_ms"`
	// Undrained means that this took until after the arrivals had stopped.
	Undrained bool `json:"undrained,omitempty"`
	// Shed means that more than a hundredth of the peak gave up or never started. A
	// longer timeout could then raise both the peak and the time to drain.
	Shed bool `json:"shed,omitempty"`
}

// SumStages adds up the stages of trials that had the same ones. It leaves out any
// trial that ended before it had some.
func SumStages(trials ...*Trial) (sum []Stage, err error) {
	for _, t := range trials {
		for i, more := range t.Stages {
			if i == len(sum) {
				sum = append(sum, Stage{Rate: more.Rate, StartMS: more.StartMS, EndMS: more.EndMS})
			}
			sum[i].Unserved += more.Unserved
			if sum[i].Acquire, err = SumLatencies(sum[i].Acquire, more.Acquire); err != nil {
				return nil, fmt.Errorf("stage %d: %w", i+1, err)
			}
		}
	}
	return sum, nil
}

// addSale joins the shards' stages, and the times at which they sold out. All follow
// the same stages, so their backlogs are taken to peak together.
func (t *Trial) addSale(shards []*Trial) (err error) {
	allSoldOut := !slices.ContainsFunc(shards, func(shard *Trial) bool { return shard.SoldOutMS == 0 })
	for _, shard := range shards {
		if allSoldOut {
			t.SoldOutMS = max(t.SoldOutMS, shard.SoldOutMS)
		}
		b, more := &t.Backlog, shard.Backlog
		b.Peak += more.Peak
		b.PeakMS, b.DrainMS = max(b.PeakMS, more.PeakMS), max(b.DrainMS, more.DrainMS)
		b.Undrained, b.Shed = b.Undrained || more.Undrained, b.Shed || more.Shed
	}
	t.Stages, err = SumStages(shards...)
	// Each shard has named its own share of the rates.
	if rates := strings.Split(t.Params.Stages, " then "); len(rates) == len(t.Stages) {
		for i, rate := range rates {
			t.Stages[i].Rate = rate
		}
	}
	return err
}
