package resolve

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// IsFarm reports whether a program is the client of distcc or icecream.
func IsFarm(program string) bool {
	name := filepath.Base(program)
	return name == "distcc" || name == "icecc"
}

// behindFarm returns the compile in a call such as "warpcc distcc gcc", if that is one for a prefix.
func behindFarm(s *settings.Settings, call Call) (command.Command, bool) {
	if call.Role != Launcher || !IsFarm(call.Program) || len(call.Args) == 0 {
		return command.Command{}, false
	}
	cmd, err := direct(s, Call{Role: Launcher, Program: call.Args[0], Args: call.Args[1:], Env: call.Env})
	return cmd, err == nil && takesPrefix(cmd)
}

// behindScanner returns the compile in CMake's call of clang-scan-deps, if that is installed beside the compiler and so finds the same headers.
func behindScanner(s *settings.Settings, call Call) (command.Command, bool) {
	options := []string{"-format=p1689", "--"}
	n := len(options)
	if call.Role != Launcher || !strings.HasPrefix(filepath.Base(call.Program), "clang-scan-deps") || len(call.Args) <= n || !slices.Equal(call.Args[:n], options) {
		return command.Command{}, false
	}
	scanner, errFind := call.Env.LookPath(call.Program)
	realScanner, errScanner := filepath.EvalSymlinks(scanner)
	realCompiler, errCompiler := filepath.EvalSymlinks(call.Args[n])
	if cmp.Or(errFind, errScanner, errCompiler) != nil || filepath.Dir(realScanner) != filepath.Dir(realCompiler) {
		return command.Command{}, false
	}
	cmd, err := direct(s, Call{Role: Launcher, Program: call.Args[n], Args: call.Args[n+1:], Env: call.Env})
	cmd.Scans, cmd.Prefix = true, append([]string{scanner}, call.Args[:n+1]...)
	return cmd, err == nil && cmd.Plain && !cmd.OnlyPreprocesses()
}

// takesPrefix is false for a compiler that a farm's client has started, which would refuse to be called again.
func takesPrefix(cmd command.Command) bool {
	return cmd.Plain && !cmd.OnlyPreprocesses() && cmd.Env.Get("_DISTCC_SAFEGUARD")+cmd.Env.Get("_ICECC_SAFEGUARD") == ""
}

// withPrefix keeps the name by which the build has called the compiler, since a farm's machines look that up for themselves.
func withPrefix(cmd command.Command, prefix []string, name string) (command.Command, error) {
	program, err := cmd.Env.LookPath(prefix[0])
	if err != nil {
		return cmd, fmt.Errorf("the prefix cannot be started: %w; install it, or remove the setting prefix (WARPCC_PREFIX)", err)
	} else if toolchain.IsCompilerCache(program) {
		return cmd, fmt.Errorf("the prefix %s is a compiler cache; name the program behind it, such as distcc, in WARPCC_PREFIX", program)
	}
	if name == "" || filepath.Clean(toolchain.Find(cmd.Env, name)) != filepath.Clean(cmd.Path) {
		name = cmd.Path
	}
	cmd.Prefix = slices.Concat([]string{program}, prefix[1:], []string{name})
	return cmd, nil
}
