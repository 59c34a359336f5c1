// Package archs names the GPU targets of a build. It parses the spellings that
// people already have (rules_cuda's, CMake's, PyTorch's, AMD's and the
// compilers' own options) into one List, and renders that for nvcc and clang.
//
// A List keeps the order it was written in; nothing is merged. Whether a toolkit
// knows a chip is for the compiler to say, so a new chip needs no change here.
// The package does no I/O: what native, all and all-major stand for comes from
// the caller of [List.Resolve].
package archs

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is the form of code that a Target asks for.
type Kind uint8

// The kinds of target.
const (
	SM    Kind = iota // NVIDIA machine code, sm_N
	PTX               // embedded PTX, compute_N
	LTO               // IR for link-time optimization, lto_N
	AMD               // an AMD code object, such as gfx90a:xnack+
	Alias             // Native, All or AllMajor
)

// The names of Alias targets, whose meaning depends on the machine or the toolkit.
const (
	Native   = "native"
	All      = "all"
	AllMajor = "all-major"
)

var prefixes = [...]string{SM: "sm_", PTX: "compute_", LTO: "lto_", AMD: "", Alias: ""}

// Target is one image of device code.
type Target struct {
	Kind Kind
	// Arch is the chip without the kind's prefix ("80", "90a"), or the whole
	// name of an AMD target or an alias.
	Arch string
}

// String returns the name the compilers use, such as sm_80.
func (t Target) String() string { return prefixes[t.Kind] + t.Arch }

// Spec is the targets made from one pass over the device code.
type Spec struct {
	// Virtual is the N of the compute_N that the pass compiles for. It is empty
	// for an AMD target or an alias, each of which is alone in its Spec.
	Virtual string
	Targets []Target
}

// String returns the spec in rules_cuda's spelling, compute_80:sm_80,sm_86.
func (s Spec) String() string {
	if s.Virtual == "" {
		return join(s.Targets, ",")
	}
	return prefixes[PTX] + s.Virtual + ":" + join(s.Targets, ",")
}

// List is the architectures of a command. An empty one leaves the choice to the compiler.
type List []Spec

// String returns a spelling that Parse reads back as the same list.
func (l List) String() string { return join(l, ";") }

// Has reports whether some target is of that kind.
func (l List) Has(kind Kind) bool {
	return slices.ContainsFunc(l, func(s Spec) bool { return s.has(kind) })
}

// NeedsRDC reports whether the list can only be built as relocatable device code.
func (l List) NeedsRDC() bool { return l.Has(LTO) }

// NVIDIA returns the part of the list that applies to CUDA.
func (l List) NVIDIA() List {
	return slices.DeleteFunc(slices.Clone(l), func(s Spec) bool { return s.has(AMD) })
}

// AMD returns the part of the list that applies to HIP on AMD: its AMD targets, and native.
func (l List) AMD() List {
	return slices.DeleteFunc(slices.Clone(l), func(s Spec) bool { return !s.has(AMD) && s.alias() != Native })
}

// Resolve replaces each alias by the list that lookup gives for its name.
func (l List) Resolve(lookup func(alias string) (List, error)) (List, error) {
	var resolved List
	for _, s := range l {
		if s.alias() == "" {
			resolved = append(resolved, s)
			continue
		}
		specs, err := lookup(s.alias())
		if err != nil {
			return nil, fmt.Errorf("architecture %s: %w", s, err)
		}
		resolved = append(resolved, specs...)
	}
	return resolved, nil
}

func (s Spec) has(kind Kind) bool {
	return slices.ContainsFunc(s.Targets, func(t Target) bool { return t.Kind == kind })
}

// alias returns the name of the alias that the spec is, if it is one.
func (s Spec) alias() string {
	if !s.has(Alias) {
		return ""
	}
	return s.Targets[0].Arch
}

func join[T fmt.Stringer](items []T, sep string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, sep)
}
