// Package features changes a compiler's command in the ways that the user asks
// for: other architectures, features by name, or the other compiler. It holds the
// nvcc and clang toolchains, as data for an engine in the model of Bazel's
// rules_cuda, with the modes and sanitizers of rules_ll. A translation is that
// engine rendering one compiler's command with the other's toolchain.
//
// Its rules:
//
//   - Every built-in feature starts off, apart from those that only spell out the
//     command itself, so no default of those rule sets slips into a build.
//   - A name that is unknown, or that was asked for and cannot be on, is an error.
//   - Each argument is translated, is known to have no effect, or is refused by name.
package features

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/flags/features/internal/engine"
	"github.com/warpcc/warpcc/flags/tomlfile"
)

// The back ends, each with a toolchain.
const (
	NVCC  = "nvcc"
	Clang = "clang"
)

// The modes of rules_ll. Each belongs to one back end.
const (
	modeCUDA      = "cuda_nvptx"
	modeNVCC      = "cuda_nvptx_nvcc"
	modeHIPOnCUDA = "hip_nvptx"
	modeHIP       = "hip_amdgpu"
)

// Options is what the user asked of the toolchains.
type Options struct {
	Features []string // names to switch on, and -name to switch off
	File     string   // a TOML toolchain file, or empty
	Inputs   Inputs
}

// Set is the features that are on for one back end.
type Set struct {
	config *engine.Config
	inputs Inputs
}

// Select works out which features are on for a back end. A name that only the
// other back end has is accepted and has no effect, unless it is a mode.
func Select(backend string, o Options) (*Set, error) {
	all, err := load(o.File)
	if err != nil {
		return nil, err
	}
	toolchain, ok := all.byBackend[backend]
	if !ok {
		return nil, fmt.Errorf("unknown back end %q: write nvcc or clang", backend)
	}
	names := o.Features
	if in := o.Inputs; len(in.CFlags)+len(in.LDFlags) > 0 || in.DynamicLinker != "" {
		names = append(slices.Clip(names), "ll_flags")
	}
	on, off := split(names)
	for _, name := range slices.Concat(on, off) {
		if known := all.names(); !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown feature %q%s; `warpcc features --all` lists them", name, tomlfile.DidYouMean(name, known))
		}
	}
	for _, name := range on {
		if wanted := backendOf(name); wanted != "" && wanted != backend {
			return nil, fmt.Errorf("the mode %s compiles with %s, but the back end is %s: drop one of the two", name, wanted, backend)
		}
	}
	inputs := o.Inputs
	if err := inputs.Tools.check(); err != nil {
		return nil, err
	}
	inputs.Tools = inputs.Tools.or(all.tools)
	requested := slices.Concat(on, toolchain.Names()[:len(toolchain.Actions)])
	if inputs.Tools != (Tools{}) {
		requested = append(requested, "tool_paths")
	}
	config, err := toolchain.Configure(requested, off)
	if err != nil {
		return nil, err
	}
	for _, name := range on {
		if toolchain.Defines(name) && !config.Enabled(name) {
			return nil, fmt.Errorf("feature %s cannot be on: %s", name, config.Why(name))
		}
	}
	return &Set{config, inputs}, nil
}

// Backend returns the back end that a mode among the features calls for, or "" if there is none.
func Backend(features []string) string {
	on, _ := split(features)
	for _, name := range on {
		if backend := backendOf(name); backend != "" {
			return backend
		}
	}
	return ""
}

func backendOf(mode string) string {
	switch mode {
	case modeNVCC:
		return NVCC
	case modeCUDA, modeHIPOnCUDA, modeHIP:
		return Clang
	}
	return ""
}

// split sorts a request into the names that are on and off. Off wins, wherever it stands.
func split(features []string) (on, off []string) {
	for _, name := range features {
		name, negated := strings.CutPrefix(strings.TrimSpace(name), "-")
		switch {
		case negated:
			off = append(off, name)
		case name != "":
			on = append(on, name)
		}
	}
	return slices.DeleteFunc(on, func(name string) bool { return slices.Contains(off, name) }), off
}

func (s *Set) enabled(name string) bool { return s.config.Enabled(name) }

// command renders an action's whole command from the variables that describe it.
func (s *Set) command(action string, vars engine.Struct) (engine.Parts, error) {
	if !s.config.Defines(action) {
		return nil, fmt.Errorf("the toolchain has no action %s", action)
	}
	return s.render(s.config.Command, action, vars)
}

// added renders only what the switched-on features add to a command that exists already.
func (s *Set) added(action string, vars engine.Struct) (engine.Parts, error) {
	return s.render(s.config.Added, action, vars)
}

func (s *Set) render(evaluate func(string, engine.Struct) (engine.Parts, error), action string, vars engine.Struct) (engine.Parts, error) {
	vars = s.variables(vars)
	parts, err := evaluate(action, vars)
	if unset, ok := errors.AsType[*engine.UnsetError](err); ok {
		return nil, fmt.Errorf("%w in %s%s; guard one that may be absent with expand_if_available",
			err, action, tomlfile.DidYouMean(unset.Variable, slices.Sorted(maps.Keys(vars))))
	}
	return parts, err
}

// tool returns the program that the toolchain file gives an action, or "" if it gives none.
func (s *Set) tool(action string) (string, error) {
	if !slices.ContainsFunc(s.config.Actions, func(a engine.Action) bool { return a.Name == action && len(a.Tools) > 0 }) {
		return "", nil
	}
	return s.config.Tool(action)
}
