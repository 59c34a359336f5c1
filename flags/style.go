package flags

import (
	"slices"
	"strings"
)

// clangSigns start the options that show a call to be meant for clang.
var clangSigns = []string{
	"@", "--cuda-", "--no-cuda-", "--offload-", "--no-offload-", "--hip-", "--rocm-", "--gpu-", "--ptxas-path",
	"-fcuda-", "-fno-cuda-", "-fgpu-", "-fno-gpu-", "-fhip-", "-foffload-", "-nogpu", "-nocuda", "-cuid=",
	"-Xarch_", "-Xclang", "-Xcuda-", "-Xoffload-", "-nvcc_options", "--cuda_log",
}

// hostSigns start the options of a host compiler that nvcc takes only behind -Xcompiler.
var hostSigns = []string{"-f", "-W", "-m", "-g", "-i", "-O", "-pthread", "-pedantic", "--sysroot"}

// StyleOf tells the style of a compiler's arguments from the first one that only one style has.
// It reports false for a call with no such sign, such as a probe, a plain link or "-c a.cu -o a.o".
func StyleOf(args []string) (Style, bool) {
	var xCU, cudaSource, hostOption bool
	for len(args) > 0 {
		word := args[0]
		var ofNVCC match
		if strings.HasPrefix(word, "-") {
			ofNVCC = nvccOptions.find(word)
		}
		if ofNVCC.option != nil && (ofNVCC.form&shared == 0 || isNVCCSpelling(ofNVCC, word)) {
			return NVCC, true
		}
		it, err := clangOptions.scan(args)
		if err != nil {
			break
		}
		args = args[len(it.Words):]
		switch {
		case HasAnyPrefix(word, clangSigns),
			it.Name == "x" && (it.Value == "cuda" || it.Value == "hip" || word == "-xcu"),
			it.Name == "" && languageOfFile(Clang, word) == HIP:
			return Clang, true
		case it.Name == "x":
			xCU = xCU || strings.TrimPrefix(it.Value, "=") == "cu"
		case it.Name == "":
			cudaSource = cudaSource || languageOfFile(Clang, word) == CUDA
		case ofNVCC.option == nil:
			hostOption = hostOption || HasAnyPrefix(word, hostSigns)
		}
	}
	// Both take "-x cu", so that is the weakest sign.
	if hostOption && (cudaSource || xCU) {
		return Clang, true
	}
	return NVCC, xCU
}

// isNVCCSpelling reports whether an option that both compilers have is written as only nvcc takes it.
func isNVCCSpelling(m match, word string) bool {
	if !strings.HasPrefix(word, "--") {
		return m.via == equals && m.form&(paths|quoted) != 0 && m.form&joined == 0 // -isystem=DIR, -Xlinker=WORD
	}
	switch m.name() {
	case "help", "version", "verbose", "std", "shared", "debug", "compile", "preprocess", "optimize",
		"profile", "save-temps", "define-macro", "undefine-macro":
		return false
	default:
		return true
	}
}

// HasAnyPrefix reports whether a word starts with one of prefixes.
func HasAnyPrefix(word string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
}
