package driver

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/command/catch"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// runWrapper becomes a program that is no compiler. It runs once, for real, and the compilers that
// it starts are caught. loaded is the loader's list of libraries as this call got it.
func runWrapper(s *settings.Settings, executable string, cmd command.Command, loaded string, environ []string, start time.Time) (int, error) {
	isCatching := catch.Without(loaded) != loaded
	// Another compiler cache is left to its own work.
	if !isCatching && !s.Disable && !resolve.IsInside(environ) && !toolchain.IsCompilerCache(cmd.Path) {
		if library, err := catch.Install(s.Dir, false); err != nil {
			NoteUncaught(s, err, start)
		} else {
			executable, _ = filepath.Abs(executable) // without a working directory, no compiler is handed over
			loaded, environ = catch.With(loaded, library), with(environ, catch.WarpccVariable, executable)
		}
	}
	if loaded != "" {
		environ = with(environ, catch.LoaderVariable, loaded)
	}
	return process.Become(cmd.AsItIs(), handedBack(environ, cmd.Path))
}

// handedBack returns the environment in which a program is not caught again.
func handedBack(environ []string, program string) []string {
	return with(environ, catch.WrapperVariable, program)
}

func with(environ []string, name, value string) []string {
	others := slices.DeleteFunc(slices.Clone(environ), func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	return append(others, name+"="+value)
}

// uncaught returns the change to the environment that takes warpcc's library off the loader's list.
func uncaught(loaded string) string {
	if others := catch.Without(loaded); others != "" {
		return catch.LoaderVariable + "=" + others
	}
	return catch.LoaderVariable
}

// knowsItsPlace reports whether a caught program's name leads to that very program. gcc and clang
// find their parts and their language by it, and warpcc calls them by their paths.
func knowsItsPlace(c resolve.Call) bool {
	return filepath.Clean(toolchain.Find(c.Name, os.Environ())) == filepath.Clean(c.Program)
}
