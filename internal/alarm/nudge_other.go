//go:build !linux

package alarm

import "time"

// nudgeIn has nothing to do: kqueue takes its timeout in nanoseconds.
func nudgeIn(time.Duration) {}
