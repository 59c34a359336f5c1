// Package guard turns a panic into an error, so that a fault of warpcc ends in
// the real compiler and not in a failed build. Each goroutine of a compile needs
// a guard of its own.
package guard

import "fmt"

// Call calls f, and returns its error or its panic.
func Call(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return f()
}
