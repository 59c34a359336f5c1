// Package compiler says what warpcc must know of a compiler. Each compiler has a
// package that fills in one [Compiler], and a row in package compilers.
package compiler

import (
	"errors"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
)

// A Compiler turns the commands of one compiler into graphs of actions. Its optional functions are nil where they would do nothing.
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
	Plan func(command.Command, Means) (*plan.Plan, error)
	// Actions returns the graph that carries out a plan.
	Actions func(command.Command, *plan.Plan, *action.Site, Shortcuts) []steps.Action

	// Native reports whether a command is for the GPUs at hand, which only its plan names. Optional.
	Native func(command.Command) bool
	// Serial takes the compiler's own parallelism out of some of a command's words. env does so for its variables. Optional.
	Serial func(cmd command.Command, words []string) (kept, env []string)
	// Shorten returns a plan as Actions reshapes it for shortcuts. Optional.
	Shorten func(*plan.Plan) *plan.Plan
	// Final reports whether a step's failure is all that the compiler would have said. Optional.
	Final func(command.Command, *steps.ToolError) bool
	// Repeats reports whether two runs of the bare compiler give one result, so that it can be verified. Optional.
	Repeats func(command.Command, *plan.Plan) bool
	// Leaves returns the outputs that the compiler has written by the time of a final failure, and with no From
	// those that it removes. Without it, they are those of the steps before, and a depfile of the failed one.
	Leaves func(p *plan.Plan, made []string, f *steps.ToolError) []plan.Product
	// Reference returns the arguments with which the bare compiler gives warpcc's result, if any do. Optional.
	Reference func(command.Command, *plan.Plan) (args []string, ok bool)
}

// Means are what a front end may use to make a plan.
type Means struct {
	Ask   dryrun.Func
	World *facts.Observer
	Roots *roots.Roots
}

// Shortcuts are those that a graph may take.
type Shortcuts struct {
	Any, Fingerprint bool
	// Assembler says that the host compiler's assembler may be run apart from it.
	Assembler bool
	// DistinctIDs says that no id may be kept from an earlier build.
	DistinctIDs bool
}

// ErrSharedID says that an object has an id which another may have too, and which a linker sees. The call must start again with distinct ids.
var ErrSharedID = errors.New("the object shows its module id to the linker")
