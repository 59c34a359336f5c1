package flags

import "path/filepath"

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

// extensions gives the language of a file for each style.
var extensions = []struct {
	extension string
	language  [2]Language
}{
	{".o", [2]Language{Object, Object}},
	{".cu", [2]Language{CUDA, CUDA}},
	{".c", [2]Language{C, C}},
	{".cc", [2]Language{CXX, CXX}},
	{".cpp", [2]Language{CXX, CXX}},
	{".cxx", [2]Language{CXX, CXX}},
	{".i", [2]Language{OtherSource, OtherSource}},
	{".ii", [2]Language{OtherSource, OtherSource}},
	{".s", [2]Language{OtherSource, OtherSource}},
	{".S", [2]Language{OtherSource, OtherSource}},
	{".obj", [2]Language{Object, Object}},
	{".a", [2]Language{Archive, Archive}},
	{".lib", [2]Language{Archive, Archive}},
	{".so", [2]Language{SharedLibrary, SharedLibrary}},
	{".ptx", [2]Language{NVCC: PTXSource}},
	{".cubin", [2]Language{NVCC: DeviceCode}},
	{".fatbin", [2]Language{NVCC: DeviceCode}},
	{".ltoir", [2]Language{NVCC: DeviceCode}},
	{".hip", [2]Language{Clang: HIP}},
	{".C", [2]Language{Clang: CXX}},
	{".CC", [2]Language{Clang: CXX}},
	{".cp", [2]Language{Clang: CXX}},
	{".c++", [2]Language{Clang: CXX}},
	{".C++", [2]Language{Clang: CXX}},
	{".CPP", [2]Language{Clang: CXX}},
	{".CXX", [2]Language{Clang: CXX}},
	{".h", [2]Language{Clang: Header}},
	{".H", [2]Language{Clang: Header}},
	{".hh", [2]Language{Clang: Header}},
	{".hpp", [2]Language{Clang: Header}},
	{".hxx", [2]Language{Clang: Header}},
	{".cui", [2]Language{Clang: OtherSource}},
	{".hipi", [2]Language{Clang: OtherSource}},
	{".cppm", [2]Language{Clang: OtherSource}},
	{".cl", [2]Language{Clang: OtherSource}},
	{".m", [2]Language{Clang: OtherSource}},
	{".mm", [2]Language{Clang: OtherSource}},
	{".ll", [2]Language{Clang: OtherSource}},
	{".bc", [2]Language{Clang: OtherSource}},
	{".asm", [2]Language{Clang: OtherSource}},
}

func languageOfFile(style Style, path string) Language {
	extension := filepath.Ext(path)
	for _, row := range extensions {
		if row.extension == extension {
			return row.language[style]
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

// inputs lists the inputs. nvcc's last -x holds for them all; each of clang's holds for those after it.
func (inv *Invocation) inputs() []Input {
	var x string
	if inv.Style == NVCC {
		x, _ = inv.Last("x")
	}
	var inputs []Input
	for _, arg := range inv.Args {
		switch {
		case arg.Name == "":
			inputs = append(inputs, Input{arg.Value, languageOf(inv.Style, x, arg.Value)})
		case arg.Name == "x" && inv.Style == Clang:
			x = arg.Value
		}
	}
	return inputs
}
