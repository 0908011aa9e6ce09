package bench

import (
	"fmt"
	"runtime/debug"

	"github.com/lockbench/lockbench/lockimpl"
)

// catchPanic turns a panic into *err, which then wraps lockimpl.ErrBroken and has
// the stack. The trial so ends with its evidence. Defer it directly.
func catchPanic(err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("%w: it panicked: %v\n%s", lockimpl.ErrBroken, value, debug.Stack())
	}
}

// abortOnPanic makes work end the run, rather than the program, if it panics. Acquire
// and Release catch their own panics; this is for a lock's other methods.
func (r *run) abortOnPanic(work func()) func() {
	return func() {
		var err error
		defer func() {
			if err != nil {
				r.abort(err)
			}
		}()
		defer catchPanic(&err)
		work()
	}
}
