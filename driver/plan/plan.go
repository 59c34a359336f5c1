// Package plan describes a compile as plain data: its steps, and the files that pass between them.
//
// A plan starts as the compiler's own dry run. Each shortcut that adds or splits steps
// rewrites it, and the scheduler runs one action for each step of the result.
//
// Edges are not stored. A step follows the steps whose outputs are its inputs,
// and Steps is in the compiler's own order, which is the order of diagnostics.
package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/flags"
)

// Scratch is the folder of a call's intermediate files, as its steps spell it.
// The driver holds a private folder open under this descriptor, so the spelling
// is the same in every call: it can reach a key and do no harm.
const Scratch = "/proc/self/fd/100"

// The files that a step's Expansion names in place of the step's own.
const (
	ProbeAssembly = Scratch + "/probe.s"
	ProbeObject   = Scratch + "/probe.o"
)

// InScratch reports whether path names an intermediate file.
func InScratch(path string) bool { return strings.HasPrefix(path, Scratch+"/") }

// Kind is the job that a step does.
type Kind string

// The kinds of step.
const (
	Preprocess Kind = "preprocess" // the host compiler's -E, for one pass of nvcc
	Depfile    Kind = "depfile"    // nvcc's own dependency filter; it has no tool
	Write      Kind = "write"      // a file that the compiler's driver would write itself
	Cudafe     Kind = "cudafe++"
	Cicc       Kind = "cicc"
	Ptxas      Kind = "ptxas"
	Fatbinary  Kind = "fatbinary"
	Template   Kind = "template" // fatbinary with no image, for the host compile to start early
	Host       Kind = "host"     // the host compiler's driver, on one source
	Assemble   Kind = "assemble" // the assembler, embedding the fatbin
	Nvlink     Kind = "nvlink"
	Cc1        Kind = "cc1"      // one pass of clang, host or device
	Lld        Kind = "lld"      // the link of one AMD code object
	Wrapper    Kind = "wrapper"  // clang's linker wrapper, which makes a bundle of HIP's bitcode
	Bundle     Kind = "bundle"   // clang's offload bundler or packager, or the assembler that wraps a bundle
	Link       Kind = "link"     // the host linker or archiver; it writes its own output
	CheckID    Kind = "check-id" // holds a module id against the finished object; it has no tool
	Print      Kind = "print"    // puts its inputs on standard output; it has no tool
)

// A Step is one run of one tool.
type Step struct {
	Kind Kind     `json:"kind"`
	Arch string   `json:"arch,omitempty"`
	Tool string   `json:"tool,omitempty"` // a path, or a name on the plan's PATH
	Args []string `json:"args,omitempty"`

	// Inputs and Outputs are intermediate files. The user's files are named in
	// Args, or are discovered from Source.
	Inputs  []string `json:"inputs,omitempty"`
	Outputs []string `json:"outputs,omitempty"`
	// Named tells some of its files apart.
	Named Files `json:"named,omitempty"`
	// Source is the file whose includes the step follows, if it does.
	Source string `json:"source,omitempty"`

	// Listing holds the options, after Args, by which the tool tells warpcc what it reads. They are in no key.
	Listing []string `json:"listing,omitempty"`
	// Helpers are further runs of the tool, which the step starts if it needs them.
	Helpers []Helper `json:"helpers,omitempty"`

	// Text is the content of a Write step's output.
	Text string `json:"text,omitempty"`

	// Programs are those that Tool starts, and Files the data that it loads.
	Programs []string `json:"programs,omitempty"`
	Files    []string `json:"files,omitempty"`
	// Expansion holds the commands that a host compiler's driver makes of Args.
	Expansion [][]string `json:"-"`
	// GCC is the major version of that driver, if it is gcc's.
	GCC int `json:"-"`
	// Warns says that the driver has a warning of its own for Args.
	Warns bool `json:"-"`
	// Wrapped says that Tool is a wrapper which may do more than start that driver. It always runs, and is asked nothing.
	Wrapped bool `json:"wrapped,omitempty"`
}

// A Product is an intermediate file that becomes one of the call's outputs.
type Product struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// A Plan is everything that one call of a compiler does.
type Plan struct {
	Steps    []*Step   `json:"steps"`
	Products []Product `json:"products"`
	// Env holds the NAME=value pairs that the compiler adds for its steps.
	Env []string `json:"env,omitempty"`
	// Prefix is the command that takes the arguments of the one step, in place of its tool.
	Prefix []string `json:"prefix,omitempty"`
	// Notices is what the compiler's driver itself printed.
	Notices string `json:"notices,omitempty"`
	// Version is the toolkit's release, such as "12.8", in a plan of nvcc.
	Version string `json:"version,omitempty"`
	// Basis is what the compiler consulted to arrive at this plan.
	Basis Basis `json:"-"`
	// OptionFiles are those of the command, and Wrappers holds what each wrapper among the tools comes to.
	OptionFiles []string          `json:"-"`
	Wrappers    map[string]string `json:"-"`
}

// A Basis lists what a plan or a tool depends on beyond its command line.
type Basis struct {
	Files     []string // read, or looked for in vain
	Listings  []string // glob patterns whose matches were considered
	Programs  []string // names looked up on the user's PATH
	Libraries []string // and on the user's LD_LIBRARY_PATH
	Variables []string // names looked up in the environment
	// Doubt says why there may be more than is listed here, if there may.
	Doubt string
}

// Add appends all of other to b.
func (b *Basis) Add(other Basis) {
	b.Files = append(b.Files, other.Files...)
	b.Listings = append(b.Listings, other.Listings...)
	b.Programs = append(b.Programs, other.Programs...)
	b.Libraries = append(b.Libraries, other.Libraries...)
	b.Variables = append(b.Variables, other.Variables...)
	b.Doubt = cmp.Or(b.Doubt, other.Doubt)
}

// Producer returns the step that writes an intermediate file, or nil.
func (p *Plan) Producer(file string) *Step {
	for _, s := range p.Steps {
		if slices.Contains(s.Outputs, file) {
			return s
		}
	}
	return nil
}

// AddPrint adds the step that prints the outputs which stand for standard output, if there are any.
func (p *Plan) AddPrint(isPrinted func(output string) bool) {
	last := &Step{Kind: Print}
	for _, s := range p.Steps {
		for _, output := range s.Outputs {
			if isPrinted(output) {
				last.Inputs = append(last.Inputs, output)
			}
		}
	}
	if last.Inputs != nil {
		p.Steps = append(p.Steps, last)
	}
}

// Clone returns a copy of p whose steps can be changed freely.
func (p *Plan) Clone() *Plan {
	c := *p
	c.Steps = make([]*Step, len(p.Steps))
	for i, s := range p.Steps {
		c.Steps[i] = s.Clone()
	}
	return &c
}

// Clone returns a copy of s whose arguments and files can be changed freely.
func (s *Step) Clone() *Step {
	c := *s
	c.Args, c.Inputs, c.Outputs = slices.Clone(s.Args), slices.Clone(s.Inputs), slices.Clone(s.Outputs)
	c.Named, c.Helpers = maps.Clone(s.Named), slices.Clone(s.Helpers)
	return &c
}

// String names the step for people: its kind, and its architecture if it has one.
func (s *Step) String() string { return strings.TrimSpace(string(s.Kind) + " " + s.Arch) }

// Effects judges the options that the step's programs receive.
func (s *Step) Effects() flags.Effects {
	switch {
	case s.Expansion != nil:
		return flags.EffectsOf(s.Expansion...)
	case s.Tool == "", s.Kind == Link:
		return nil
	}
	return flags.EffectsOf(append([]string{s.Tool}, s.Args...))
}

// Words returns the step's arguments, and then all that a driver makes of them.
func (s *Step) Words() []string { return slices.Concat(s.Args, slices.Concat(s.Expansion...)) }

// Has reports whether one of the step's arguments is among options.
func (s *Step) Has(options ...string) bool {
	return slices.ContainsFunc(s.Args, func(arg string) bool { return slices.Contains(options, arg) })
}

// Values returns each value of an option, given as "OPTION VALUE" or "OPTION=VALUE".
func (s *Step) Values(option string) []string {
	var values []string
	for i, arg := range s.Args {
		if arg == option && i+1 < len(s.Args) {
			values = append(values, s.Args[i+1])
		} else if value, ok := strings.CutPrefix(arg, option+"="); ok {
			values = append(values, value)
		}
	}
	return values
}

// Value returns the last value of an option, or "".
func (s *Step) Value(option string) string {
	if values := s.Values(option); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// Set replaces every value of an option that the step already has.
func (s *Step) Set(option, value string) {
	for i, arg := range s.Args {
		if arg == option && i+1 < len(s.Args) {
			s.Args[i+1] = value
		} else if strings.HasPrefix(arg, option+"=") {
			s.Args[i] = option + "=" + value
		}
	}
}

// Drop removes an option that takes no value.
func (s *Step) Drop(option string) {
	s.Args = slices.DeleteFunc(s.Args, func(arg string) bool { return arg == option })
}
