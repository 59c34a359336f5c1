package command

import (
	"slices"

	"github.com/warpcc/warpcc/flags"
)

// StopsEarly reports whether a command is a GPU compiler's -E, -M or -MM, or nvcc's -ltoir or -optix-ir, on one source.
func (c Command) StopsEarly() bool {
	inv := c.Inv
	if c.Plain || len(inv.Inputs) != 1 || !inv.Inputs[0].Language.IsSource() || inv.Has("cuda") || inv.Has("output-directory") {
		return false
	}
	if c.Style == flags.Clang { // -MG lists headers that are missing, which leaves no other trace
		return c.OnlyPreprocesses() && !inv.Deps.Enabled && !inv.Has("MG")
	}
	return inv.Phase == flags.Preprocess || inv.Phase == flags.Other && (inv.Has("ltoir") || inv.Has("optix-ir"))
}

// OnlyDepends reports whether a command has -M or -MM.
func (c Command) OnlyDepends() bool {
	return slices.ContainsFunc([]string{"generate-dependencies", "generate-nonsystem-dependencies", "M", "MM"}, c.Inv.Has)
}

// earlyOutputs is Outputs for a command that stops early. Text for which no file is named is printed.
func (c Command) earlyOutputs() []string {
	switch outputs := c.Values("output-file", "o"); {
	case c.OnlyDepends() && c.Inv.Deps.File != "":
		return []string{c.Inv.Deps.File}
	case len(outputs) > 0:
		return outputs[len(outputs)-1:]
	case c.Inv.Phase == flags.Preprocess:
		return nil
	case c.Inv.Has("ltoir"):
		return []string{c.Stem() + ".ltoir"}
	}
	return []string{c.Stem() + ".optixir"}
}
