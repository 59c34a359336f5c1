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
	case call.Role == resolve.Compiler && len(call.Args) == 1 && commandFor(call.Args[0]) != "":
		fmt.Fprintf(os.Stderr, "warpcc: ccache's %s is \"warpcc %s\" here\n", call.Args[0], commandFor(call.Args[0]))
		os.Exit(2)
	case call.Role == resolve.Compiler && slices.Equal(call.Args, []string{"--version"}):
		os.Exit(printVersions())
	}
	call.Env = process.Current()
	status, err := driver.Run(calledAs(), call)
	if err != nil {
		fmt.Fprintln(os.Stderr, "warpcc:", err)
	}
	os.Exit(status)
}

// commandFor returns the command that does what one of ccache's options does. No compiler takes any of them alone.
func commandFor(option string) string {
	return map[string]string{
		"-s": "stats", "--show-stats": "stats", "-z": "stats --zero", "--zero-stats": "stats --zero",
		"-C": "clear", "--clear": "clear", "-p": "config", "--show-config": "config",
	}[option]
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
	if _, isCompiler := resolve.StyleOfProgram(name); isCompiler || strings.Contains(name, "warpcc") {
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

// printVersions prints the back end's version, which build systems read, and then warpcc's.
func printVersions() int {
	s, err := settings.Load(calledAs())
	if err == nil {
		var compiler string
		if compiler, err = resolve.Backend(s, process.Current()); err == nil {
			cmd := exec.Command(compiler, "--version")
			cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
			err = cmd.Run()
		}
	}
	fmt.Println(versionLine())
	if err != nil {
		fmt.Fprintln(os.Stderr, "warpcc:", err)
		return 1
	}
	return 0
}
