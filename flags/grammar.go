package flags

// grammar is all that differs between styles. Options go by their [Arg.Name].
type grammar struct {
	name         string
	read         func(p *parser, args []string) error
	passed       []table // for a word that is passed on to the compiler proper; the first that has it counts
	throughShell bool    // a shell starts each step

	extensions []extensions // besides the common ones
	lastX      bool         // the last -x holds for every input, instead of each for those after it
	unusual    Language     // of an input whose outputs are not worked out here
	selectors  []selector   // in order of precedence: a compiler stops at the earliest phase that is asked for

	output       string
	takesFolder  bool   // --output-directory says where outputs go
	library      string // the name of a library where the call gives none
	deps         depOptions
	quotesTarget bool // the output's name is escaped for make in a dependency file
}

type extensions struct {
	language Language
	list     []string
}

type depOptions struct{ all, user, phony, file string }

var grammars = [...]grammar{
	NVCC: {
		name: "nvcc", read: (*parser).readNVCC, passed: []table{hostOptions, passedOptions, clangOptions}, throughShell: true,
		extensions: []extensions{{PTXSource, []string{".ptx"}}, {DeviceCode, []string{".cubin", ".fatbin", ".ltoir"}}},
		lastX:      true, unusual: Unknown,
		selectors: []selector{
			{[]string{"generate-dependencies", "generate-nonsystem-dependencies", "preprocess", "cuda"}, "", Preprocess},
			{[]string{"optix-ir", "ltoir", "host-linker-script", "augment-host-linker-script"}, "", Other},
			{[]string{"ptx"}, "", PTX},
			{[]string{"cubin", "fatbin"}, "device-link", DeviceLink},
			{[]string{"cubin"}, "", Cubin},
			{[]string{"fatbin"}, "", Fatbin},
			{[]string{"compile", "device-c", "device-w"}, "", Compile},
			{[]string{"device-link"}, "", DeviceLink},
			{[]string{"lib"}, "", Library},
			{[]string{"run"}, "", Other},
		},
		output: "output-file", takesFolder: true, library: "a.a",
		deps: depOptions{
			"generate-dependencies-with-compile", "generate-nonsystem-dependencies-with-compile",
			"generate-dependency-targets", "dependency-output",
		},
	},
	Clang: {
		name: "clang", read: (*parser).readClang, passed: []table{passedOptions, clangOptions},
		extensions: []extensions{
			{HIP, []string{".hip"}},
			{CXX, []string{".C", ".CC", ".cp", ".c++", ".C++", ".CPP", ".CXX"}},
			{Header, []string{".h", ".H", ".hh", ".hpp", ".hxx"}},
			{OtherSource, []string{".cui", ".hipi", ".cppm", ".ccm", ".cxxm", ".c++m", ".pcm", ".cl", ".m", ".mm", ".ll", ".bc", ".asm"}},
		},
		unusual: Header,
		selectors: []selector{
			{[]string{"E", "M", "MM", "fsyntax-only"}, "", Preprocess},
			{[]string{
				"S", "emit-llvm", "emit-ast", "emit-cir", "emit-interface-stubs", "precompile", "analyze",
				"extract-api", "module-file-info", "verify-pch", "rewrite-objc", "fdriver-only",
			}, "", Other},
			{[]string{"cuda-device-only"}, "o", Cubin},
			{[]string{"cuda-device-only"}, "", Other}, // writes a file for each architecture
			{[]string{"c"}, "", Compile},
			{[]string{"emit-static-lib"}, "", Library},
		},
		output: "o", library: "a.out", deps: depOptions{"MD", "MMD", "MP", "MF"}, quotesTarget: true,
	},
}
