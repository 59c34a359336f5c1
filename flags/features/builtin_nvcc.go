package features

import (
	"slices"

	"github.com/warpcc/warpcc/flags/features/internal/engine"
)

// nvccToolchain lists its features in the order of their flags. Those that an
// action implies are the command's structure; all others start off. Macros, includes
// and the device tools' options reach links too, since those compile a stub.
func nvccToolchain() *engine.Toolchain {
	common := []string{"host_compiler_path", "host_compile_flags", "compiler_output_flags"}
	compile := append([]string{
		"nvcc_compile_env", "include_paths", "includes", "defines",
		"compile_flags", "ptxas_flags", "fatbinary_flags",
		"dependency_flags", "compiler_input_flags",
	}, common...)
	link := append([]string{"nvcc_device_link_env", "supports_compiler_device_link", "linker_input_flags"}, common...)
	source := func(name string, phase ...engine.Group) engine.Action {
		return action(name, compile, append([]engine.Group{ifSet("source_file", "-x", "cu"), verbatim("arch_flags"), ifTrue("use_rdc", "-rdc=true")}, phase...)...)
	}
	return &engine.Toolchain{
		Actions: []engine.Action{
			source(actionCompile),
			source(actionPTX, always("-ptx")),
			source(actionCubin, always("-cubin")),
			source(actionPreprocess, always("-E")),
			action(actionDeviceLink, link, always("-dlink"), verbatim("arch_flags")),
			action(actionLink, link, verbatim("arch_flags")),
			action(actionLibrary, link, always("-lib")),
		},
		Features: slices.Concat(nvccRulesCUDA(), nvccRulesLL(), inert(onlyInBazel...)),
	}
}

func toHostCompiler(flags ...string) engine.Group { return behind("-Xcompiler", flags...) }

func eachToHostCompiler(list string) engine.Group { return each(list, "-Xcompiler", "%{"+list+"}") }

func nvccRulesCUDA() []engine.Feature {
	const mode = "compilation_mode"
	return []engine.Feature{
		rulesCUDA("pic", "cuda_host_use_toolchain_flags", "nvcc_relaxed_constexpr", "nvcc_extended_lambda", "nvcc_fixed_random_seed"),
		feature("tool_paths", "the programs of the [tools] table",
			in(everyAction, ifSet("tools.host_compiler", "-ccbin", "%{tools.host_compiler}")),
			in(finalLink, ifSet("tools.linker_dir", "-Xcompiler", "-B%{tools.linker_dir}"), ifSet("tools.linker_kind", "-Xcompiler", "-fuse-ld=%{tools.linker_kind}"))),
		pathEnv("nvcc_compile_env", compiles),
		pathEnv("nvcc_device_link_env", links),
		feature("arch_native", "build for this machine's GPUs when the command names no architecture",
			in(everyAction, ifTrue("use_arch_native", "-arch=native"))),
		feature("arch_all", "build for every architecture of the toolkit", in(everyAction, always("-arch=all"))),
		feature("arch_all_major", "build for every major architecture of the toolkit", in(everyAction, always("-arch=all-major"))),
		feature("split_compile", "optimize device code on all cores; the machine code may differ", in(everyAction, always("--split-compile=0"))),
		feature("pic", "position-independent host code", in(everyAction, always("-Xcompiler", "-fPIC"))),
		feature("host_compiler_path", "the host compiler", in(everyAction, ifSet("host_compiler", "-ccbin", "%{host_compiler}"))),
		feature("supports_compiler_device_link", "marks that the compiler can link device code"),
		feature("include_paths", "the command's include folders", in(everyAction,
			byKind("include_dirs",
				kind("quote", "-I", "%{include_dirs.value}"),
				kind("user", "-I", "%{include_dirs.value}"),
				kind("system", "-isystem", "%{include_dirs.value}")))),
		feature("includes", "the command's forced includes", in(everyAction, each("includes", "-include", "%{includes}"))),
		providing(mode, feature("dbg", "no optimization, host debug information", in(compiles, always("-O0", "-g")))),
		providing(mode, feature("opt", "optimization, no assertions", in(compiles,
			toHostCompiler("-g0"), always("-O2", "-DNDEBUG"), toHostCompiler("-ffunction-sections", "-fdata-sections"),
			ifTrue("cuda_since_11_7", "--dopt", "on")))),
		providing(mode, feature("fastbuild", "no optimization, host line tables", in(compiles, always("-O0"), toHostCompiler("-g1")))),
		defines(everyAction),
		feature("compile_flags", "the command's other options", in(compiles, verbatim("compile_flags"))),
		feature("host_compile_flags", "the command's options for the host compiler", in(everyAction, eachToHostCompiler("host_compile_flags"))),
		feature("ptxas_flags", "the command's options for ptxas", in(everyAction, each("ptxas_flags", "-Xptxas", "%{ptxas_flags}"))),
		feature("fatbinary_flags", "the command's options for fatbinary", in(everyAction, each("fatbinary_flags", "-Xfatbin", "%{fatbinary_flags}"))),
		dependencyFlags(),
		compilerInputs(),
		feature("linker_input_flags", "the objects, libraries and link options",
			in(links, inputs(), verbatim("user_link_flags")),
			in(library, inputs(), verbatim("user_link_flags"))),
		compilerOutput(),
		feature("nvcc_allow_unsupported_compiler", "accept any version of the host compiler", in(everyAction, always("--allow-unsupported-compiler"))),
		feature("nvcc_relaxed_constexpr", "call constexpr functions across host and device", in(deviceActions, always("--expt-relaxed-constexpr"))),
		feature("nvcc_extended_lambda", "__device__ lambdas in host code", in(deviceActions,
			ifTrue("cuda_since_10_2", "--extended-lambda"),
			engine.Group{IfFalse: "cuda_since_10_2", Flags: []string{"--expt-extended-lambda"}})),
		feature("nvcc_fixed_random_seed", "generated names that depend only on the output's name (CUDA 12.9 and later)",
			in(deviceActions, engine.Group{IfTrue: "cuda_since_12_9", IfAvailable: "output_file", Flags: []string{"--frandom-seed=%{output_file}"}})),
		feature("cuda_device_debug", "debug information in device code", in(compiles, always("--device-debug"))),
	}
}

func nvccRulesLL() []engine.Feature {
	return append(sanitizers(toHostCompiler, toHostCompiler),
		implying(feature("coverage", "coverage counters in host code",
			in(compiles, toHostCompiler("--coverage")), in(finalLink, toHostCompiler("--coverage"))), "host_backtraces"),
		feature("host_backtraces", "frame pointers and debug information, for reports",
			in(compiles, toHostCompiler("-fno-omit-frame-pointer", "-gdwarf-5"))),
		feature("ll_flags", "the settings cflags, ldflags and dynamic_linker",
			in(compiles, always("--forward-unknown-to-host-compiler"), verbatim("cflags")),
			in(finalLink, ifSet("dynamic_linker", "-Xlinker", "--dynamic-linker=%{dynamic_linker}"), each("ldflags", "-Xlinker", "%{ldflags}"))),
		implying(feature(modeNVCC, "CUDA for NVIDIA GPUs, compiled by nvcc",
			in(compiles, always("-x", "cu", "--allow-unsupported-compiler"), ifSet("cuda_include_path", "-I%{cuda_include_path}"), verbatim("nvcc_cflags")),
			in(finalLink,
				always("--allow-unsupported-compiler", "-cudart", "shared"),
				each("cuda_rpaths", "-Xlinker", "-rpath=%{cuda_rpaths}"),
				each("cuda_library_paths", "-L%{cuda_library_paths}"),
				each("cuda_libraries", "-l%{cuda_libraries}"),
				verbatim("nvcc_ldflags"))), "ll_flags"),
	)
}
