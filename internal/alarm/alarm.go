// Package alarm sleeps for short times accurately, without spinning.
//
// On Linux an idle Go process rounds each timer up to a millisecond, because
// it waits in epoll. A hold of 100 µs would last ten times as long, and the
// difference would be blamed on Redis. So each sleep also arms a timerfd that
// the runtime polls, which ends the wait in epoll on time.
package alarm

import "time"

// Alarm is a reusable timer for one goroutine. The zero value is ready to use.
type Alarm struct {
	timer *time.Timer
}

// Until sleeps until t and reports true, or reports false as soon as stop or
// alsoStop is closed. Either may be nil. It never wakes early.
func (a *Alarm) Until(t time.Time, stop, alsoStop <-chan struct{}) bool {
	d := time.Until(t)
	if d <= 0 {
		return true
	}
	if a.timer == nil {
		a.timer = time.NewTimer(d)
	} else {
		a.timer.Reset(d)
	}
	nudgeIn(d)
	select {
	case <-a.timer.C:
		return true
	case <-stop:
	case <-alsoStop:
	}
	a.timer.Stop()
	return false
}
