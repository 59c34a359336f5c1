package journal

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// A reason is why a call goes to the real compiler. Its name is a counter's.
type reason struct {
	name string
	// fix is what a user can do, and detail how explain helps with that. Either may be empty.
	fix, detail string
}

// CompileFailed is the reason of a call in which a tool has failed.
const CompileFailed = "compile-failed"

var reasons = []reason{
	{"probe", "nothing to fix: the call asks a question and builds nothing", ""},
	{"preprocess", "preprocess one source in each call to be cached; -cuda and -fsyntax-only of a GPU source never are", ""},
	{"phase", "compile with -c, -dc, -ptx, -cubin or -fatbin, or link, to be cached", ""},
	{"several-steps", "compile each C or C++ source in a call of its own, with -c, to be cached", ""},
	{"arguments", "", "see `warpcc explain` for the argument that was not understood"},
	{"keep", "leave out --keep, -save-temps and other options that keep intermediate files", ""},
	{"side-files", "leave out the option that writes more files", "`warpcc explain` names it"},
	{"wrapper", "run `warpcc doctor`, or put warpcc behind the wrapper", ""},
	{"not-reached", "build under `warpcc run`, or put warpcc into the build's variable for nvcc, as in make NVCC=\"warpcc /usr/local/cuda/bin/nvcc\"", ""},
	{"hidden-inputs", "leave out the option whose inputs cannot be listed", "`warpcc explain` names it"},
	{"reports", "leave out the option that prints a report", "`warpcc explain` names it"},
	{"special-file", "read sources from plain files, and write outputs to plain files", ""},
	{"unrecognized-plan", "", "see `warpcc explain` for the tool or line of the dry run that is not known"},
	{CompileFailed, "correct the error that the compiler printed", "`warpcc explain` names the tool that failed"},
	{"fault", "", "see `warpcc explain` for what went wrong, and run `warpcc doctor`"},
}

func reasonNamed(name string) reason {
	if i := slices.IndexFunc(reasons, func(r reason) bool { return r.name == name }); i >= 0 {
		return reasons[i]
	}
	return reason{}
}

// Remedy says what a user can do about a reason for passing through.
func Remedy(name string) string {
	r := reasonNamed(name)
	return strings.Trim(r.fix+"; "+r.detail, "; ")
}

// Fix is Remedy for a user who has run explain.
func Fix(name string) string {
	return cmp.Or(reasonNamed(name).fix, "remove the cause, or run `warpcc doctor`; until then the real compiler does this call, uncached")
}

// A bypass is an error that knows its reason.
type bypass struct{ reason, detail string }

func (b bypass) Error() string  { return b.detail }
func (b bypass) Reason() string { return b.reason }

// Bypass returns the error that sends a call to the real compiler for a reason.
func Bypass(reason, detail string) error { return bypass{reason, detail} }

// ReasonOf names the reason for which err sends a call to the real compiler.
func ReasonOf(err error) string {
	type reasoned interface {
		error
		Reason() string
	}
	if cause, ok := errors.AsType[reasoned](err); ok {
		return cause.Reason()
	}
	return "fault"
}
