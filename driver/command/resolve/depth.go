package resolve

import (
	"fmt"
	"strconv"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// A compiler may lead back to warpcc in ways that cannot be seen beforehand, such
// as a script that runs $CC. So each call counts itself in a variable.
const (
	// DepthVariable holds the number of calls of warpcc above a process.
	DepthVariable = "WARPCC_DEPTH"
	// A call that plans and then falls back starts the compiler twice. Deeper
	// than this none plans, so that a loop makes a chain of processes and no tree.
	deepestCached = 3
	deepest       = 16
)

const insideVariable = "WARPCC_INSIDE"

// Inside is the variable that tells a host compiler that it is part of a compile which warpcc has in hand.
const Inside = insideVariable + "=1"

const settledVariable = "WARPCC_SETTLED"

// Settled is the variable that tells the compiler behind a wrapper that the settings have already changed its command.
const Settled = settledVariable + "=1"

// Depth counts this call. It returns the variable that tells all that the call starts, and whether it is too deep to be cached.
func Depth(env process.Env) (variable string, tooDeep bool, err error) {
	depth, _ := strconv.Atoi(env.Get(DepthVariable)) // unset in the outermost call
	if depth = max(depth, 0) + 1; depth > deepest {
		return "", true, fmt.Errorf("warpcc has called itself %d times in a row, so a compiler on PATH or in the settings leads back to it: "+
			"name the real one in WARPCC_COMPILER or WARPCC_HOST_COMPILER", deepest)
	}
	return DepthVariable + "=" + strconv.Itoa(depth), depth > deepestCached, nil
}
