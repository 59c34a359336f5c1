package harness

import (
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/warpcc/warpcc/driver/command/catch"
	"github.com/warpcc/warpcc/flags"
)

// A program is one successful execve.
type program struct {
	name string // without its folder
	args string // joined by spaces, and quoted as strace does within each
	argv []string
}

func (p program) String() string { return p.name + " " + p.args }

// isCaught reports whether the program is warpcc, in the place of one that was starting.
func (p program) isCaught() bool { return len(p.argv) >= 3 && p.argv[0] == catch.Flag }

var execveLine = regexp.MustCompile(`(?m)execve\("([^"]*)", \["(?:[^"\\]|\\.)*"(?:, "(.*)")?\](?:, 0x[0-9a-f]+ [^=\n]*= \?$)?`)

// An outcome is what a command leaves besides files.
type outcome struct {
	status         int // -1 after a signal
	stdout, stderr string
}

// capture runs argv with its output in files: a helper that outlives the
// command, or the strace that follows that helper, would hold a pipe open.
func capture(ts *testscript.TestScript, argv ...string) outcome {
	stdout, stderr := scratch(ts, ".stdout"), scratch(ts, ".stderr")
	const redirect = `out=$1 err=$2; shift 2; exec "$@" >"$out" 2>"$err"`
	var result outcome
	err := ts.Exec("/bin/sh", append([]string{"-c", redirect, "sh", stdout, stderr}, argv...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		result.status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	result.stdout, result.stderr = ts.ReadFile(stdout), ts.ReadFile(stderr)
	return result
}

// report hands the outcome to the script, as exec would.
func (o outcome) report(ts *testscript.TestScript, negated bool) {
	fmt.Fprint(ts.Stdout(), o.stdout)
	fmt.Fprint(ts.Stderr(), o.stderr)
	if (o.status != 0) != negated {
		ts.Fatalf("unexpected exit status %d", o.status)
	}
}

var straceRemark = regexp.MustCompile(`(?m)^strace: .*\n`)

func (r *run) trace(ts *testscript.TestScript, argv []string) outcome {
	log := scratch(ts, ".strace")
	// An execve by any thread but the first, as in a Go program, has no status, and so is not "successful".
	result := capture(ts, append([]string{
		"strace", "--daemonize", "--follow-forks", "--seccomp-bpf", "--trace=execve", "--status=!failed",
		"--signal=none", "--quiet=all", "--string-limit=4096", "--output=" + log, "--",
	}, argv...)...)
	// strace remarks on a program that is killed in the middle of a system call.
	result.stderr = straceRemark.ReplaceAllString(result.stderr, "")
	programs := parseTrace(ts.ReadFile(log))
	if len(programs) == 0 {
		ts.Fatalf("strace did not see %s start:\n%s", argv[0], result.stderr)
	}
	r.traced, r.wrapped = true, slices.ContainsFunc(programs, program.isCaught)
	r.programs = slices.DeleteFunc(withoutCaught(programs[1:]), func(p program) bool { return p.name == "warpcc" || p.name == "warpcc-remote" })
	return result
}

// withoutCaught leaves out each program that became warpcc before it had begun.
func withoutCaught(programs []program) []program {
	var kept []program
	for _, p := range programs {
		for i := len(kept) - 1; i >= 0 && p.isCaught(); i-- {
			if kept[i].name == filepath.Base(p.argv[1]) && slices.Equal(kept[i].argv, p.argv[3:]) {
				kept = slices.Delete(kept, i, i+1)
				break
			}
		}
		kept = append(kept, p)
	}
	return kept
}

func parseTrace(log string) []program {
	var programs []program
	for _, m := range execveLine.FindAllStringSubmatch(log, -1) {
		if call, unfinished := strings.CutSuffix(m[0], "= ?"); unfinished && strings.Contains(log, call+"= 0") {
			continue // now and then a thread's execve is listed again, as that of its process
		}
		p := program{name: filepath.Base(m[1]), args: strings.ReplaceAll(m[2], `", "`, " ")}
		for word := range strings.SplitSeq(m[2], `", "`) {
			word, _ = strconv.Unquote(`"` + word + `"`) // strace's escapes are Go's
			p.argv = append(p.argv, word)
		}
		programs = append(programs, p)
	}
	return programs
}

func (r *run) cmdTraced(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, len(args) > 0, "[!] traced PROGRAM [ARG...]")
	r.trace(ts, args).report(ts, negated)
}

func (r *run) cmdRan(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, r.traced && (len(args) == 1 || len(args) == 2 && !negated), "[!] ran GLOB[:REGEXP], or ran GLOB[:REGEXP] COUNT, after traced or like-bare")
	glob, expr, _ := strings.Cut(args[0], ":")
	inArgs, err := regexp.Compile(expr)
	ts.Check(err)
	if !namesProgram(ts, glob) {
		ts.Fatalf("no program is called %s", glob)
	}
	count := 0
	for _, p := range r.programs {
		named, err := path.Match(glob, p.name)
		ts.Check(err)
		if named && inArgs.MatchString(p.args) {
			count++
		}
	}
	if len(args) == 2 && args[1] != strconv.Itoa(count) || len(args) == 1 && (count > 0) == negated {
		ts.Fatalf("%s ran %d times; all that ran:%s", args[0], count, r.listing())
	}
}

// namesProgram reports whether any installed program matches glob. One that is misspelled would never be seen to run.
func namesProgram(ts *testscript.TestScript, glob string) bool {
	tools := ts.Getenv("TOOLS")
	folders := append(filepath.SplitList(ts.Getenv("PATH")),
		ts.MkAbs("."), tools+"/cuda-*/bin", tools+"/cuda-*/nvvm/bin", "/usr/lib/llvm-*/bin", "/usr/lib/gcc/*/*", "/usr/libexec/gcc/*/*")
	return slices.ContainsFunc(folders, func(folder string) bool {
		found, _ := filepath.Glob(folder + "/" + glob)
		return len(found) > 0
	})
}

// ranAsGiven reports whether a program got the arguments of a command, as the real compiler does from a fallback.
func (r *run) ranAsGiven(command []string) bool {
	programs := r.programs
	if r.wrapped { // a wrapper always gets them
		programs = programs[1:]
	}
	return slices.ContainsFunc(programs, func(p program) bool {
		return slices.Equal(flags.WithoutThreads(p.argv), flags.WithoutThreads(command[1:]))
	})
}

// ranPlain reports whether a command was carried out as a plain compile, whose one step may be the command as it was given.
func (r *run) ranPlain(command []string) bool {
	if strings.HasPrefix(command[0], "clang-scan-deps") {
		return slices.ContainsFunc(r.programs, func(p program) bool { return strings.Contains(p.args, "-E -v /dev/null") })
	}
	asked := slices.ContainsFunc(r.programs, func(p program) bool { return slices.Equal(p.argv, append([]string{"-###"}, command[1:]...)) })
	preprocessed := slices.ContainsFunc(r.programs, func(p program) bool { return strings.Contains(p.args, "-Xpreprocessor -v") })
	needsNone := slices.ContainsFunc(command, func(word string) bool {
		return word == "assembler" || slices.Contains([]string{".s", ".i", ".ii", ".pcm"}, filepath.Ext(word))
	})
	return asked && (preprocessed || needsNone)
}

func (r *run) cmdRanNothing(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, r.traced && len(args) == 0, "[!] ran-nothing, after traced or like-bare")
	if (len(r.programs) == 0) == negated {
		ts.Fatalf("%d programs ran:%s", len(r.programs), r.listing())
	}
}

func (r *run) listing() string {
	var b strings.Builder
	for _, p := range r.programs {
		fmt.Fprintf(&b, "\n\t%.200s", p)
	}
	return b.String()
}
