package wrapper

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/driver/internal/tools"
	"github.com/warpcc/warpcc/flags"
)

// The options of a dry run: nvcc's, and that of gcc and clang.
const (
	nvccOption   = "--dryrun"
	driverOption = "-###"
)

// Questions returns a wrapper's arguments with the option of each dry run, the likelier first.
func Questions(path string, args []string) [][]string {
	options := []string{driverOption, nvccOption}
	if style, signed := flags.StyleOf(args); signed && style == flags.NVCC || strings.Contains(filepath.Base(path), "nvcc") {
		slices.Reverse(options)
	}
	// A launcher takes its first word for the compiler, and a script may take its last for the source.
	at := max(0, slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }))
	return [][]string{slices.Insert(slices.Clone(args), at, options[0]), slices.Insert(slices.Clone(args), at, options[1])}
}

// A Call is a command that a wrapper gave to a real compiler, less the option of the dry run.
type Call struct {
	Driver    tools.Driver
	Path      string
	Args, Env []string
	// Last says that the wrapper has become the compiler, and so can do nothing after it.
	Last bool
}

// inspect returns the command of a process, if that is a compiler in a dry run whose work could be done in this process.
func inspect(pid int, stdout *os.File) (Call, bool) {
	proc := "/proc/" + strconv.Itoa(pid)
	// The program is read first: a process that has become a compiler stays one.
	driver, option := tools.DriverOf(proc+"/exe"), driverOption
	if driver == tools.NVCC {
		option = nvccOption
	}
	words := list(proc + "/cmdline")
	at := slices.Index(words, option)
	if driver == "" || at < 1 {
		return Call{}, false
	}
	call := Call{Driver: driver, Args: slices.Delete(words, at, at+1)[1:], Env: list(proc + "/environ")}
	call.Path, call.Last = tools.Find(words[0], call.Env), status(proc, "PPid") == strconv.Itoa(os.Getpid())
	ownDescriptor := func(arg string) bool { return strings.Contains(arg, "/dev/fd/") }
	return call, tools.SameFile(call.Path, proc+"/exe") && // a compiler finds its parts by the name that it is called
		tools.SameFile(proc+"/fd/1", "/proc/self/fd/"+strconv.Itoa(int(stdout.Fd()))) &&
		tools.SameFile(proc+"/cwd", ".") && tools.SameFile(proc+"/root", "/") && tools.SameFile(proc+"/ns/mnt", "/proc/self/ns/mnt") &&
		status(proc, "Umask") == status("/proc/self", "Umask") && !slices.ContainsFunc(call.Args, ownDescriptor)
}

func isAlive(pid int) bool {
	_, err := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe")
	return err == nil
}

// list reads a file of words that each end in a zero byte.
func list(path string) []string {
	data, _ := os.ReadFile(path) // a process that is gone has none
	words := strings.Split(string(data), "\x00")
	return words[:len(words)-1]
}

// status returns a field of a process's status.
func status(proc, field string) string {
	data, _ := os.ReadFile(proc + "/status")
	_, rest, _ := strings.Cut(string(data), "\n"+field+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}
