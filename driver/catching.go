package driver

import (
	"path/filepath"
	"time"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/command/catch"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// runWrapper becomes a program that is no compiler. It runs once, for real, and the compilers that
// it starts are caught. loaded is the loader's list of libraries as this call got it.
func runWrapper(s *settings.Settings, executable string, cmd command.Command, loaded string, start time.Time) (int, error) {
	isCatching := catch.Without(loaded) != loaded
	// Another compiler cache is left to its own work.
	if !isCatching && !s.Disable && !resolve.IsInside(cmd.Env) && !toolchain.IsCompilerCache(cmd.Path) {
		if library, err := catch.Install(s.Dir, false); err != nil {
			record(s, cmd.Env, meansOf(s, cmd.Env).memo, journal.Event{}, start, passThrough(journal.Bypass("wrapper", err.Error())))
		} else {
			loaded, cmd.Env = catch.With(loaded, library), cmd.Env.With(catch.WarpccVariable+"="+cmd.Env.Abs(executable))
		}
	}
	if loaded != "" {
		cmd.Env = cmd.Env.With(catch.LoaderVariable + "=" + loaded)
	}
	return handBack(cmd.AsItIs())
}

// handBack becomes a program, which is not caught again.
func handBack(c process.Command) (int, error) {
	c.Env = c.Env.With(catch.WrapperVariable + "=" + c.Path)
	return process.Become(c)
}

// uncaught returns an environment without warpcc's library on the loader's list.
func uncaught(env process.Env) process.Env {
	if others := catch.Without(env.Get(catch.LoaderVariable)); others != "" {
		return env.With(catch.LoaderVariable + "=" + others)
	}
	return env.With(catch.LoaderVariable)
}

// knowsItsPlace reports whether a caught program's name leads to that very program. gcc and clang
// find their parts and their language by it, and warpcc calls them by their paths.
func knowsItsPlace(c resolve.Call) bool {
	return filepath.Clean(toolchain.Find(c.Env, c.Name)) == filepath.Clean(c.Program)
}
