package flags

// The effects that go together.
const (
	debugs   = Lines | DebugFolder
	profiles = Lines | Folder | WholeUnit | IncludeOrder
	lto      = Lines | Folder | LaterLink | WholeUnit | IncludeOrder
)

// compilerEffects serve the compilers proper of both gcc and clang.
var compilerEffects = effectTable{
	// What is made, and of which headers.
	{0, `-o -E -S -x -fsyntax-only -std -ansi -pthread -undef -trigraphs -D* -U* -I* -iquote* -isystem* -idirafter* -isysroot*
		-iprefix* -iwithprefix* -nostdinc -nostdinc++ -MT -MP -MG -fmacro-prefix-map -ffile-prefix-map -fdebug-prefix-map`},
	{IncludeOrder, `-include* -imacros* -Wunused-macros`},
	{OtherSearch | Source, `-remap -traditional -traditional-cpp -fdirectives-only -fms-compatibility -working-directory -ivfsoverlay`},

	// The preprocessor's warnings are part of a text's key, and the others go by code and its layout. These read comments.
	{0, `-W* -w -pedantic -pedantic-errors`},
	{Source, `-Wimplicit-fallthrough=1 -Wdocumentation* -Weverything -H -finput-charset`},
	{0, `-fdiagnostics-color -fdiagnostics-show-* -fdiagnostics-parseable-fixits -fmessage-length -fshow-column -ftabstop -felide-type
		-ftemplate-backtrace-limit`},

	// The language.
	{0, `-faccess-control -faligned-new -fasm -fbuiltin -fbuiltin-* -fchar8_t -fcheck-new -fcommon -fconstexpr-* -fcoroutines
		-fdollars-in-identifiers -felide-constructors -fexceptions -fexec-charset -ffreestanding -fgnu-keywords -fgnu89-inline -fhosted
		-fms-extensions -foperator-names -fpack-struct -frtti -fshort-enums -fshort-wchar -fsigned-char -fsized-deallocation
		-fstrict-enums -fstrict-flex-arrays -ftemplate-depth -ftemplate-depth-* -fthreadsafe-statics -funsigned-char -fuse-cxa-atexit
		-fvisibility -fvisibility-* -fopenmp-simd -flax-vector-conversions -fobjc-* -fgnu-runtime
		-finput-charset=UTF-8 -finput-charset=utf-8 -stdlib -fconstant-string-class`},
	{Offload, `-fopenmp -fopenacc`},

	// The machine, and code generation.
	{0, `-O* -m* -p -pg -fPIC -fPIE -fpic -fpie -fplt -fident -fsemantic-interposition -fdirect-access-external-data -ftls-model
		-fasynchronous-unwind-tables -funwind-tables -fdwarf2-cfi-asm -fdata-sections -ffunction-sections -fomit-frame-pointer
		-fcf-protection -fstack-clash-protection -fstack-protector -fstack-protector-* -fstack-check -fsplit-stack -ftrapv -fwrapv
		-fwrapv-pointer -ftrivial-auto-var-init -fzero-call-used-regs -fzero-initialized-in-bss -fpatchable-function-entry
		-finstrument-functions -fpcc-struct-return -freg-struct-return -fmerge-constants -fmerge-all-constants -fkeep-static-consts
		-fdelete-null-pointer-checks -fstrict-aliasing -fstrict-overflow -fjump-tables -foptimize-sibling-calls -ffinite-loops
		-finline -finline-* -funroll-loops -falign-* -frandom-seed -fdebug-types-section -feliminate-unused-debug-* -fmin-function-alignment
		-ffast-math -fmath-errno -ffinite-math-only -fsigned-zeros -freciprocal-math -frounding-math -ftrapping-math -ffp-contract
		-funsafe-math-optimizations -fcx-limited-range -fcx-fortran-rules -fexcess-precision -ffixed-*`},

	// What is recorded.
	{0, `-gno-* -gstrict-dwarf -gpubnames -ggnu-pubnames -gdwarf32 -gdwarf64`},
	{Lines, `-fstack-usage`},
	{Lines | IncludeOrder | WholeUnit, `-fsanitize`},
	{0, `-fsanitize-recover -fsanitize-trap -fsanitize-address-* -fsanitize-undefined-trap-on-error`},
	{0, `-ffat-lto-objects`},
	{profiles | OutputName, `-ftest-coverage -fprofile-arcs -fprofile-update`},
}

// gccEffects serve cc1 and its kin.
var gccEffects = effectTable{
	{0, `-quiet -imultiarch -imultilib -A* -M -MM -MD -MMD -MF -MQ -lang-asm -fpreprocessed -fcanonical-system-headers
		-dumpbase -dumpbase-ext -dumpdir -auxbase -auxbase-strip --output-pch --param -fpch-preprocess -ftrack-macro-expansion`},
	{0, `-fdiagnostics-urls -fdiagnostics-plain-output -fdiagnostics-path-format -fdiagnostics-text-art-charset -fdiagnostics-column-*
		-fmax-errors -fpretty-templates -fconcepts-diagnostics-depth`},
	{0, `-fabi-version -fabi-compat-version -fconcepts -fconcepts-ts -fenforce-eh-specs -fext-numeric-literals -fextended-identifiers -fgnu-unique
		-fimplicit-constexpr -fimplicit-inline-templates -fimplicit-templates -fimplement-inlines -fnew-ttp-matching -fnonansi-builtins
		-fnon-call-exceptions -fnothrow-opt -foptional-diags -fpermissive -fplan9-extensions -fsigned-bitfields -funsigned-bitfields
		-fsingle-precision-constant -fweak -fwide-exec-charset -fbuilding-libgcc -fstrong-eval-order -fno-modules -fleading-underscore`},
	{0, `-ftree-* -fipa-* -floop-* -fgcse* -fsched* -fira-* -fgraphite* -fdevirtualize* -fisolate-erroneous-paths-* -fvect-cost-model
		-fsimd-cost-model -faggressive-loop-optimizations -fallocation-dce -fallow-store-data-races -fassociative-math -fbranch-count-reg
		-fcaller-saves -fcall-saved-* -fcall-used-* -fcode-hoisting -fconserve-stack -fcprop-registers -fcrossjumping -fcse-follow-jumps
		-fdce -fdelayed-branch -fno-stack-limit -fdefer-pop -fdelete-dead-exceptions -fdse -fearly-inlining -fexpensive-optimizations -ffloat-store -fforward-propagate
		-ffp-int-builtin-inexact -fguess-branch-probability -fharden-* -fif-conversion -fif-conversion2 -findirect-inlining -fivopts
		-fkeep-inline-functions -fkeep-static-functions -flifetime-dse -flive-range-shrinkage -fmodulo-sched* -fmove-loop-invariants
		-foptimize-strlen -fpartial-inlining -fpeel-loops -fpeephole -fpeephole2 -fpredictive-commoning -fprefetch-loop-arrays
		-fprintf-return-value -free -frename-registers -freorder-* -fsection-anchors -fshrink-wrap* -fsignaling-nans -fsplit-*
		-fstack-reuse -fstore-merging -fthread-jumps -ftoplevel-reorder -ftracer -ftrampolines -funit-at-a-time -funroll-all-loops
		-funswitch-loops -fvar-tracking* -fvariable-expansion-in-unroller -fweb -fwhole-program -fzero-init-padding-bits
		-fuse-linker-plugin -fuse-ld -flto-* -femit-struct-debug-* -femit-class-debug-always -fmerge-debug-strings -fhardened`},

	{IncludeOrder, `-fmodules -fmodules-ts -fmodule-mapper -fdeps-format -fdeps-file -fdeps-target -Mno-modules`},

	{0, `-g0 -gcolumn-info -grecord-gcc-switches -gstatement-frontiers -gvariable-location-views -ginline-points -gas-loc*`},
	{debugs, `-g -g1 -g2 -ggdb -ggdb1 -ggdb2 -gdwarf -gdwarf-* -fworking-directory`},
	{debugs | Source | IncludeOrder, `-g3 -ggdb3 -dD`},
	{lto, `-flto`},
	{Packed, `-gz`},
	{Lines | Folder | OutputName | WholeUnit, `-gsplit-dwarf`},
	{Lines | Source | CommandLine, `-fverbose-asm`},
	{Folder | Source | CommandLine, `-frecord-gcc-switches`},
	{Lines | Source, `-fopt-info*`},
	{Lines, `-fcallgraph-info`},
	{Lines | IncludeOrder, `-fsanitize=undefined -fsanitize=thread -fsanitize=leak -fsanitize-coverage`},
	{profiles | OutputName, `-fprofile-generate -fprofile-use -fprofile-dir -fprofile-abs-path -fprofile-correction -fprofile-values
		-fprofile-partial-training -fprofile-prefix-* -fprofile-reproducible -fbranch-probabilities -fauto-profile -fcondition-coverage -fpath-coverage`},
}

// clangEffects serve clang -cc1 and -cc1as. The word after -mllvm is looked up like any other.
var clangEffects = effectTable{
	{0, `-cc1 -cc1as -triple -aux-triple -target-* -aux-target-* -tune-cpu -filetype -emit-obj -emit-llvm-uselists -emit-pch -Eonly -resource-dir
		-internal-* -c-isystem -cxx-isystem -objc-isystem -objcxx-isystem -nobuiltininc -nostdsysteminc -source-date-epoch
		-dependency-file -sys-header-deps -module-file-deps -object-file-name -dumpdir -fdebug-compilation-dir -fcoverage-compilation-dir -fcoverage-prefix-map
		-disable-free -disable-llvm-verifier -discard-value-names -clear-ast-before-backend -no-integrated-as -pic-level -pic-is-pie -static-define
		-fno-implicit-modules -fno-temp-file -fpch-instantiate-templates -fpch-timestamp -fvalidate-pch -fskip-odr-check-in-gmf --system-header-prefix --no-system-header-prefix`},
	{Unlisted, `-module-* -mdebug-pass -mmlir`},
	{Source, `-include-pch`},
	{0, `-fmodule-file -fprebuilt-module-path -fmodules-reduced-bmi -fmodules-embed-all-files`},
	{Lines | Folder | Source, `-fmodule-output -emit-module-interface -emit-reduced-module-interface`},
	{0, `-fcolor-diagnostics -fansi-escape-codes -ferror-limit -fcaret-diagnostics -fdiagnostics-fixit-info -fmacro-backtrace-limit
		-fspell-checking -fshow-source-location`},
	{Folder, `-fdiagnostics-absolute-paths`},
	{0, `-faligned-allocation -fblocks -fbracket-depth -fc++-static-destructors -fclang-abi-compat -fcxx-exceptions -fdeclspec -fdeprecated-macro
		-fexperimental-library -fgnuc-version -fms-compatibility-version -fnew-alignment -frelaxed-template-template-args -ftrigraphs
		-fencode-extended-block-signature -fassume-sane-operator-new -fautolink -fnative-half-* -fallow-half-arguments-and-returns -fopenmp-version
		-fwchar-type -fsigned-wchar -fcomplete-member-pointers -fdelayed-template-parsing -fnew-infallible`},
	{0, `-vectorize-loops -vectorize-slp -stack-protector -stack-protector-buffer-size -relaxed-aliasing -pointer-tbaa -no-struct-path-tbaa
		-complex-range -enable-tlsdesc -faddrsig -fapprox-func -fdenormal-fp-math* -fdwarf-directory-asm -femulated-tls -ffp-exception-behavior
		-fforce-dwarf-frame -fhalf-no-semantic-interposition -floop-interchange -fstrict-return -fstrict-vtable-pointers -funique-section-names
		-fuse-init-array -fveclib -fbinutils-version -fexperimental-relative-c++-abi-vtables -fsplit-lto-unit -flto-unit
		-fwhole-program-vtables -ftype-visibility --mrelax-relocations --crel --noexecstack -exception-model -treat-scalable-fixed-error-as-warning
		-function-alignment -Qn -ffloat16-excess-precision -fbfloat16-excess-precision -fassume-unique-vtables -fforce-emit-vtables
		-fsplit-machine-functions -fstack-size-section -fextend-variable-liveness`},
	{0, `-fcuda-* -fgpu-* -fhip-* -foffload-uniform-block -fembed-offload-object -fapply-global-visibility-to-externs -fconvergent-functions
		-fatomic-* -cuid -nogpulib --no-offloadlib --offload-new-driver --gpu-max-threads-per-block -amdgpu-* --amdgpu-* --amdhsa-* -nvptx-* --nvptx-*
		-enable-memcpyopt-without-libcalls -enable-post-misched -inline-threshold -unroll-* -lsr-drop-solution`},

	{0, `-debugger-tuning -dwarf-version=2 -dwarf-version=3 -dwarf-version=4 -dwarf-debug-producer -gkey-instructions -generate-arange-section
		-gsimple-template-names -debug-forward-template-params -gtemplate-alias -generate-type-units -fdebug-info-for-profiling`},
	{debugs, `-debug-info-kind`},
	{Checksums, `-dwarf-version=5`},
	{Source, `-debug-info-macro`},
	{Packed, `--compress-debug-sections`},
	{Lines | Folder | OutputName, `-split-dwarf-file -split-dwarf-output`},
	{Lines, `-stack-usage-file -serialize-diagnostic-file -R*`},
	{Lines | Offsets, `-emit-llvm -emit-llvm-bc`},
	{lto | Offsets, `-flto`},
	{Folder | Source | CommandLine, `-dwarf-debug-flags -record-command-line -fembed-bitcode`},
	{0, `-fsanitize-merge -fsanitize-ignorelist -fsanitize-system-ignorelist -fsanitize-memory-* -fsanitize-cfi-* -fsanitize-thread-*`},
	{Lines, `-fsanitize-coverage-*`},
	{profiles, `-fprofile-instrument -fprofile-instrument-* -fprofile-sample-use`},
	{WholeUnit | IncludeOrder, `-fprofile-instrument=clang`},                                          // it knows functions by their names and structure
	{WholeUnit | IncludeOrder | SourceName, `-fprofile-instrument-use -fprofile-instrument-use-path`}, // by which it knows static functions
	{profiles | OutputName, `-coverage-data-file -coverage-notes-file`},
	{profiles | Source, `-fcoverage-mapping -fcoverage-mcdc`},
}

// assemblerEffects serve the GNU assembler.
var assemblerEffects = effectTable{
	{0, `-o -I* -W -O* -m* -EL -EB -k -K -fpic --32 --64 --x32 --noexecstack --execstack --fatal-warnings --no-warn --defsym --debug-prefix-map
		--traditional-format --gsframe --generate-missing-build-notes --nocompress-debug-sections -a32 -a64`},
	{debugs, `-g --gen-debug --gdwarf* -gdwarf*`},
	{Packed, `--compress-debug-sections`},
	{Lines | Source | CommandLine, `-a*`},
}
