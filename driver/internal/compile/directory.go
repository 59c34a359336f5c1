package compile

import (
	"bytes"
	"slices"

	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/memo"
	"github.com/warpcc/warpcc/driver/internal/roots"
	"github.com/warpcc/warpcc/driver/internal/tools"
)

// A result serves in any working directory unless it depends on one. Relative
// paths need no care: their facts are checked from wherever the next call is made.

// directoryOptions start the options with which a tool may write its working directory
// where it cannot be searched for: compressed, split into parts, or as a checksum.
var directoryOptions = []string{
	"-g", "--gdwarf", "--gstabs", "--gen-debug", "--generate-line-info", "-lineinfo", "--debug", "--device-debug", "-debug-info-kind",
	"-flto", "-lto", "-olto", "-dlto", "--emit-optix-ir",
	"-fprofile", "-ftest-coverage", "-fcoverage-mapping", "-coverage", "-frecord", "-split-dwarf", "-fmemory-profile",
}

// dependsOnDirectory reports whether a task's result may hold its working directory.
func dependsOnDirectory(t task, p planned, r memo.Entry) bool {
	isOption := func(word string) bool { return word != "-g0" && tools.HasAnyPrefix(word, directoryOptions) }
	for _, s := range p.Steps {
		if slices.ContainsFunc(slices.Concat(s.Args, slices.Concat(s.Expansion...)), isOption) {
			return true
		}
	}
	if r.Facts.Has(facts.Call, facts.Outputs) || t.cmd.Plain && t.cmd.Precompiles() { // the first tells of a module id made from it
		return true
	}
	here := roots.New([]string{"."})
	found, err := here.Leaks(bytes.NewReader(slices.Concat(r.Stdout, r.Stderr)))
	for _, product := range p.products {
		if err == nil && found == nil {
			found, err = here.FileLeaks(product)
		}
	}
	return err != nil || found != nil || !here.InUse()
}
