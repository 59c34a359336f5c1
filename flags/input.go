package flags

import (
	"path/filepath"
	"slices"
)

// Input is a file on the command line.
type Input struct {
	Path     string
	Language Language
}

// Language is what the compiler takes an input for.
type Language uint8

// The languages.
const (
	Unknown Language = iota // clang gives such a file to the linker
	CUDA
	HIP
	C
	CXX
	Header      // which clang precompiles
	OtherSource // assembly, preprocessed text, another language
	PTXSource
	DeviceCode // a cubin, a fatbin or LTO IR
	Object
	Archive
	SharedLibrary
)

// IsSource reports whether the input is compiled, as opposed to linked or packed.
func (l Language) IsSource() bool { return l >= CUDA && l <= PTXSource }

// IsGPU reports whether the input is a source with a host side and a device side: CUDA or HIP.
func (l Language) IsGPU() bool { return l == CUDA || l == HIP }

func (l Language) String() string {
	return [...]string{
		Unknown: "unknown", CUDA: "CUDA", HIP: "HIP", C: "C", CXX: "C++", Header: "header", OtherSource: "other source",
		PTXSource: "PTX", DeviceCode: "device code", Object: "object", Archive: "archive", SharedLibrary: "shared library",
	}[l]
}

// commonExtensions mean the same in every style.
var commonExtensions = []extensions{
	{Object, []string{".o", ".obj"}},
	{CUDA, []string{".cu"}},
	{C, []string{".c"}},
	{CXX, []string{".cc", ".cpp", ".cxx"}},
	{OtherSource, []string{".i", ".ii", ".s", ".S"}},
	{Archive, []string{".a", ".lib"}},
	{SharedLibrary, []string{".so"}},
}

func languageOfFile(style Style, path string) Language {
	extension := filepath.Ext(path)
	for _, rows := range [...][]extensions{commonExtensions, grammars[style].extensions} {
		for _, row := range rows {
			if slices.Contains(row.list, extension) {
				return row.language
			}
		}
	}
	return Unknown
}

// languageOf returns the language of an input that the -x option with that value applies to.
func languageOf(style Style, x, path string) Language {
	switch x {
	case "", "none":
		return languageOfFile(style, path)
	case "cu", "cuda":
		return CUDA
	case "hip":
		return HIP
	case "c":
		return C
	case "c++":
		return CXX
	case "c-header", "c++-header":
		return Header
	default:
		return OtherSource
	}
}

// inputs lists the inputs.
func (inv *Invocation) inputs() []Input {
	var x string
	lastX := grammars[inv.Style].lastX
	if lastX {
		x, _ = inv.Last("x")
	}
	var inputs []Input
	for _, arg := range inv.Args {
		switch {
		case arg.Name == "":
			inputs = append(inputs, Input{arg.Value, languageOf(inv.Style, x, arg.Value)})
		case arg.Name == "x" && !lastX:
			x = arg.Value
		}
	}
	return inputs
}
