package html

import (
	"bytes"
	"encoding/xml"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/reportstest"
	"github.com/lockbench/lockbench/internal/wording"
)

func rendered(t *testing.T, r *result.Results) (*Page, string) {
	t.Helper()
	p, err := Build(r)
	require.NoError(t, err)
	var b strings.Builder
	require.NoError(t, p.Write(&b))
	return p, b.String()
}

func TestEveryPlotIsAWellFormedFileWithASafeNameOfItsOwn(t *testing.T) {
	for run, r := range reportstest.All(t) {
		p, page := rendered(t, r)
		require.Equal(t, len(p.Plots), strings.Count(page, "<svg "), run)
		names := map[string]bool{}
		for _, file := range p.Plots {
			require.Regexp(t, `^[a-z0-9-]{1,70}\.svg$`, file.Name)
			require.False(t, names[file.Name], file.Name)
			names[file.Name] = true
			require.NotRegexp(t, `NaN|Inf|Serif|<script`, string(file.SVG), "%s: %s", run, file.Name)
			for decoder := xml.NewDecoder(bytes.NewReader(file.SVG)); ; {
				if _, err := decoder.Token(); err != nil {
					require.ErrorIs(t, err, io.EOF, "%s: %s", run, file.Name)
					break
				}
			}
		}
	}
}

func TestPageRunsFromTheFindingsToTheCommand(t *testing.T) {
	_, page := rendered(t, reportstest.Mixed(t))
	for _, want := range []string{
		"1 went against expectation", "fsync=always cost 74%", "<h2>The trade-off", "Throughput: closed loop", "p99.99",
		"Over time: closed loop", "Latency against offered load", "1: clock-jump (emulated) on node 1 at 400 ms",
		"<h3>overrun", "the lease is renewed", "both hold", "Client 1 worked on past the end of its lease", "<span>--fsync</span>",
		"Violations by cause", "redlock needs several masters", "Test CPU", "<span>plan.yaml</span>",
	} {
		var found bool
		_, page, found = strings.Cut(page, want)
		require.True(t, found, "%q is missing, or out of order", want)
	}
}

func TestPageOfAVerificationShowsItsCard(t *testing.T) {
	r := &result.Results{Trials: []result.Trial{{
		Params:  result.Params{Name: "mine", Lock: "del", Scenario: result.ContractScenario, Variant: cardrow.LateRelease},
		Verdict: result.Held, Checks: []result.Check{{Observed: "it freed the next holder"}},
	}}}
	_, page := rendered(t, r)
	require.Contains(t, page, `<h1 class="bad">mine: 1 failed`)
	require.Contains(t, page, cardrow.Title(cardrow.LateRelease)+": it freed the next holder")
	require.NotContains(t, page, "Scenarios")
}

func TestPageOfAThousandTrialsStaysSmallAndSaysWhatItLeavesOut(t *testing.T) {
	p, page := rendered(t, reportstest.Large(t, 1000))
	require.Less(t, len(page), 2<<20)
	require.Less(t, len(p.Findings), 25)
	require.Contains(t, page, "clients=1000")
	require.Contains(t, page, "The bars show 24 of these 125 combinations")
	require.Contains(t, page, "64 of the 100 sampled violations are drawn")
}

func TestDamagedHistogramIsAnError(t *testing.T) {
	r := reportstest.All(t)["single"]
	r.Trials[0].Acquire.Encoded = "damaged"
	_, err := Build(r)
	require.ErrorContains(t, err, "damaged histogram")
}

func TestAxesSpanTheirDataWithAFewLabels(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		low := math.Pow(10, 10*random.Float64()-5)
		high := low * math.Pow(10, float64(random.IntN(9))*random.Float64())
		log, linear := plot.Axis{Min: low, Max: high}, plot.Axis{}
		logTime(&log)
		fromZero(&linear, high, wording.Short)
		require.Positive(t, log.Min)
		for _, axis := range []plot.Axis{log, linear} {
			require.True(t, axis.Min <= low && high <= axis.Max, "%g to %g", low, high)
			labels := 0
			for _, tick := range axis.Tick.Marker.Ticks(axis.Min, axis.Max) {
				if !tick.IsMinor() {
					labels++
				}
			}
			require.True(t, labels >= 2 && labels <= 8, "%d labels from %g to %g", labels, low, high)
		}
	}
}
