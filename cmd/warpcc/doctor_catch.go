package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cmd/warpcc/internal/setup"
	"github.com/warpcc/warpcc/driver/command/catch"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// checkCatching says which compilers "warpcc run" does not reach.
func (c *checkup) checkCatching() {
	const remedy = `"warpcc setup shims" reaches a compiler that the build finds on PATH`
	library, err := catch.Install(c.Dir, false)
	if err != nil {
		c.report(warning, "run", "no compiler can be caught: %v\n%s", err, remedy)
		return
	}
	var faults []error
	for _, compiler := range c.compilersInSight() {
		if err := catch.Obstacle(compiler); err != nil {
			faults = append(faults, fmt.Errorf("%s cannot be caught, and runs uncached: %w", compiler, err))
		}
	}
	if faults != nil {
		c.report(warning, "run", "%v\n%s", errors.Join(faults...), remedy)
		return
	}
	c.report(fine, "run", "catches compilers as they start, by %s\nA build that clears its environment is out of reach: %s", library, remedy)
}

// compilersInSight returns those on PATH, and those that the usual variables name.
func (c *checkup) compilersInSight() []string {
	compilers := slices.Collect(maps.Values(setup.Machine{Settings: c.Settings}.CompilersOnPath()))
	for _, name := range []string{"CC", "CXX", "NVCC", "CUDACXX", "CUDAHOSTCXX", "HIPCXX"} {
		program, _, _ := strings.Cut(os.Getenv(name), " ")
		if path, err := exec.LookPath(program); err == nil && !toolchain.IsCompilerCache(path) {
			compilers = append(compilers, path)
		}
	}
	slices.Sort(compilers)
	return slices.Compact(compilers)
}
