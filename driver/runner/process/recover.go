package process

import "fmt"

// Recover calls f, and returns its error or its panic, so that a fault of warpcc ends in the
// real compiler and not in a failed build. Each goroutine of a compile needs its own.
func Recover(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return f()
}
