package reports

import (
	"errors"
	"fmt"
	"io"
	"math"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/metric"
)

// Hlog writes an HdrHistogram log of nanoseconds, with the trials under load
// laid end to end. The tag t3.acquire has all of the third trial's waits, and
// t3.acquire.interval has the same samples again, an interval to a line.
func Hlog(w io.Writer, r *result.Results) error {
	log := hdr.NewHistogramLogWriter(w)
	if err := errors.Join(log.OutputLogFormatVersion(), log.OutputStartTime(r.Started.UnixMilli()), log.OutputLegend()); err != nil {
		return err
	}
	titles := label.RunTitles(r)
	var startMS float64
	for i := range r.Trials {
		t := &r.Trials[i]
		if !t.Timed() {
			continue
		}
		tag := fmt.Sprintf("t%d", i+1)
		if err := log.OutputComment(fmt.Sprintf(" %s is repetition %d of %s", tag, t.Repetition, titles[t.Params])); err != nil {
			return err
		}
		for _, line := range hlogLines(t) {
			if err := line.write(log, tag, startMS); err != nil {
				return fmt.Errorf("%s: %w", titles[t.Params], err)
			}
		}
		startMS += t.Seconds * 1000
	}
	return nil
}

type hlogLine struct {
	namedLatency
	fromMS, toMS float64
}

func hlogLines(t *result.Trial) []hlogLine {
	var lines []hlogLine
	for _, l := range metric.Latencies {
		lines = append(lines, hlogLine{namedLatency{l.Name, *l.Of(t)}, 0, t.Seconds * 1000})
	}
	for _, in := range t.Intervals {
		for _, l := range []namedLatency{{"acquire.interval", in.Acquire}, {"hold.interval", in.Hold}, {"release.interval", in.Release}} {
			lines = append(lines, hlogLine{l, in.StartMS, in.EndMS})
		}
	}
	return lines
}

func (l hlogLine) write(log *hdr.HistogramLogWriter, tag string, startMS float64) error {
	if l.Encoded == "" {
		return nil
	}
	counts, err := l.Counts()
	if err != nil {
		return err
	}
	counts.SetTag(tag + "." + l.name)
	counts.SetStartTimeMs(int64(math.Round(startMS + l.fromMS)))
	counts.SetEndTimeMs(int64(math.Round(startMS + l.toMS)))
	return log.OutputIntervalHistogram(counts)
}

type namedLatency struct {
	name string
	result.Latency
}
