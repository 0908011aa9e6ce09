package bench

import (
	"sort"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/workloads"
)

const (
	// The backlog is read every millisecond, or windowSteps times in a longer window.
	// maxSteps bounds the readings, with those after the window.
	windowSteps = 20_000
	maxSteps    = 10 * windowSteps
	// drained is how many times smaller than its peak a backlog is once it has drained.
	// Under a steady load it may never be 0.
	drained = 100
)

// stageLog is the part of the record that a rate with stages adds.
type stageLog struct {
	stages []stageRecord
	window time.Duration
	// change has, for each step of time, the arrivals less the requests that stopped waiting.
	change []int64
	step   time.Duration
}

type stageRecord struct {
	workloads.Stage
	end      time.Duration
	unserved int64
	acquire  *result.Histogram
}

func newStageLog(stages workloads.Stages) *stageLog {
	l := &stageLog{}
	for _, stage := range stages {
		l.window += stage.For
		l.stages = append(l.stages, stageRecord{Stage: stage, end: l.window, acquire: result.NewHistogram(trialDigits)})
	}
	l.step = max(time.Millisecond, l.window/windowSteps)
	return l
}

func (l *stageLog) record(s *sample) {
	from, to := min(int(max(0, s.arrived)/l.step), maxSteps), min(int(s.at/l.step), maxSteps)
	for len(l.change) <= max(from, to) {
		l.change = append(l.change, 0)
	}
	l.change[from]++
	l.change[to]--
	if s.arrived < 0 {
		return
	}
	stage := &l.stages[sort.Search(len(l.stages)-1, func(i int) bool { return s.arrived < l.stages[i].end })]
	stage.acquire.Record(s.at - s.arrived)
	if !s.granted {
		stage.unserved++
	}
}

// report needs out to have its attempts, and its intervals, each of a given width.
func (l *stageLog) report(out *result.Trial, width time.Duration, summarise func(*result.Histogram) result.Latency) {
	for _, s := range l.stages {
		out.Stages = append(out.Stages, result.Stage{
			Rate: s.String(), StartMS: result.MS(s.end - s.For), EndMS: result.MS(s.end), Unserved: s.unserved, Acquire: summarise(s.acquire),
		})
	}
	b, draining := &out.Backlog, false
	var waiting int64
	for i, change := range l.change {
		waiting += change
		at := time.Duration(i+1) * l.step
		if n := int((at - 1) / width); n < len(out.Intervals) {
			out.Intervals[n].Backlog = max(out.Intervals[n].Backlog, waiting)
		}
		switch {
		case waiting > b.Peak:
			b.Peak, b.PeakMS, draining = waiting, result.MS(at), true
		case draining && waiting <= b.Peak/drained:
			b.DrainMS, b.Undrained, draining = result.MS(at)-b.PeakMS, at > l.window, false
		}
	}
	b.Shed = out.Attempts.GaveUp+out.Attempts.NeverStarted > b.Peak/drained
}
