package features

import (
	"slices"

	"github.com/warpcc/warpcc/flags/features/internal/engine"
)

// clangToolchain lists its features in the order of their flags. Those that an
// action implies are the command's structure; all others start off. It has no
// device-link action: that is a run of nvlink, or part of the final link.
func clangToolchain() *engine.Toolchain {
	common := []string{"clang_compile_env", "cuda_path", "host_compile_flags", "compiler_output_flags"}
	compile := append([]string{
		"defines", "includes", "include_paths", "compile_flags", "ptxas_flags", "fatbinary_flags",
		"dependency_flags", "compiler_input_flags", "device_compile_flags",
	}, common...)
	source := func(name string, phase ...engine.Group) engine.Action {
		return action(name, compile, append([]engine.Group{ifSet("source_file", "-x", "cu"), verbatim("arch_flags"), ifTrue("use_rdc", "-fcuda-rdc")}, phase...)...)
	}
	return &engine.Toolchain{
		Actions: []engine.Action{
			source(actionCompile),
			source(actionPTX, always("--cuda-device-only", "-S")),
			source(actionCubin, always("--cuda-device-only", "-c")),
			source(actionPreprocess, always("-E")),
			action(actionLink, append([]string{"linker_input_flags"}, common...), verbatim("arch_flags")),
			action(actionLibrary, append([]string{"linker_input_flags"}, common...), always("--emit-static-lib")),
		},
		Features: slices.Concat(clangLanguages(), clangRulesCUDA(), clangRulesLL(), inert(onlyInBazel...), inert("cuda_wrappers_include", "dependency_file", "per_object_debug_info")),
	}
}

func toHostPass(flags ...string) engine.Group { return behind("-Xarch_host", flags...) }

func clangRulesCUDA() []engine.Feature {
	const mode = "compilation_mode"
	return []engine.Feature{
		rulesCUDA("cuda_wrappers_include", "supports_wrapper_device_link", "dependency_file", "random_seed",
			"default_compile_flags", "cuda_host_use_toolchain_flags", "pic", "supports_pic"),
		feature("tool_paths", "the programs of the [tools] table",
			in(everyAction, each("tools.offload_dirs", "-B%{tools.offload_dirs}")),
			in(finalLink, ifSet("tools.linker", "--ld-path=%{tools.linker}"))),
		pathEnv("clang_compile_env", everyAction),
		feature("cuda_path", "the CUDA toolkit", in(compiles, ifSet("cuda_path", "--cuda-path=%{cuda_path}"))),
		feature("supports_compiler_device_link", "marks that the compiler can link device code"),
		providing("offload_driver", feature("supports_wrapper_device_link", "relocatable objects that nvlink can read",
			in(compiles, always("--no-offload-new-driver")))),
		feature("random_seed", "generated names that depend only on the output's name",
			in(compiles, ifSet("output_file", "-frandom-seed=%{output_file}"))),
		defines(compiles),
		feature("includes", "the command's forced includes", in(compiles, each("includes", "-include", "%{includes}"))),
		feature("include_paths", "the command's include folders", in(compiles,
			byKind("include_dirs",
				kind("quote", "-iquote", "%{include_dirs.value}"),
				kind("user", "-I%{include_dirs.value}"),
				kind("system", "-isystem", "%{include_dirs.value}")))),
		feature("strip_debug_symbols", "no debug information in the linked file", in(finalLink, always("-Wl,-S"))),
		feature("default_compile_flags", "Bazel's warnings and hardening",
			in(compiles, always("-U_FORTIFY_SOURCE", "-fstack-protector", "-Wall", "-Wthread-safety", "-Wself-assign",
				"-Wunused-but-set-parameter", "-Wno-free-nonheap-object", "-fcolor-diagnostics", "-fno-omit-frame-pointer")),
			withAny(in(compiles, always("-D_FORTIFY_SOURCE=1")), "opt")),
		providing(mode, feature("dbg", "debug information", in(compiles, always("-g")))),
		providing(mode, feature("opt", "optimization, no assertions",
			in(compiles, always("-g0", "-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections")))),
		providing(mode, feature("fastbuild", "the compiler's defaults")),
		feature("cuda_device_debug", "debug information in device code",
			in(compiles, always("-Xarch_device", "-gdwarf-2", "--cuda-noopt-device-debug"))),
		feature("compile_flags", "the command's other options", in(compiles, verbatim("compile_flags"))),
		feature("host_compile_flags", "the command's options for host code", in(everyAction, verbatim("host_compile_flags"))),
		feature("device_compile_flags", "the command's options for device code",
			in(compiles, each("device_compile_flags", "-Xarch_device", "%{device_compile_flags}"))),
		feature("ptxas_flags", "the command's options for ptxas", in(compiles, each("ptxas_flags", "-Xcuda-ptxas", "%{ptxas_flags}"))),
		feature("fatbinary_flags", "the command's options for fatbinary", in(compiles, each("fatbinary_flags", "-Xcuda-fatbinary", "%{fatbinary_flags}"))),
		dependencyFlags(),
		compilerInputs(),
		feature("linker_input_flags", "the objects, libraries and link options",
			in(finalLink, inputs(), verbatim("user_link_flags")),
			in(library, inputs(), verbatim("user_link_flags"))),
		compilerOutput(),
		feature("pic", "position-independent host code", in(compiles, always("-fPIC"))),
		feature("supports_pic", "marks that the compiler can make position-independent code"),
	}
}

// clangLanguages is the part of each mode that must come before the source.
func clangLanguages() []engine.Feature {
	mode := func(f engine.Feature, implies ...string) engine.Feature {
		return providing("mode", implying(f, append(implies, "offload_new_driver", "ll_flags")...))
	}
	cuda := in(compiles, always("-D_ALLOW_UNSUPPORTED_LIBCPP", "-Wno-unknown-cuda-version", "-xcuda"),
		ifSet("cuda_toolkit_path", "--cuda-path=%{cuda_toolkit_path}"))
	hipHeaders := in(compiles, ifSet("hip_include_path", "-I%{hip_include_path}"), verbatim("amd_includes"))
	return []engine.Feature{
		mode(feature(modeCUDA, "CUDA for NVIDIA GPUs, compiled by clang", cuda), "cuda_libraries"),
		mode(feature(modeHIPOnCUDA, "HIP for NVIDIA GPUs, compiled by clang",
			cuda, in(compiles, always("-D__HIP_PLATFORM_NVIDIA__")), hipHeaders), "cuda_libraries"),
		mode(feature(modeHIP, "HIP for AMD GPUs, compiled by clang",
			in(compiles, always("-xhip"), ifSet("rocm_path", "--rocm-path=%{rocm_path}"),
				ifSet("rocm_device_lib_path", "--rocm-device-lib-path=%{rocm_device_lib_path}")),
			hipHeaders), "hip_libraries"),
	}
}

func clangRulesLL() []engine.Feature {
	onNVIDIA := func(with string) []engine.With {
		return []engine.With{
			{Features: []string{modeCUDA, with}, NotFeatures: []string{"cuda_device_debug"}},
			{Features: []string{modeHIPOnCUDA, with}, NotFeatures: []string{"cuda_device_debug"}},
		}
	}
	return append(sanitizers(toHostPass, always),
		implying(feature("coverage", "coverage counters in host code",
			in(compiles, toHostPass("-fprofile-instr-generate", "-fcoverage-mapping")),
			in(finalLink, always("-fprofile-instr-generate"))), "host_backtraces"),
		feature("host_backtraces", "frame pointers and debug information, for reports",
			in(compiles, toHostPass("-fno-omit-frame-pointer", "-glldb", "-gdwarf-5")),
			// The CUDA driver maps memory where the sanitizer's fixed shadow would be.
			withAny(in(compiles, always("-mllvm", "-asan-force-dynamic-shadow=1")), "address")),
		feature("ll_flags", "the settings cflags, ldflags and dynamic_linker",
			in(compiles, verbatim("cflags")),
			in(finalLink, ifSet("dynamic_linker", "-Xlinker", "--dynamic-linker=%{dynamic_linker}"), each("ldflags", "-Xlinker", "%{ldflags}"))),
		providing("offload_driver", feature("offload_new_driver", "device code is linked by clang's linker wrapper, in the final link",
			in(compiles, always("--offload-new-driver")),
			engine.FlagSet{
				Actions: compiles, With: slices.Concat(onNVIDIA("dbg"), onNVIDIA("host_backtraces")),
				Groups: []engine.Group{always("-Xarch_device", "-gdwarf-2", "--cuda-noopt-device-debug")},
			},
			engine.FlagSet{
				Actions: compiles, With: []engine.With{{NotFeatures: []string{"dbg", "cuda_device_debug"}}},
				Groups: []engine.Group{always("-Xarch_device", "-O3")},
			},
			in(finalLink, always("--offload-link")))),
		withToolkitOnPath(feature("cuda_libraries", "the CUDA runtime and driver, as far as the program uses them", in(finalLink,
			ifSet("cuda_toolkit_path", "--cuda-path=%{cuda_toolkit_path}"),
			each("cuda_rpaths", "-Xlinker", "-rpath=%{cuda_rpaths}"),
			each("cuda_library_paths", "-L%{cuda_library_paths}"),
			always("-Wl,--push-state,--as-needed"), each("cuda_libraries", "-l%{cuda_libraries}"), always("-Wl,--pop-state")))),
		feature("hip_libraries", "the HIP runtime", in(finalLink,
			each("amd_libraries", "-Xlinker", "%{amd_libraries}"),
			ifSet("rocm_library_path", "-L%{rocm_library_path}", "-Xlinker", "-rpath=%{rocm_library_path}"),
			always("-lamdhip64"))),
	)
}

// withToolkitOnPath is for clang, which finds nvlink only on PATH, whatever --cuda-path says.
func withToolkitOnPath(f engine.Feature) engine.Feature {
	path := engine.EnvEntry{Key: "PATH", Value: "%{cuda_search_path}", IfAvailable: "cuda_search_path"}
	f.EnvSets = []engine.EnvSet{{Actions: everyAction, Entries: []engine.EnvEntry{path}}}
	return f
}
