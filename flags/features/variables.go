package features

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/flags/features/internal/engine"
)

// list names a place where rules put values. The values are plain: quoting comes last.
type list uint8

const (
	nowhere list = iota

	// In the back end's own spelling.
	questions // --version, -v and the like
	ownFlags  // arguments that were in that spelling already
	standard
	compileFlags
	linkFlags

	// For a tool.
	hostFlags
	hostLevels    // nvcc's own -O and -g
	hostPassFlags // host flags that clang must keep from device code
	deviceFlags
	ptxasFlags
	fatbinaryFlags
	nvccOptions

	// Ordered, with entries of several kinds.
	macros
	includeDirs
	includes
	linkItems

	// Settings: the last value counts.
	relocatable
	hostCompiler
	runtime
	deviceRuntime

	listCount
)

type entry struct{ kind, value string }

// fileVariables are the variables that any feature may need, also one that adds to a command in its own style.
func fileVariables(inv *flags.Invocation) engine.Struct {
	vars := engine.Struct{}
	if outputs := inv.Outputs(); len(outputs) == 1 {
		vars["output_file"] = engine.String(outputs[0])
	}
	if len(inv.Inputs) == 1 && inv.Inputs[0].Language == flags.CUDA {
		vars["source_file"] = engine.String(inv.Inputs[0].Path)
	}
	return vars
}

// variables describes the call to the back end's toolchain.
func (t *translation) variables(requested archs.List) (engine.Struct, error) {
	if err := t.checkPhase(); err != nil {
		return nil, err
	}
	vars := fileVariables(t.inv)
	targets, err := t.archs(requested)
	if err != nil {
		return nil, err
	}
	if err := t.setArchs(vars, targets); err != nil {
		return nil, err
	}
	switch {
	case t.foreign() && t.backend == flags.Clang:
		t.behaveAsNVCC(vars, targets)
	case t.foreign():
		t.behaveAsClang(targets)
	}
	if t.job.link != "" {
		delete(vars, "source_file")
	}
	if _, single := vars["source_file"]; single {
		t.lists[linkItems] = nil
	} else if err := t.arrangeInputs(); err != nil {
		return nil, err
	}
	maps.Copy(vars, t.dependencyVariables())
	maps.Copy(vars, nonEmpty(map[string]string{"host_compiler": t.last(hostCompiler)}))

	if !hasInput(t.inv, func(l flags.Language) bool { return l != flags.C && l.IsSource() }) {
		t.lists[standard] = nil // nvcc keeps a C++ standard from C, and clang would refuse it
	}
	own := compileFlags
	if t.job.compile == "" {
		own = linkFlags
	}
	t.lists[own] = slices.Concat(t.lists[ownFlags], t.lists[own])
	t.lists[compileFlags] = slices.Concat(t.lists[standard], t.lists[compileFlags])
	return vars, t.setLists(vars)
}

func (t *translation) checkPhase() error {
	goal := t.inv.Goal()
	switch {
	case goal == flags.Other && t.job.compile != actionPTX:
		return errors.New("cannot translate this call for " + t.backend.String() +
			": it has no such phase (-S, or --cuda-device-only without -o) or no such kind of input")
	case t.job.compile == actionPTX && len(t.inv.Outputs()) == 0:
		return errors.New("cannot translate a call that writes PTX without -o: name the output")
	case t.foreign() && len(t.inv.Outputs()) > 1 && (t.inv.Has("output-directory") || goal != flags.Compile):
		return errors.New("cannot translate a call with several sources and -odir, -ptx or -cubin for clang: give one source a call")
	default:
		return nil
	}
}

// archs returns the architectures to build for.
func (t *translation) archs(requested archs.List) (archs.List, error) {
	targets, err := t.set.archsFor(t.inv, requested)
	if err != nil {
		return nil, err
	}
	amd := t.set.forAMD(t.inv)
	switch {
	case t.backend == flags.NVCC && amd:
		return nil, errors.New("cannot translate HIP for nvcc, which does not compile for AMD's GPUs: use the clang back end")
	case t.backend == flags.Clang && !t.set.takesArchs(&flags.Invocation{Style: flags.Clang, Inputs: t.inv.Inputs}, t.job):
		return nil, nil
	case !t.foreign():
		if len(requested) == 0 {
			return targets, nil
		}
	case t.backend == flags.Clang && !amd:
		targets = t.set.orNVCCDefault(targets)
	case len(requested) == 0:
		targets = withIncludedPTX(t.inv, targets)
	}
	return fitted(t.job.compile, targets)
}

func (t *translation) setArchs(vars engine.Struct, targets archs.List) error {
	described, err := archVariables(t.backend.String(), cmp.Or(t.job.compile, t.job.link), targets)
	if err != nil {
		return err
	}
	maps.Copy(vars, described)
	if t.backend == flags.NVCC {
		options, err := nvccArchOptions(t.job, targets)
		if err != nil {
			return err
		}
		vars["arch_flags"] = engine.Strings(options)
	}
	vars["use_rdc"] = engine.Bool(targets.NeedsRDC() || t.last(relocatable) == "true")
	return nil
}

// behaveAsNVCC spells out for clang what nvcc does unasked.
func (t *translation) behaveAsNVCC(vars engine.Struct, targets archs.List) {
	in := &t.set.inputs
	// nvcc and gcc are silent about a link option in a compile, and about the toolkit's version.
	t.lists[hostFlags] = slices.Insert(t.lists[hostFlags], 0, entry{value: "-Qunused-arguments"})
	t.add(compileFlags, "", "-Wno-unknown-cuda-version")
	if t.job.link == actionLink {
		t.add(linkFlags, "", "--driver-mode=g++")
	}
	if !t.set.enabled("cuda_device_debug") {
		t.lists[deviceFlags] = slices.Insert(t.lists[deviceFlags], 0, entry{value: "-O3"})
	}
	if t.set.forAMD(t.inv) {
		return
	}

	maps.Copy(vars, nonEmpty(map[string]string{"cuda_path": in.CUDAPath}))
	if path, ok := t.set.variables(nil)["cuda_search_path"]; ok && !t.set.enabled("cuda_libraries") {
		vars["path"] = path // clang finds some of the toolkit's programs only there
	}
	if in.CUDAInclude != "" {
		if dir := unlessSearched(in.CUDAInclude); dir != "" {
			t.add(includeDirs, "system", dir)
		}
		if in.since(13, 0) {
			t.add(includeDirs, "system", filepath.Join(in.CUDAInclude, "cccl"))
		}
	}
	switch {
	case !hasInput(t.inv, flags.Language.IsGPU):
		t.lists[deviceFlags] = nil
	case t.job.compile == actionCompile:
		t.add(compileFlags, "", ptxOptions(targets)...)
	case t.job.compile == actionPreprocess && t.inv.Has("preprocess") && t.dependencyMode() == "":
		t.add(compileFlags, "", "--cuda-device-only")
	case t.job.compile == actionPreprocess:
		t.add(compileFlags, "", "--cuda-host-only")
	}
	if vars["use_rdc"] == engine.Bool(true) && !t.set.enabled("offload_new_driver") {
		t.add(compileFlags, "", "--no-offload-new-driver") // nvlink reads only the old driver's objects
	}
}

// behaveAsClang spells out for nvcc what clang does unasked.
func (t *translation) behaveAsClang(targets archs.List) {
	if len(targets) == 0 {
		t.add(ownFlags, "", "-Wno-deprecated-gpu-targets") // nvcc 12.8 warns of its own default
	}
	if hasInput(t.inv, flags.Language.IsGPU) {
		for _, option := range [...]string{"--expt-relaxed-constexpr", "--extended-lambda"} {
			if !slices.Contains(t.values(compileFlags), option) {
				t.add(compileFlags, "", option)
			}
		}
	}
	if slices.ContainsFunc(t.lists[linkItems], isCUDARuntime) {
		t.add(linkFlags, "", "-cudart", "none")
	}
}

// dependencyMode returns the option that asks for dependencies, without its dash, or "".
func (t *translation) dependencyMode() string {
	switch inv := t.inv; {
	case inv.Has("MM"), inv.Has("generate-nonsystem-dependencies"):
		return "MM"
	case inv.Has("M"), inv.Has("generate-dependencies"):
		return "M"
	case inv.Deps.SkipSystem:
		return "MMD"
	case inv.Deps.Enabled:
		return "MD"
	default:
		return ""
	}
}

func (t *translation) dependencyVariables() engine.Struct {
	mode := t.dependencyMode()
	if mode == "" {
		return nil
	}
	target := strings.Join(t.inv.Deps.Targets, " ")
	if folder, _ := t.inv.Last("output-directory"); folder != "" {
		// nvcc puts the folder before any target, even one that -MT or -o gives.
		output, _ := t.inv.Last("output-file")
		source := filepath.Base(t.inv.Inputs[0].Path)
		if t.job.compile == actionPreprocess {
			output = ""
		}
		target = strings.TrimSuffix(folder, "/") + "/" + cmp.Or(target, output, strings.TrimSuffix(source, filepath.Ext(source))+".o")
	}
	vars := nonEmpty(map[string]string{"dependency_mode": mode, "dependency_output": t.inv.Deps.File, "dependency_target": target})
	vars["dependency_phony"] = engine.Bool(t.inv.Deps.Phony)
	return vars
}

// setLists makes variables of the lists, quoted as the back end needs them.
func (t *translation) setLists(vars engine.Struct) error {
	for _, v := range [...]struct {
		name  string
		list  list
		quote quoter
	}{
		{"compile_flags", compileFlags, nil},
		{"user_link_flags", linkFlags, nil},
		{"host_compile_flags", hostFlags, quoteHostFlag},
		{"device_compile_flags", deviceFlags, nil},
		{"ptxas_flags", ptxasFlags, quoteWord},
		{"fatbinary_flags", fatbinaryFlags, quoteWord},
		{"macros", macros, quoteMacro},
		{"include_dirs", includeDirs, quotePath},
		{"includes", includes, quotePath},
		{"inputs", linkItems, quoteWord},
	} {
		var values engine.List
		for _, e := range t.lists[v.list] {
			if t.backend == flags.NVCC && e.kind != fileItem {
				var err error
				if e.value, err = v.quote.apply(e.value); err != nil {
					return err
				}
			}
			if e.kind == "" {
				values = append(values, engine.String(e.value))
			} else {
				values = append(values, engine.Struct{"kind": engine.String(e.kind), "value": engine.String(e.value)})
			}
		}
		vars[v.name] = values
	}
	return nil
}
