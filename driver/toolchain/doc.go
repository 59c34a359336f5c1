// Package toolchain finds the real tools, says what each consists of, and reads
// a compiler's dry run into a plan.
//
// It asks the compiler and never imitates it. A line, a tool or a temporary file
// that it does not know makes the whole plan ErrUnrecognized, and the caller then
// leaves the command to the real compiler.
package toolchain

import (
	"errors"
	"fmt"
)

// ErrUnrecognized marks a dry run that cannot be taken apart safely.
var ErrUnrecognized = errors.New("unrecognized plan")

func unrecognized(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnrecognized, fmt.Sprintf(format, args...))
}

// Ask runs a tool with env added to the caller's environment, and returns what
// it printed on its standard error.
type Ask func(env []string, tool string, args ...string) (string, error)
