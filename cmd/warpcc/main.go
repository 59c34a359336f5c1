// Command warpcc stands in for nvcc and clang in CUDA and HIP builds.
//
// What it does follows from the name by which it is called and from its first
// argument. A compiler's arguments go to package driver untouched, and nothing
// of the management commands is built for them.
//
// Like a shell, it finds a program through a relative entry of PATH.
//
//go:debug execerrdot=0
//go:debug updatemaxprocs=0
package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver"
	"github.com/warpcc/warpcc/driver/command/catch"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/compiler/known"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

func main() {
	driver.Serve()
	// A program that another thread executes loses its signal for the parent's death, and tracers lose the program.
	runtime.LockOSThread()
	call, isCall := dispatch(os.Args[0], os.Args[1:])
	switch {
	case !isCall && len(os.Args) == 1:
		os.Exit(manage([]string{"--help"}))
	case !isCall:
		os.Exit(manage(os.Args[1:]))
	case call.Role != resolve.Compiler:
	case filepath.Base(os.Args[0]) == "ccache", isForCcache(call.Args):
		os.Exit(asCcache(call.Args))
	case slices.Equal(call.Args, []string{"--version"}):
		os.Exit(printVersions())
	case isMissingProgram(call.Args[0]):
		os.Exit(refuseProgram(call.Args[0]))
	}
	call.Env = process.Current()
	status, err := driver.Run(calledAs(), call)
	if err != nil {
		fmt.Fprintln(os.Stderr, "warpcc:", err)
	}
	os.Exit(status)
}

// dispatch reads a command line as a call of a compiler, unless it is one of
// warpcc's own commands.
func dispatch(program string, args []string) (call resolve.Call, isCall bool) {
	if len(args) >= 3 && args[0] == catch.Flag {
		return resolve.Call{Role: resolve.Launcher, Program: args[1], Name: args[2], Args: args[3:]}, true
	}
	switch filepath.Base(program) {
	case "warpcc-cc":
		return resolve.Call{Role: resolve.CC, Args: args}, true
	case "warpcc-c++":
		return resolve.Call{Role: resolve.CXX, Args: args}, true
	}
	if standsIn(program) {
		return resolve.Call{Role: resolve.Shim, Program: calledAs(), Args: args}, true
	}
	if len(args) == 0 || isCommand(args[0]) {
		return resolve.Call{}, false
	}
	return compilerCall(args), true
}

// standsIn reports whether warpcc was called through a link in the name of another
// program: of any compiler, as ccache's users install it, or of any program on PATH.
func standsIn(program string) bool {
	name := filepath.Base(program)
	if _, isCompiler := resolve.StyleOfProgram(name); isCompiler || strings.Contains(name, "warpcc") || name == "ccache" {
		return isCompiler
	}
	if slices.ContainsFunc(strings.Split(name, "-"), func(part string) bool { return known.OfProgram(part) != nil }) {
		return true
	}
	_, err := toolchain.Next(process.Current(), name)
	return err == nil
}

// compilerCall reads the first argument as a program if it is one.
func compilerCall(args []string) resolve.Call {
	if isProgram(args[0]) {
		return resolve.Call{Role: resolve.Launcher, Program: args[0], Args: args[1:]}
	}
	return resolve.Call{Role: resolve.Compiler, Args: args}
}

// inputExtensions mark a compiler's input, even where every file is executable.
var inputExtensions = []string{".cu", ".hip", ".c", ".cc", ".cpp", ".cxx", ".ptx", ".cubin", ".fatbin", ".o", ".a", ".so"}

func isProgram(word string) bool {
	if _, isCompiler := resolve.StyleOfProgram(word); isCompiler {
		return true
	}
	if strings.HasPrefix(word, "-") || slices.Contains(inputExtensions, filepath.Ext(word)) {
		return false
	}
	_, err := exec.LookPath(word)
	return err == nil
}

// isMissingProgram reports whether a first argument that is no program is no input of a compiler either.
func isMissingProgram(word string) bool {
	inv, err := flags.Parse(flags.Clang, []string{word})
	if err != nil || len(inv.Inputs) != 1 || inv.Inputs[0] != (flags.Input{Path: word}) || word == "-" || slices.Contains(inputExtensions, filepath.Ext(word)) {
		return false
	}
	_, err = os.Lstat(word)
	return err != nil
}

// refuseProgram says so, with the status that a shell would give.
func refuseProgram(word string) int {
	if key, _, assigns := strings.Cut(word, "="); assigns {
		fmt.Fprintf(os.Stderr, "warpcc: a setting cannot stand before the compiler: %s\n", settingFor(key))
		return statusUsage
	}
	fmt.Fprintf(os.Stderr, "warpcc: %s is neither a program nor a file: install it, or check PATH and \"warpcc --help\"\n", word)
	return 127
}

// calledAs returns this program's path as it was called, with links unresolved.
func calledAs() string {
	if name := os.Args[0]; strings.Contains(name, "/") {
		return name
	} else if path := toolchain.Find(process.Current(), name); path != "" {
		return path
	}
	path, _ := os.Executable() // with none, there are no settings beside it either
	return path
}

// printVersions prints the version of the back end, if there is one, which build systems read, and then warpcc's.
func printVersions() int {
	s, err := settings.Load(calledAs())
	if err == nil {
		if compiler, errFind := resolve.Backend(s, process.Current()); errFind == nil {
			cmd := exec.Command(compiler, "--version")
			cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
			err = cmd.Run()
		} else if s.Compiler+s.CUDAPath != "" {
			err = errFind
		}
	}
	fmt.Println(versionLine())
	if err != nil {
		fmt.Fprintln(os.Stderr, "warpcc:", err)
		return 1
	}
	return 0
}
