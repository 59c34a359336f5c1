package features

import "github.com/warpcc/warpcc/flags/features/internal/engine"

// The actions of the built-in toolchains.
const (
	actionCompile    = "cuda-compile"
	actionPTX        = "cuda-ptx"
	actionCubin      = "cuda-cubin"
	actionPreprocess = "cuda-preprocess"
	actionDeviceLink = "cuda-dlink"
	actionLink       = "cuda-link"
	actionLibrary    = "cuda-lib"
)

// These are static data: the linker lays them out, and no start-up pays for them.
var (
	compiles      = []string{actionCompile, actionPTX, actionCubin, actionPreprocess}
	links         = []string{actionDeviceLink, actionLink}
	library       = []string{actionLibrary}
	finalLink     = []string{actionLink}
	deviceActions = []string{actionCompile, actionPTX, actionCubin, actionPreprocess, actionDeviceLink}
	everyAction   = []string{actionCompile, actionPTX, actionCubin, actionPreprocess, actionDeviceLink, actionLink}
	onlyInBazel   = []string{
		"host_defines", "sysroot", "external_include_paths",
		"cuda_host_use_toolchain_flags", "cuda_host_use_copts", "cuda_host_use_cxxopts", "cuda_host_use_linkopts",
	}
)

// The vocabulary in which the built-in toolchains are written. A variable that
// is not set yields no flag, so a caller sets only what it has.

func feature(name, doc string, sets ...engine.FlagSet) engine.Feature {
	return engine.Feature{Name: name, Doc: doc, FlagSets: sets}
}

func action(name string, implies []string, groups ...engine.Group) engine.Action {
	return engine.Action{Name: name, Implies: implies, FlagSets: []engine.FlagSet{{Groups: groups}}}
}

func in(actions []string, groups ...engine.Group) engine.FlagSet {
	return engine.FlagSet{Actions: actions, Groups: groups}
}

// withAny limits a flag set to when one of the features is on.
func withAny(set engine.FlagSet, features ...string) engine.FlagSet {
	for _, name := range features {
		set.With = append(set.With, engine.With{Features: []string{name}})
	}
	return set
}

func providing(name string, f engine.Feature) engine.Feature {
	f.Provides = append(f.Provides, name)
	return f
}

func implying(f engine.Feature, names ...string) engine.Feature {
	f.Implies = names
	return f
}

func always(flags ...string) engine.Group { return engine.Group{Flags: flags} }

func ifTrue(variable string, flags ...string) engine.Group {
	return engine.Group{IfTrue: variable, Flags: flags}
}

func ifSet(variable string, flags ...string) engine.Group {
	return engine.Group{IfAvailable: variable, Flags: flags}
}

// each repeats the flags for every element of a list.
func each(list string, flags ...string) engine.Group {
	return engine.Group{IfAvailable: list, IterateOver: list, Flags: flags}
}

// verbatim inserts a list of flags.
func verbatim(list string) engine.Group { return each(list, "%{"+list+"}") }

// byKind walks a list of {kind, value} in order, and spells each as its kind says.
func byKind(list string, kinds ...engine.Group) engine.Group {
	for i := range kinds {
		kinds[i].IfEqual.Variable = list + ".kind"
	}
	return engine.Group{IfAvailable: list, IterateOver: list, Groups: kinds}
}

func kind(name string, flags ...string) engine.Group {
	return engine.Group{IfEqual: engine.Equal{Value: name}, Flags: flags}
}

// behind puts an option, such as -Xcompiler, before each flag.
func behind(option string, flags ...string) engine.Group {
	var g engine.Group
	for _, flag := range flags {
		g.Flags = append(g.Flags, option, flag)
	}
	return g
}

// inert keeps names of rules_cuda whose flags come from variables that only Bazel sets.
func inert(names ...string) []engine.Feature {
	list := make([]engine.Feature, len(names))
	for i, name := range names {
		list[i] = feature(name, "no effect outside Bazel")
	}
	return list
}

func defines(actions []string) engine.Feature {
	return feature("defines", "the command's macros",
		in(actions, byKind("macros", kind("define", "-D%{macros.value}"), kind("undefine", "-U%{macros.value}"))))
}

// inputs spells the files of a command, with the options whose place among them matters.
func inputs() engine.Group {
	return byKind("inputs",
		kind(fileItem, "%{inputs.value}"),
		kind(languageItem, "-x", "%{inputs.value}"),
		kind(libraryItem, "-l%{inputs.value}"),
		kind(folderItem, "-L%{inputs.value}"),
		kind(linkerItem, "-Xlinker", "%{inputs.value}"),
		kind(deviceLinkerItem, "-Xnvlink", "%{inputs.value}"))
}

func compilerInputs() engine.Feature {
	return feature("compiler_input_flags", "the sources",
		in([]string{actionCompile}, always("-c")), in(compiles, ifSet("source_file", "%{source_file}"), inputs()))
}

func compilerOutput() engine.Feature {
	output := ifSet("output_file", "-o", "%{output_file}")
	return feature("compiler_output_flags", "the output", in(everyAction, output), in(library, output))
}

// dependencyFlags are spelled alike by both compilers.
func dependencyFlags() engine.Feature {
	return feature("dependency_flags", "the command's options for dependency files", in(compiles,
		ifSet("dependency_mode", "-%{dependency_mode}"),
		ifSet("dependency_output", "-MF", "%{dependency_output}"),
		ifSet("dependency_target", "-MT", "%{dependency_target}"),
		ifTrue("dependency_phony", "-MP")))
}

func pathEnv(name string, actions []string) engine.Feature {
	entries := []engine.EnvEntry{{Key: "PATH", Value: "%{path}", IfAvailable: "path"}}
	return engine.Feature{
		Name:    name,
		Doc:     "the environment in which the compiler finds its tools",
		EnvSets: []engine.EnvSet{{Actions: actions, Entries: entries}},
	}
}

// rulesCUDA stands for the features that are on by default in rules_cuda. Here
// they start off, and each can be switched off again beside it.
func rulesCUDA(defaults ...string) engine.Feature {
	return engine.Feature{Name: "rules_cuda", Doc: "everything that rules_cuda has on by default", Suggests: defaults}
}

// sanitizers are those of rules_ll, for host code only.
// The compilers differ in how a flag reaches the host compile and the link.
func sanitizers(toHost, toLink func(flags ...string) engine.Group) []engine.Feature {
	var list []engine.Feature
	for _, s := range [...]struct{ name, short, flag string }{
		{"address", "asan", "address"},
		{"leak", "lsan", "leak"},
		{"memory", "msan", "memory"},
		{"thread", "tsan", "thread"},
		{"undefined_behavior", "ubsan", "undefined"},
	} {
		flag := "-fsanitize=" + s.flag
		f := feature(s.name, "the "+s.flag+" sanitizer, on host code", in(compiles, toHost(flag)), in(finalLink, toLink(flag)))
		if s.flag != "undefined" {
			f = providing("sanitizer_runtime", f)
		}
		list = append(list, implying(f, "host_backtraces"), implying(feature(s.short, "short for "+s.name), s.name))
	}
	return list
}
