package toolchain

import (
	"github.com/warpcc/warpcc/driver/internal/ask"
	clang "github.com/warpcc/warpcc/driver/internal/clang/dryrun"
	nvcc "github.com/warpcc/warpcc/driver/internal/nvcc/dryrun"
	"github.com/warpcc/warpcc/driver/internal/tools"
	"github.com/warpcc/warpcc/driver/plan"
)

// These names are promised to users of the module. Their bodies are internal.

// ErrUnrecognized marks a dry run that cannot be taken apart safely.
var ErrUnrecognized = ask.ErrUnrecognized

// Ask runs a tool with env added to the caller's environment, and returns its standard error.
type Ask func(env []string, tool string, args ...string) (string, error)

// A SearchPath is where a compiler looks for headers.
type SearchPath struct {
	Quoted  []string // for "name" only, after the includer's own folder
	Angled  []string
	Missing []string // named, but not there
	Twins   []string // left out, for being the same folder as another
}

// A Tool is a program together with all that decides how it behaves.
type Tool struct {
	Path   string
	Parts  []string   // itself and its shared libraries
	Basis  plan.Basis // what led to those parts
	Opaque bool       // a wrapper, which may depend on more than is listed here
}

// OnPath returns the first program of a name on the user's PATH, or "".
func OnPath(name string) string { return tools.OnPath(name) }

// Next returns the first program of that name on PATH that is no compiler cache.
func Next(name string) (string, error) { return tools.Next(name) }

// IsWrapper reports whether running a path would run a compiler cache.
func IsWrapper(path string) bool { return tools.IsWrapper(path) }

// Identify finds a program as a step with env would, and lists what it consists of.
func Identify(name string, env []string) (*Tool, error) {
	t, err := tools.Identify(name, env)
	if err != nil {
		return nil, err
	}
	return &Tool{Path: t.Path, Parts: t.Parts, Basis: t.Basis, Opaque: t.Opaque}, nil
}

// PlanNVCC asks nvcc what it would do with args. links says that the command ends in a host link.
func PlanNVCC(f Ask, program string, args []string, links bool) (*plan.Plan, error) {
	return nvcc.Plan(ask.Func(f), program, args, links)
}

// PlanClang is PlanNVCC for clang or hipcc.
func PlanClang(f Ask, program string, args []string, links bool) (*plan.Plan, error) {
	return clang.Plan(ask.Func(f), program, args, links)
}

// ExpandHost asks the host compiler's driver what it would start for the steps of p that call it.
func ExpandHost(f Ask, p *plan.Plan) error { return ask.ExpandHost(ask.Func(f), p) }

// SearchArgs returns the arguments that make the tool of a step print its search path.
func SearchArgs(s *plan.Step) []string { return ask.SearchArgs(s) }

// ReadSearchPath reads what gcc or clang prints under -v in the C locale.
func ReadSearchPath(text string) (SearchPath, error) {
	path, err := ask.ReadSearchPath(text)
	return SearchPath(path), err
}
