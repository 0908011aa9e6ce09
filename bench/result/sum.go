package result

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/lockbench/lockbench/internal/lists"
)

// Sum adds up what trials counted, whether they ran side by side or one after
// another. It sets every count, Causes, Untested and Unrecovered, and takes the first
// Broken and the longest Deadlock. The other fields are left to the caller, since times
// and rates depend on how the trials ran.
func Sum(trials ...*Trial) Trial {
	sum := Trial{Causes: map[Cause]int64{}}
	for _, t := range trials {
		addCounts(&sum, t)
		sum.Attempts.Add(t.Attempts)
		addCounts(&sum.Exposure, &t.Exposure)
		for cause, n := range t.Causes {
			sum.Causes[cause] += n
		}
		for _, reason := range t.Untested {
			if !slices.Contains(sum.Untested, reason) {
				sum.Untested = append(sum.Untested, reason)
			}
		}
		sum.Unrecovered = sum.Unrecovered || t.Unrecovered
		sum.Broken, sum.Deadlock = cmp.Or(sum.Broken, t.Broken), Longer(sum.Deadlock, t.Deadlock)
	}
	return sum
}

// Add adds more to a.
func (a *Attempts) Add(more Attempts) { addCounts(a, &more) }

// addCounts adds each int64 field of more to that of sum. It finds the fields by
// reflection, so that a new count cannot be forgotten.
func addCounts[Struct any](sum, more *Struct) {
	to, from := reflect.ValueOf(sum).Elem(), reflect.ValueOf(more).Elem()
	for i := range to.NumField() {
		if field := to.Field(i); field.Kind() == reflect.Int64 {
			field.SetInt(field.Int() + from.Field(i).Int())
		}
	}
}

// SumLatencies returns the latency of all the parts' samples together.
func SumLatencies(parts ...Latency) (Latency, error) {
	parts = lists.Filter(parts, func(l Latency) bool { return l.Count > 0 })
	switch len(parts) {
	case 0:
		return Latency{}, nil
	case 1:
		return parts[0], nil
	}
	h, err := HistogramOf(parts...)
	if err != nil {
		return Latency{}, err
	}
	return h.Latency()
}
