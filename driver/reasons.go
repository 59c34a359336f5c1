package driver

import (
	"errors"
	"slices"

	"github.com/warpcc/warpcc/driver/internal/steps"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// A reason is why a call goes to the real compiler. Its name is a counter's.
type reason struct{ name, mend string }

var reasons = []reason{
	{"probe", "nothing to mend: the call asks a question and builds nothing"},
	{"preprocess", "nothing to mend: preprocessing is quicker than a look-up of its result"},
	{"phase", "compile with -c, -dc, -ptx, -cubin or -fatbin, or link, to be cached"},
	{"arguments", "see `warpcc explain` for the argument that was not understood"},
	{"keep", "leave out --keep and its kin"},
	{"side-files", "leave out the option that writes more files; `warpcc explain` names it"},
	{"hidden-inputs", "leave out the option or the wrapper script whose inputs cannot be listed; `warpcc explain` names it"},
	{"reports", "leave out the option that prints a report; `warpcc explain` names it"},
	{"special-file", "read sources from plain files, and write outputs to plain files"},
	{"unrecognized-plan", "see `warpcc explain` for the tool or line of the dry run that is not known"},
	{"compile-failed", "mend the error that the compiler printed; if there was none, `warpcc explain` names the tool that failed"},
	{"fault", "see `warpcc explain` for what went wrong, and run `warpcc doctor`"},
}

// Mend says what a user can do about a reason for passing through.
func Mend(name string) string {
	if i := slices.IndexFunc(reasons, func(r reason) bool { return r.name == name }); i >= 0 {
		return reasons[i].mend
	}
	return ""
}

// A bypass is an error that knows its reason.
type bypass struct{ reason, detail string }

func (b bypass) Error() string { return b.detail }

// reasonOf names the reason for which err sends a call to the real compiler.
func reasonOf(err error) string {
	var b bypass
	switch {
	case errors.As(err, &b):
		return b.reason
	case errors.Is(err, toolchain.ErrUnrecognized):
		return "unrecognized-plan"
	case errors.Is(err, steps.ErrSideFile):
		return "side-files"
	case errors.As(err, new(*steps.ToolError)):
		return "compile-failed"
	}
	return "fault"
}
