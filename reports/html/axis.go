package html

import (
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/lockbench/lockbench/internal/wording"
)

// Adding data widens a plot's axes, so these are called last. Each leaves a
// range that can be drawn, whatever the data, and even with none.

// fromZero makes the axis linear, from 0 to the given top.
func fromZero(axis *plot.Axis, top float64, label func(float64) string) {
	if top <= 0 {
		top = 1
	}
	step := math.Pow(10, math.Floor(math.Log10(top/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if top/step > 6 {
			step *= factor
		}
	}
	var ticks plot.ConstantTicks
	for i := 0.0; i*step <= top*(1+1e-9); i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: label(i * step)})
	}
	axis.Min, axis.Max, axis.Tick.Marker = 0, top, ticks
}

// shortestMS is the least time that a logarithmic axis shows: a nanosecond.
const shortestMS = 1e-6

// logTime makes the axis logarithmic, over round times that span its data,
// which is in milliseconds.
func logTime(axis *plot.Axis) {
	if axis.Min > axis.Max {
		axis.Min, axis.Max = 1, 1
	}
	logarithmic(axis, max(axis.Min, shortestMS), max(axis.Max, shortestMS), wording.Span)
}

// logarithmic spans low to high, which are above 0, with some room to spare.
func logarithmic(axis *plot.Axis, low, high float64, label func(float64) string) {
	low, high = low/1.05, high*1.05
	steps := []float64{1, 2, 5}
	if high/low > 50 {
		steps = steps[:1]
	}
	var ticks plot.ConstantTicks
	for power := math.Floor(math.Log10(low)); len(ticks) == 0 || ticks[len(ticks)-1].Value < high; power++ {
		for _, step := range steps {
			v := step * math.Pow(10, power)
			if v <= low {
				ticks = nil
			}
			ticks = append(ticks, plot.Tick{Value: v, Label: label(v)})
			if v >= high {
				break
			}
		}
	}
	for i := range ticks {
		if i%(len(ticks)/8+1) != 0 {
			ticks[i].Label = ""
		}
	}
	axis.Min, axis.Max = ticks[0].Value, ticks[len(ticks)-1].Value
	axis.Scale, axis.Tick.Marker = plot.LogScale{}, ticks
}

// grid rules a plot at its ticks. It goes in before the data, to lie under it.
func grid() *plotter.Grid {
	return &plotter.Grid{Vertical: stroke(rule, 0.5), Horizontal: stroke(rule, 0.5)}
}
