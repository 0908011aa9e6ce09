package alarm

import (
	"sync"
	"testing"
	"time"
)

func TestNeverWakesEarly(t *testing.T) {
	var sleepers sync.WaitGroup
	for i := range 20 {
		sleepers.Go(func() {
			var a Alarm
			for range 20 {
				due := time.Now().Add(time.Duration(i) * 37 * time.Microsecond)
				if !a.Until(due, nil, nil) || time.Now().Before(due) {
					t.Errorf("woke %v early", time.Until(due))
				}
			}
		})
	}
	sleepers.Wait()
}

func TestEitherChannelStopsIt(t *testing.T) {
	closed := make(chan struct{})
	close(closed)
	var a Alarm
	if later := time.Now().Add(time.Hour); a.Until(later, closed, nil) || a.Until(later, nil, closed) {
		t.Error("a stopped sleep reported that it had run its time")
	}
}

func BenchmarkSleep100µs(b *testing.B) {
	var a Alarm
	for b.Loop() {
		a.Until(time.Now().Add(100*time.Microsecond), nil, nil)
	}
}
