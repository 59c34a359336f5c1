// Package flags reads the command line of nvcc or clang into an [Invocation].
//
// What is known of an option is a row in a static table, and one scanner serves every table.
// The rules:
//
//   - An argument means what it means to the real compiler, in an option file too.
//   - Nothing is lost: every argument is in the Invocation, in order and as spelled.
//   - In doubt, Parse gives an error or an [Obstacle], and the caller runs the real compiler.
//   - Parse runs on every cache hit. It reads option files and nothing else, and builds nothing at init.
package flags

import (
	"slices"
	"strings"
)

// Style is the grammar of a command line.
type Style uint8

// The styles. Clang's is also that of gcc and of TensorFlow's compiler wrapper.
const (
	NVCC Style = iota
	Clang
)

func (s Style) String() string {
	return grammars[s].name
}

// Invocation is one call of a compiler.
type Invocation struct {
	Style  Style
	Args   []Arg // in order, each option file replaced by its arguments
	Phase  Phase
	Inputs []Input
	// OptionFiles are those that the compiler or any of its tools will read, each named once.
	OptionFiles []string
	Deps        Deps
	// Obstacle is the first argument that makes the call uncacheable, or nil.
	Obstacle *Obstacle
}

// Arg is an option with its value, or an input.
type Arg struct {
	// Name is the option's main spelling without its leading dashes, however the call spelled it:
	// "output-file" for nvcc's -o, "offload-arch" for clang's --cuda-gpu-arch. An input has none.
	// An option that nvcc does not know is named "forwarded" if it goes to the host compiler, and as
	// -Xlinker is if it goes to the host linker.
	Name string
	// Value is the option's value as given, or the input's path.
	Value string
	// Values are the items of a comma list, or else the one value. For an option that
	// passes its value on, such as -Xcompiler, they are the words that the tool receives.
	Values []string
	// Words are the words of the command line that spell the argument.
	Words []string
	// Expands is set when Values depend on the shell that nvcc starts, as in -DV=$X.
	Expands bool
}

// Deps is what the call asks of dependency files.
type Deps struct {
	Enabled    bool     // -MD or -MMD
	SkipSystem bool     // -MMD
	Phony      bool     // -MP
	File       string   // -MF
	Targets    []string // -MT and -MQ, as the file will have them
}

// Obstacle says why a call cannot be cached.
type Obstacle struct {
	// Reason is one of:
	//
	//	keep           intermediate files stay, or go to a place of the user's choice
	//	side-files     more files are written, or the output's path is put into the output
	//	hidden-inputs  something is read that cannot be listed
	//	reports        something is printed that differs from run to run
	Reason   string
	Argument string
}

// Has reports whether the call has an option of that [Arg.Name].
func (inv *Invocation) Has(name string) bool {
	_, found := inv.Last(name)
	return found
}

// Last returns the value of the last option of that [Arg.Name], which is the one that counts.
func (inv *Invocation) Last(name string) (value string, found bool) {
	for _, arg := range slices.Backward(inv.Args) {
		if arg.Name == name {
			return arg.Value, true
		}
	}
	return "", false
}

func (inv *Invocation) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, inv.Has)
}

// Words returns an equivalent command line that needs none of the compiler's own option files.
func (inv *Invocation) Words() []string {
	words := make([]string, 0, len(inv.Args))
	for _, arg := range inv.Args {
		words = append(words, arg.Words...)
	}
	return words
}

// String returns the argument as spelled, for a message.
func (a Arg) String() string {
	return strings.Join(a.Words, " ")
}
