package result

import (
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// notSummed are the fields of a Trial that Sum leaves to its caller.
var notSummed = []string{
	"Params", "Repetition", "Command", "Shard", "Verdict", "Expected", "Doubts", "Error", "Checks", "Warnings",
	"Seconds", "GrantsPerSecond", "Fairness", "Acquire", "Hold", "Release", "Service", "Lag", "Evidence", "Faults",
	"AvailabilityMeasured", "Outages", "SoldOutMS", "UnavailableMS", "RecoveryMS", "Cost", "Deployment", "Library", "Intervals",
	"Broken", "Deadlock", "Stages", "Backlog", "Schedules", "Allowed", "Interrupted",
}

// setCounts gives every count of a struct its own multiple of n, and fails the
// test on a field that is neither a count nor known to be none.
func setCounts(t *testing.T, value reflect.Value, n int64, others []string) {
	t.Helper()
	for i, field := range reflect.VisibleFields(value.Type()) {
		switch {
		case slices.Contains(others, field.Name):
		case field.Type.Kind() == reflect.Struct:
			setCounts(t, value.Field(i), n, nil)
		case field.Type == reflect.TypeFor[int64]():
			value.Field(i).SetInt(n * int64(i+1))
		default:
			t.Fatalf("Sum does not add up %s: make it an int64, or add it up in Merge and in compare and list it in notSummed", field.Name)
		}
	}
}

func withCounts(t *testing.T, trial Trial, n int64) Trial {
	t.Helper()
	setCounts(t, reflect.ValueOf(&trial).Elem(), n, slices.Concat(notSummed, []string{"Causes", "Untested", "Unrecovered"}))
	return trial
}

func TestSumAddsUpEveryCount(t *testing.T) {
	a := withCounts(t, Trial{Causes: map[Cause]int64{Failover: 1}, Untested: []string{"x"}, Unrecovered: true}, 1)
	b := withCounts(t, Trial{Causes: map[Cause]int64{Failover: 2, Eviction: 4}, Untested: []string{"x", "y"}}, 10)
	want := withCounts(t, Trial{Causes: map[Cause]int64{Failover: 3, Eviction: 4}, Untested: []string{"x", "y"}, Unrecovered: true}, 11)
	assert.Equal(t, want, Sum(&a, &b))
}

func TestMergeKeepsEveryCount(t *testing.T) {
	parts := threeShards()
	for _, part := range parts {
		part.Trials[0] = withCounts(t, part.Trials[0], 1)
	}
	whole, err := Merge(parts, enoughGrants)
	require.NoError(t, err)
	assert.Equal(t, withCounts(t, whole.Trials[0], 3), whole.Trials[0])
}

func TestSumKeepsTheLongestDeadlock(t *testing.T) {
	short, long := &Deadlock{AtMS: 5, BrokenMS: 6}, &Deadlock{AtMS: 1, BrokenMS: 4}
	assert.Same(t, long, Sum(&Trial{Deadlock: short}, &Trial{Deadlock: long}, &Trial{}, &Trial{Deadlock: short}).Deadlock)
}
