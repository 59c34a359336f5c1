package features

// clangRules is the table for a command in clang's or TensorFlow's style.
func clangRules() []rule {
	return []rule{
		consume("-c -E -S --cuda-device-only --emit-static-lib --",
			"the same phase; with `--cuda-device-only`, `-S` is `-ptx` and `-c` is `-cubin`"),
		consume("-o", "`-o`"),
		consume("-x", "`-x`, which for nvcc holds for every input"),
		consume("--offload-arch --no-offload-arch", "`-gencode` for machine code"),
		consume("-M -MM -MD -MMD -MF -MT -MQ -MP", "the same, with all targets in one `-MT`"),
		consume("--cuda_log", "warpcc prints the translated command"),
		setRDC("-fgpu-rdc", "true", "`-rdc=true`"),
		setRDC("-fno-gpu-rdc", "false", "nvcc's default"),
		carry("-D", macros, "define", "`-D`"),
		carry("-U", macros, "undefine", "`-U`"),
		carry("-I", includeDirs, "user", "`-I`"),
		carry("-isystem", includeDirs, "system", "`-isystem`"),
		carry("-include", includes, "", "`-include`"),
		carry("-Xcuda-ptxas", ptxasFlags, "", "`-Xptxas`"),
		carry("-Xcuda-fatbinary", fatbinaryFlags, "", "`-Xfatbin`"),
		carry("-nvcc_options", nvccOptions, "", "the long option of nvcc with that name"),
		carry("-Xlinker -Wl,", linkItems, linkerItem, "`-Xlinker`"),
		carry("-l", linkItems, libraryItem, "`-l`"),
		carry("-L", linkItems, folderItem, "`-L`"),

		replace("--cuda-include-ptx --no-cuda-include-ptx", nowhere, "").noting("`-gencode` for PTX"),
		replace("-shared", linkFlags, "-shared"),
		replace("-help", questions, "--help"),
		replace("--version", questions, "--version"),
		replace("-v", questions, "-v"),
		replace("-###", questions, "--dryrun"),
		replace("-save-temps", compileFlags, "--keep"),
		replace("-w", compileFlags, "-w"),
		replace("-std=c++11 -std=c++14 -std=c++17 -std=c++20", standard, "-std={}"),
		replace("-std=c++98 -std=c++03", standard, "-std=c++03"),
		replace("-std=c++0x", standard, "-std=c++11"),
		replace("-std=c++1y", standard, "-std=c++14"),
		replace("-std=c++1z", standard, "-std=c++17"),
		replace("-std=c++2a", standard, "-std=c++20"),
		replace("-std=gnu++11", standard, "-std=c++11 -Xcompiler -std={}"),
		replace("-std=gnu++14", standard, "-std=c++14 -Xcompiler -std={}"),
		replace("-std=gnu++17 -std=gnu++1z", standard, "-std=c++17 -Xcompiler -std={}"),
		replace("-std=gnu++20 -std=gnu++2a", standard, "-std=c++20 -Xcompiler -std={}"),
		refuse("-std=c++* -std=gnu++*", "nvcc does not have that standard"),
		replace("-ftemplate-depth", compileFlags, "--ftemplate-depth={}"),
		replace("-ftemplate-backtrace-limit", compileFlags, "--ftemplate-backtrace-limit={}"),
		replace("--cuda-noopt-device-debug -Xarch_device=-g -Xarch_device=-g2 -Xarch_device=-g3 -Xarch_device=-gdwarf*", compileFlags, "-G"),
		replace("-Xarch_device=-g1 -Xarch_device=-gline-*", compileFlags, "-lineinfo"),
		replace("-gline-tables-only -gmlt", hostFlags, "-g1"),
		replace("-fgpu-flush-denormals-to-zero -fcuda-flush-denormals-to-zero", compileFlags, "--ftz=true"),
		replace("-fno-gpu-flush-denormals-to-zero -fno-cuda-flush-denormals-to-zero", compileFlags, "--ftz=false"),
		replace("-Xarch_device=-ffp-contract=off", compileFlags, "--fmad=false"),
		replace("-Xarch_device=-ffp-contract=*", compileFlags, "--fmad=true"),
		replace("-ffp-contract=off", compileFlags, "--fmad=false -Xcompiler -ffp-contract=off"),
		replace("-ffp-contract=on -ffp-contract=fast", compileFlags, "--fmad=true -Xcompiler -ffp-contract={}"),
		replace("-fgpu-default-stream", compileFlags, "--default-stream={}"),
		replace("-Xarch_host", hostFlags, "{}"),
		replace("-fcolor-diagnostics", hostFlags, "-fdiagnostics-color=always"),
		replace("-fno-color-diagnostics", hostFlags, "-fdiagnostics-color=never"),

		ignore("--cuda-path --cuda-path-ignore-env --ptxas-path --no-cuda-version-check --cuda-feature --cuda-compile-host-device "+
			"--offload-host-device --offload-new-driver --no-offload-new-driver --offload-link -cuid -fuse-cuid --driver-mode=g++ "+
			"-Qunused-arguments -fintegrated-as -fno-integrated-as", "steers only clang itself"),
		ignore("-Xarch_device=-O* -Xarch_device=-g0 --no-cuda-noopt-device-debug", "nvcc optimizes device code unless it gets `-G`"),
		ignore("-fgpu-approx-transcendentals -fcuda-approx-transcendentals -fno-gpu-approx-transcendentals -Xarch_device=-ffast-math "+
			"-fcuda-short-ptr -fno-cuda-short-ptr", "tunes speed; nvcc's code is at least as precise"),
		ignore("-Wunknown-cuda-version -Wno-unknown-cuda-version -Wno-error=unknown-cuda-version -Wthread-safety* -Wself-assign "+
			"-Wno-unused-command-line-argument -Wno-unknown-warning-option -ferror-limit", "concerns messages that nvcc does not have"),

		refuse("--hip* --rocm* -fhip* --amdgpu-target", "nvcc does not compile for AMD's GPUs"),
		refuse("-emit-* -fsyntax-only --analyze --precompile --cuda-host-only", "nvcc has no such phase"),
		refuse("-print-* -dump*", "only a host compiler can answer it"),
		refuse("-Xclang -mllvm -Xarch_* -Xoffload* -Xopenmp* -target -stdlib -nocuda* -nogpu* --cuda-* --offload-* --gpu-* "+
			"-fcuda-* -fgpu-* -foffload-*", "nvcc has no equivalent"),
		replace("*", hostFlags, "").noting("the same, behind `-Xcompiler`"),
	}
}
