package html

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/advise/advisetest"
)

func TestTheAdvicePageSaysWhatWasFoundInEachKindOfAnswer(t *testing.T) {
	sampled, hurried := advisetest.Demands(t, "stall"), advisetest.Demands(t, "kill")
	sampled.Samples, hurried.Budget = []time.Duration{0, 0, time.Millisecond}, time.Second
	for _, c := range []struct {
		demands advise.Demands
		change  func(*result.Trial)
		plots   int
		says    []string
	}{
		{advisetest.Demands(t, "power-loss"), nil, 4,
			[]string{"appendfsync always", "probe: power-loss", "Cheapest means", "a bound, not a proof", "each had a rival", "(extrapolated)", "--probe power-loss", "It survives", "failover, clock-jump, stall"}},
		{advisetest.Demands(t, "power-loss failover", "disk-latency: 100ms", "hold: p50=5ms p99=500ms"), nil, 4,
			[]string{"ExecStartPre=/bin/sleep 4", "p99 was 110 ms", "renewed"}},
		{sampled, nil, 4, []string{"3 samples only show", "fencing"}},
		{advisetest.Demands(t, "", "keys: 1"), nil, 1, []string{"a key is too hot", "By arithmetic", "--lock atomic", "it applies"}},
		{hurried, nil, 1, []string{"No decision", "raise --budget"}},
		{advisetest.Demands(t, ""), func(t *result.Trial) { t.Error = "<script>" }, 1, []string{"&lt;script&gt;"}},
	} {
		servers := advisetest.Servers{Change: c.change}
		page, err := BuildAdvice(servers.Advise(t, c.demands), &servers.Results)
		require.NoError(t, err)
		var text strings.Builder
		require.NoError(t, page.Write(&text))
		require.Len(t, page.Plots, c.plots, c.says)
		for _, want := range c.says {
			require.Contains(t, text.String(), want)
		}
		require.NotRegexp(t, `(?i)\bsafe\b|NaN|\bInf\b|%!|<script`, text.String())
	}
}
