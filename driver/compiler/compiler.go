// Package compiler takes a command to the graph of actions that carries it out, and runs that.
//
// A [Task] has the stages: admit, plan, rewrite, run. What differs between compilers is
// in one [Compiler] for each. The packages below this one fill those in, and package known lists them.
package compiler

import (
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
)

// A Compiler turns the commands of one compiler into graphs of actions.
type Compiler struct {
	Name string
	// Programs are the compiler's names, without a target before them or a version after.
	Programs []string
	Style    flags.Style
	// Variables start the names of those that can change only the plan. One that ends in "=" is whole.
	Variables []string
	// DepfileEscapes holds pairs of a character in a path and its spelling in a depfile.
	DepfileEscapes []string

	// Plan asks the compiler for its steps.
	Plan func(command.Command, dryrun.Func, *facts.Observer) (*plan.Plan, error)
	// Rewrites make the graph that runs of that plan, in this order.
	Rewrites []Rewrite
	// Actions returns one for each step of the graph.
	Actions func(command.Command, *action.Common, Shortcuts) []steps.Action
	// Final reports whether a step's failure is all that the compiler would have said.
	Final func(command.Command, *steps.ToolError) bool

	// Admit returns an error unless a command is of a form that is cached. Optional: else its phase decides.
	Admit func(command.Command) error
	// Knows reports whether all that an argument reads and writes is known, where package flags calls it an obstacle. Optional.
	Knows func(command.Command, flags.Arg) bool
	// Native reports whether a command is for the GPUs at hand, which only its plan names. Optional.
	Native func(command.Command) bool
	// Serial takes the compiler's own parallelism out of some of a command's words. env does so for its variables. Optional.
	Serial func(cmd command.Command, words []string) (kept, env []string)
	// Repeats reports whether two runs of the bare compiler give one result, so that it can be verified. Optional.
	Repeats func(command.Command, *plan.Plan) bool
	// Leaves returns the outputs that the compiler has written by the time of a final failure, and with no From
	// those that it removes. Without it, they are those of the steps before, and a depfile of the failed one. Optional.
	Leaves func(p *plan.Plan, made []string, f *steps.ToolError) []plan.Product
	// Reference returns the arguments with which the bare compiler gives warpcc's result, if any do. Optional.
	Reference func(command.Command, *plan.Plan) (args []string, ok bool)
}

// A Rewrite is a pass that adds, splits or completes the steps of a plan.
type Rewrite struct {
	Needs Shortcuts
	Apply func(command.Command, *plan.Plan)
}

// Shortcuts are those that a call may take. Each also has a guard of its own.
type Shortcuts uint

// The shortcuts.
const (
	LooseKeys   Shortcuts = 1 << iota // steps are known by their code, whatever its comments and lines
	EmbedLast                         // the host compiler's assembler runs apart from it, and reads the fatbin
	Ahead                             // cicc starts beside cudafe++
	Fingerprint                       // a probe stands for cicc's code generation
	KeptIDs                           // a module id outlasts an edit

	AllShortcuts Shortcuts = 1<<iota - 1
)

// Has reports whether all of some are among s.
func (s Shortcuts) Has(some Shortcuts) bool { return s&some == some }

// RefutedError is the error of an action which finds that a shortcut has not held for the whole graph.
type RefutedError struct{ Shortcuts }

func (RefutedError) Error() string { return "a shortcut has not held for this call" }
