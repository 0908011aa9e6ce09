package metric

import (
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockbench/lockbench/bench/result"
)

func TestNoTwoMetricsShareAName(t *testing.T) {
	taken := map[[2]string]bool{}
	for _, m := range All {
		for _, name := range [][2]string{{"name", m.Name}, {"threshold", m.Threshold}, {"benchfmt unit", m.Benchfmt}} {
			assert.False(t, name[1] != "" && taken[name], "two metrics have the %s %s", name[0], name[1])
			taken[name] = true
		}
		assert.False(t, m.Table != 0 && m.Heading == "", "%s has a table and no heading", m.Name)
	}
}

func TestEveryStoredCountAndCostHasAMetric(t *testing.T) {
	// These two are reported as a warning and a doubt.
	unreported := []string{"HoldsCut", "OverrunsCut"}
	var stored result.Trial
	for _, part := range []any{&stored, &stored.Attempts, &stored.Exposure, &stored.Cost} {
		for field, value := range reflect.ValueOf(part).Elem().Fields() {
			if value.Kind() != reflect.Int64 && value.Kind() != reflect.Float64 || slices.Contains(unreported, field.Name) {
				continue
			}
			value.Set(reflect.ValueOf(7).Convert(field.Type))
			assert.True(t, slices.ContainsFunc(All, func(m Metric) bool { return m.Read(&stored) == 7 }), "no metric reads %s", field.Name)
			value.SetZero()
		}
	}
}

func TestWhatWasNotMeasuredHasNoValue(t *testing.T) {
	for name, spoil := range map[string]func(*trial){
		"grants-per-second":  func(t *trial) { t.Error = "it died" },
		"acquire-p99-ms":     func(t *trial) { t.Acquire.Count = 0 },
		"commands-per-grant": func(t *trial) { t.Cost.CommandsPerGrant = 0 },
		"unavailable-ms":     func(t *trial) { t.AvailabilityMeasured = false },
	} {
		whole := trial{Seconds: 1, Acquire: result.Latency{Count: 1}, Cost: result.Cost{CommandsPerGrant: 2}, AvailabilityMeasured: true}
		_, measured := Named(name).Value(&whole)
		assert.True(t, measured, name)
		spoil(&whole)
		_, measured = Named(name).Value(&whole)
		assert.False(t, measured, name)
	}
}
