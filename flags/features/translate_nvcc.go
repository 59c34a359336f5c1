package features

// nvccRules is the table for a command in nvcc's style.
func nvccRules() []rule {
	return []rule{
		consume("--compile --ptx --cubin --preprocess --lib --link --device-link", "the same phase"),
		consume("--output-file --output-directory", "`-o`, which also names the output that nvcc would have named"),
		consume("--x", "`-x` before each input"),
		consume("--gpu-architecture --gpu-code --generate-code",
			"`--cuda-gpu-arch` for each chip, and `--cuda-include-ptx` for each PTX target"),
		consume("--generate-dependencies --generate-nonsystem-dependencies --generate-dependencies-with-compile "+
			"--generate-nonsystem-dependencies-with-compile --dependency-output --dependency-target-name --generate-dependency-targets",
			"`-M`, `-MM`, `-MD`, `-MMD`, `-MF`, `-MT`, `-MP`"),
		setRDC("--device-c --relocatable-device-code=true", "true", "`-fcuda-rdc --no-offload-new-driver`"),
		setRDC("--device-w --relocatable-device-code=false", "false", "clang's default"),
		carry("--define-macro", macros, "define", "`-D`"),
		carry("--undefine-macro", macros, "undefine", "`-U`"),
		carry("--include-path", includeDirs, "user", "`-I`"),
		carry("--system-include", includeDirs, "system", "`-isystem`"),
		carry("--pre-include", includes, "", "`-include`"),
		carry("--compiler-options --forwarded", hostFlags, "", "see the next table"),
		carry("--compiler-bindir", hostCompiler, "", "nothing: clang is its own host compiler"),
		carry("--ptxas-options", ptxasFlags, "", "`-Xcuda-ptxas`"),
		carry("--fatbin-options", fatbinaryFlags, "", "`-Xcuda-fatbinary`"),
		carry("--linker-options", linkItems, linkerItem, "`-Xlinker`"),
		carry("--library", linkItems, libraryItem, "`-l`"),
		carry("--library-path", linkItems, folderItem, "`-L`"),

		replace("--cudart", runtime, "{}").noting("the runtime library that nvcc would link"),
		replace("--cudadevrt", deviceRuntime, "{}").noting("the device runtime library that nvcc would link"),
		replace("--shared", linkFlags, "-shared"),
		replace("--m32", hostFlags, "-m32").noting("`-m32`"),
		replace("--help", questions, "--help"),
		replace("--version", questions, "--version"),
		replace("--verbose --verbose2", questions, "-v"),
		replace("--dryrun", questions, "-###"),
		replace("--keep --save-temps", compileFlags, "-save-temps"),
		replace("--std", standard, "-std={}"),
		replace("--optimize", hostLevels, "-O{}").noting("`-O` for host code; device code stays at `-O3`"),
		replace("--debug", hostLevels, "-g").noting("`-Xarch_host -g`"),
		replace("--profile", hostLevels, "-pg").noting("`-Xarch_host -pg`"),
		replace("--device-debug", deviceFlags, "-O0 -g"),
		replace("--generate-line-info", deviceFlags, "-gline-tables-only").first(),
		replace("--use_fast_math", compileFlags, "-fgpu-approx-transcendentals -fgpu-flush-denormals-to-zero "+
			"-mllvm -nvptx-prec-divf32=0 -mllvm -nvptx-prec-sqrtf32=0").first(),
		replace("--ftz=true", compileFlags, "-fgpu-flush-denormals-to-zero"),
		replace("--ftz=false", compileFlags, "-fno-gpu-flush-denormals-to-zero"),
		replace("--prec-div=true", compileFlags, "-mllvm -nvptx-prec-divf32=2"),
		replace("--prec-div=false", compileFlags, "-mllvm -nvptx-prec-divf32=1"),
		replace("--prec-sqrt=true", compileFlags, "-mllvm -nvptx-prec-sqrtf32=1"),
		replace("--prec-sqrt=false", compileFlags, "-mllvm -nvptx-prec-sqrtf32=0"),
		replace("--fmad=true", compileFlags, "-Xarch_device -ffp-contract=fast -Xcuda-ptxas --fmad=true"),
		replace("--fmad=false", compileFlags, "-Xarch_device -ffp-contract=off -Xcuda-ptxas --fmad=false"),
		replace("--default-stream=per-thread", compileFlags, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1 -Xclang -fgpu-default-stream=per-thread"),
		replace("--maxrregcount", ptxasFlags, "--maxrregcount={}"),
		replace("--entries", ptxasFlags, "--entry={}"),
		replace("--resource-usage", ptxasFlags, "-v"),
		replace("--ftemplate-depth", compileFlags, "-ftemplate-depth={}"),
		replace("--ftemplate-backtrace-limit", compileFlags, "-ftemplate-backtrace-limit={}"),
		replace("--frandom-seed", compileFlags, "-frandom-seed={}"),
		replace("--no-exceptions", compileFlags, "-fno-exceptions"),
		replace("--disable-warnings", compileFlags, "-w"),
		replace("--Wreorder", compileFlags, "-Wreorder"),
		replace("--Wno-deprecated-declarations", compileFlags, "-Wno-deprecated-declarations"),
		replace("--Werror=all-warnings", compileFlags, "-Werror"),
		replace("--Werror=reorder --Werror=deprecated-declarations", compileFlags, "-Werror={}"),

		ignore("--expt-relaxed-constexpr --extended-lambda --expt-extended-lambda --machine=64 --m64 "+
			"--default-stream=legacy --default-stream=null --Werror=cross-execution-space-call --no-compress",
			"clang does so always"),
		ignore("--forward-unknown-to-host-compiler --forward-unknown-to-host-linker --forward-unknown-opts --allow-unsupported-compiler "+
			"--threads --jobserver --objdir-as-tempdir", "steers only nvcc itself"),
		ignore("--Werror --Wdefault-stream-launch --Wmissing-launch-bounds --Wext-lambda-captures-this --Wno-deprecated-gpu-targets "+
			"--diag-error --diag-suppress --diag-warn --display-error-number --no-display-error-number --brief-diagnostics "+
			"--optimization-info --cudafe-options=--diag_* --cudafe-options=--display_error_number", "concerns messages that clang does not have"),
		ignore("--dopt --split-compile --split-compile-extended --Ofast-compile --extra-device-vectorization --jump-table-density "+
			"--restrict --gen-opt-lto --compress-mode --skip-ptx-semantics-check", "tunes speed or size, not results"),
		replace("--dlink-time-opt --lto", relocatable, "true").noting("relocatable code, which is then linked without LTO"),
		ignore("--no-host-device-initializer-list --no-host-device-move-forward --static-global-template-stub",
			"concerns only nvcc's front end"),
		ignore("--nvlink-options --no-device-link", "concerns the device link, which stays in nvcc's style"),
		ignore("--use-local-env --force-cl-env-setup --input-drive-prefix --dependency-drive-prefix --drive-prefix", "only for Windows"),

		refuse("--fatbin --cuda --optix-ir --ltoir --fdevice-syntax-only --clean-targets", "clang has no such phase"),
		refuse("--run --run-args", "build the program, then run it"),
		refuse("*", "clang has no equivalent"),
	}
}

// hostRules is the table for what an nvcc command gives to its host compiler.
func hostRules() []rule {
	return []rule{
		replace("-g -g0 -g1 -g2 -g3 -ggdb* -gdwarf* -gline-* -gsplit-dwarf -pg -coverage -ftest-coverage -fprofile-* -fcoverage-* "+
			"-fsanitize* -fno-sanitize* -flto -fno-lto -finstrument-functions -fstack-protector* -fstack-clash-protection -fcf-protection "+
			"-ffast-math -fno-fast-math -funsafe-math-optimizations -ffinite-math-only -fassociative-math -freciprocal-math "+
			"-fno-signed-zeros -frounding-math -ffp-*", hostPassFlags, "").noting("the same, behind `-Xarch_host`"),
		refuse("-Ofast", "it would reach device code too; write -O3 -ffast-math"),
		ignore("-fno-canonical-system-headers -fno-gnu-unique -fno-var-tracking -fno-var-tracking-assignments", "only gcc has it"),
		replace("*", hostFlags, "").noting("the same"),
	}
}
