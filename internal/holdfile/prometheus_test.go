package holdfile

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const scrape = `# TYPE up gauge
up 1
# HELP held_seconds How long, with "quotes".
# TYPE held_seconds histogram
held_seconds_bucket{lock="a",le="0.004"} 2
held_seconds_bucket{lock="a",le="0.01"} 2
held_seconds_bucket{lock="a",le="0.04"} 5
held_seconds_bucket{lock="a",le="+Inf"} 5
held_seconds_sum{lock="a"} 0.09
held_seconds_count{lock="a"} 5
held_seconds_bucket{lock="b",le="0.004"} 0
held_seconds_bucket{lock="b",le="0.01"} 1
held_seconds_bucket{lock="b",le="0.04"} 1
held_seconds_bucket{lock="b",le="+Inf"} 1
# TYPE wait_ms histogram
wait_ms_bucket{le="3"} 1
wait_ms_bucket{le="+Inf"} 1
`

func TestAHistogramIsSpreadInItsBuckets(t *testing.T) {
	for name, text := range map[string]string{
		"as scraped":    scrape,
		"from Windows":  strings.TrimSpace(strings.ReplaceAll(scrape, "\n", "\r\n")),
		"through grep":  regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(scrape, ""),
		"by Micrometer": regexp.MustCompile(`"} (\d+)\n`).ReplaceAllString(scrape, "\",} $1.0\n"),
		"OpenMetrics":   strings.Replace(scrape, "} 2\n", `} 2 # {trace="x"} 0.003`+"\n", 1) + "# EOF\n",
	} {
		for options, want := range map[Options]string{
			{Column: "held_seconds", Where: "lock=a"}:         "[2ms 4ms 20ms 30ms 40ms]",
			{Column: "held_seconds_bucket", Where: "lock!=a"}: "[10ms]",
			{Column: "held_seconds", Where: `lock="*"`}:       "[2ms 4ms 10ms 20ms 30ms 40ms]",
			{Column: "wait_ms"}:                               "[3ms]",
		} {
			samples, err := Parse(text, options)
			require.NoError(t, err, name)
			assert.Equal(t, want, fmt.Sprint(samples.Times), name)
		}
	}
}

// histogramOf writes pairs of a bound and its cumulative count.
func histogramOf(pairs string) (text string) {
	for pair := range slices.Chunk(strings.Fields(pairs), 2) {
		text += fmt.Sprintf("h_seconds_bucket{le=%q} %s\n", pair[0], pair[1])
	}
	return text
}

func TestHoldsPastTheLastBoundAreEstimatedAndNamed(t *testing.T) {
	text := histogramOf("0.5 99 2 99 +Inf 100")
	samples, err := Parse(text, Options{})
	require.NoError(t, err)
	assert.Equal(t, `100 samples from histogram "h_seconds"; spread evenly in each bucket; 1 hold past the last bound, 2s, taken to end by 8s`, samples.String())

	// The other 99 took at most 49.5 s, so the last took 60 s or more.
	samples, err = Parse(text+"h_seconds_sum 109.5\n", Options{})
	require.NoError(t, err)
	assert.GreaterOrEqual(t, slices.Max(samples.Times), time.Minute)
}

func TestAnUnclearHistogramIsRefusedWithItsFix(t *testing.T) {
	for f, want := range map[file]string{
		{text: scrape}:                                             `--hold-column one of "held_seconds", "wait_ms"`,
		{scrape, Options{Column: "up"}}:                            `no histogram is called "up"`,
		{scrape, Options{Column: "held_seconds"}}:                  `--hold-where "lock=VALUE", or pool them with "lock=*"`,
		{scrape, Options{Column: "held_seconds", Where: "lock=c"}}: "no series",
		{scrape, Options{Column: "held_seconds", Where: "lok!=a"}}: `has no label "lok"`,
		{scrape, Options{Column: "wait_ms", Unit: "s"}}:            "another unit",
		{scrape + scrape, Options{Column: "wait_ms"}}:              "line 33: this bucket is there twice",
		{text: scrape + "oops{\n"}:                                 "line 18 is not as Prometheus writes it",
		{text: `h_seconds{quantile="0.5"} 0.1`}:                    "no histogram",
		{text: `h_bucket{le="1"} 1`}:                               "add --hold-unit",
		{text: histogramOf("1 5 2 6")}:                             `le="+Inf"`,
		{text: histogramOf("1 5 2 4 +Inf 6")}:                      `falls at le="2"`,
		{text: histogramOf("1 0 +Inf 0")}:                          "counts no holds",
		{text: histogramOf("1 0.5 +Inf 0.5")}:                      "not their rate",
		{text: histogramOf("NaN 1 +Inf 1")}:                        "is not a time",
		{text: histogramOf("1e9 1 +Inf 1")}:                        "over the limit",
		{text: histogramOf("1 90 +Inf 100")}:                       "10% of the holds",
	} {
		_, err := Parse(f.text, f.options)
		assert.ErrorContains(t, err, want)
	}
}

func TestEachBoundKeepsItsShareOfTheHolds(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for round := range 100 {
		most := int64(300)
		if round%25 == 0 {
			most = 1e10
		}
		var pairs string
		var bound, longest time.Duration
		var total int64
		within := map[time.Duration]int64{}
		for i := range 1 + source.IntN(12) {
			bound += time.Duration(1+source.IntN(500)) * time.Millisecond
			if count := []int64{1, source.Int64N(most), 0}[source.IntN(min(3, i+1))]; count > 0 {
				total, longest = total+count, bound
			}
			within[bound] = total
			pairs += fmt.Sprintln(bound.Seconds(), total)
		}
		samples, err := Parse(histogramOf(pairs+fmt.Sprint("+Inf ", total)), Options{})
		require.NoError(t, err)
		n := len(samples.Times)
		require.EqualValues(t, min(total, maxSpread), n)
		require.Equal(t, longest, samples.Times[n-1])
		for bound, count := range within {
			got, _ := slices.BinarySearch(samples.Times, bound+1)
			require.InDelta(t, float64(count)/float64(total)*float64(n), got, map[bool]float64{true: 1.001, false: 0.001}[total > maxSpread], pairs)
		}
	}
}
