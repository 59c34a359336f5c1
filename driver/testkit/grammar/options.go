package grammar

import "regexp"

// What every project's commands have. A precompiled header is made without the compile's own options.
const (
	sharedOptions   = "‹standard› ‹level› -I%/early -I%/own -isystem %/system"
	compileOptions  = "‹defines› ‹depfile› ‹targets› ‹output›"
	makePrecompiled = "-x «[c++] c++-header|[!c++] c-header» " + precompiledHeader + " -o " + precompiledHeader + "«[gcc] .gch|[clang] .pch»"
	usePrecompiled  = "«[clang] -include-pch " + precompiledHeader + ".pch|-include " + precompiledHeader + "»"
)

// A project moves between these folders, and between these users. One of the folders starts as another does.
var (
	checkouts = []string{"main", "main-2", "work trees/façade", "home/other/src/main"}
	users     = []string{"", "HOME=/home/ann USER=ann LANG=C.UTF-8 LD_LIBRARY_PATH=/home/ann/lib", "HOME=/nowhere LC_ALL=POSIX LANGUAGE=fr TERM=xterm"}
)

// variable matches a word that sets a variable, or a row that starts with one.
var variable = regexp.MustCompile(`^«?\|?[A-Z_]+=`)

// options holds the rows of which each project gets a few. -frandom-seed makes gcc repeat itself.
var options = []string{
	"[host] «|-g|-g1|-g3|-gdwarf-4|-g -gno-column-info|-g -gsplit-dwarf|-g -fdebug-prefix-map=own=elsewhere|-g -g0|-g -ffile-prefix-map=%=.»",
	"[host] «-g|-g|-gdwarf-4|-g -fdebug-prefix-map=%=/src|-fmacro-prefix-map=%/=|-g -fdebug-prefix-map=%/own=/own»",
	"[host] «|-fPIC|-ffunction-sections|-fno-builtin|-ffast-math|-fstack-protector-all|-march=native|-funsigned-char»",
	"[host] «|-fsanitize=undefined|-fsanitize=address|-flto -frandom-seed=1|-frecord-gcc-switches|-fverbose-asm|-fmacro-prefix-map=own=x»",
	"[host] «|-fstack-usage|--coverage -frandom-seed=1|-ftest-coverage -frandom-seed=1|-save-temps|-H»",
	"[gcc] «|-da|-dA|-dp|-fdump-tree-original|-fdump-rtl-expand|-fcallgraph-info|-aux-info a.aux|-fopt-info-all=a.info|-Wa,-al=a.lst|-dumpbase x -fstack-usage»",
	"[host clang] «|--serialize-diagnostics a.dia|-Rpass=.*|-fsave-optimization-record|-fprofile-instr-generate -fcoverage-mapping|-MJ a.json»",
	"[!nvcc] «|-Wall|-Wall -Wextra|-w|-Wpedantic|-Wundef|-Wunused-macros|[clang] -Wdocumentation|-Wcomment» «|-Werror»",
	"[!nvcc] «|-Wall -Wextra» «|-fdiagnostics-color=always|-fno-show-column|-ftabstop=4|-fmessage-length=40»",
	"[host] «|-pipe|-fopenmp -frandom-seed=1|-pthread|-trigraphs|-Lnowhere|-Wa,--noexecstack»",
	"«|-I%/unused|-DWHERE=%/data»",
	"[!nvcc] «|-Inowhere|-iquote own|-idirafter system|-isystem own|-Isystem»",
	"«|CPATH=own|CPATH=nowhere|C_INCLUDE_PATH=own|CPLUS_INCLUDE_PATH=own|LIBRARY_PATH=nowhere»",
	"«|LANG=C.UTF-8|LC_ALL=C|SOURCE_DATE_EPOCH=1|COLUMNS=40|GCC_COLORS=|UNRELATED=§»",
	"[nvcc] «|-g|-G|-lineinfo|-g -lineinfo»",
	"[nvcc] «|-Xcompiler=-fPIC|--use_fast_math|-rdc=true|-Xptxas=-O1|-fmad=false|--expt-relaxed-constexpr»",
	"[nvcc] «|-Xcompiler=-Wall|-Xcompiler=-Wall,-Wextra,-Werror|-Werror=all-warnings|-w»",
	"[nvcc] «|NVCC_APPEND_FLAGS=-DSWITCH|NVCC_PREPEND_FLAGS=-DLEVEL=2|NVCC_APPEND_FLAGS=-lineinfo»",
	"[gpu clang] «|-g|-gline-tables-only»",
	"[gpu clang] «|-fPIC|-ffast-math|-fgpu-rdc»",
}
