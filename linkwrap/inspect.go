package linkwrap

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/linkwrap/container"
)

// An Input is what a link needs to know of an object or an archive.
type Input struct {
	Path    string
	Archive bool
	// Images is the relocatable device code, and Packaged says that it is in the
	// form of clang's new offload driver.
	Images   []Image
	Packaged bool
	// Unregistered names the modules that wait for a device link, and Registered
	// those whose device link is in here.
	Unregistered, Registered []string
	// CUDA and HIP say which runtimes it calls.
	CUDA, HIP bool
}

// An Image is the device code for one architecture.
type Image struct {
	Arch    int
	Virtual bool // it is compiled at link time, for this architecture or a later one
}

func (i Image) serves(arch string) bool {
	n, _ := strconv.Atoi(strings.TrimRight(arch, "af"))
	return i.Arch <= n && (i.Virtual || i.Arch/10 == n/10)
}

func (in Input) machineCode() []string {
	var archs []string
	for _, image := range in.Images {
		if arch := strconv.Itoa(image.Arch); !image.Virtual && !slices.Contains(archs, arch) {
			archs = append(archs, arch)
		}
	}
	return archs
}

// Inspect reads an object or an archive. What it cannot read is for the linker
// to complain about, and has no device code here.
func Inspect(path string) Input {
	in := Input{Path: path}
	f, err := os.Open(path)
	if err != nil {
		return in
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return in
	}
	err = container.Members(f, info.Size(), func(_ string, content *io.SectionReader) { in.object(content) })
	if in.Archive = !errors.Is(err, container.ErrNoArchive); !in.Archive {
		in.object(f)
	}
	return in
}

func (in *Input) object(r io.ReaderAt) {
	f, err := elf.NewFile(r)
	if err != nil || f.Type != elf.ET_REL {
		return
	}
	symbols, _ := f.Symbols()
	for _, symbol := range symbols {
		module, registers := strings.CutPrefix(symbol.Name, "__cudaRegisterLinkedBinary_")
		name := strings.TrimPrefix(symbol.Name, "__")
		switch {
		case registers && symbol.Section != elf.SHN_UNDEF:
			in.Registered = append(in.Registered, module)
		case registers:
			in.Unregistered, in.CUDA = append(in.Unregistered, module), true
		case symbol.Section == elf.SHN_UNDEF:
			in.CUDA, in.HIP = in.CUDA || isCallOf("cuda", name), in.HIP || isCallOf("hip", name)
		}
	}
	if section := f.Section("__nv_relfatbin"); section != nil {
		data, _ := section.Data()
		in.Images = append(in.Images, fatbinImages(data)...)
	}
	if section := f.Section(".llvm.offloading"); section != nil {
		data, _ := section.Data()
		images := packagedImages(data)
		in.Images, in.Packaged = append(in.Images, images...), in.Packaged || len(images) > 0
		in.CUDA = in.CUDA || in.Packaged
	}
}

func isCallOf(runtime, symbol string) bool {
	rest, ok := strings.CutPrefix(symbol, runtime)
	return ok && rest != "" && 'A' <= rest[0] && rest[0] <= 'Z'
}

// fatbinImages lists the entries of the fatbins in a section.
func fatbinImages(data []byte) (images []Image) {
	fatbins, _ := container.Fatbins(data)
	for _, fatbin := range fatbins {
		for _, entry := range fatbin.Entries {
			images = append(images, Image{Arch: int(entry.Arch), Virtual: entry.Kind != container.Cubin})
		}
	}
	return images
}

// packagedImages lists the NVIDIA architectures that offload binaries, of any version, name in their tables of strings.
func packagedImages(data []byte) (images []Image) {
	const tableSize = 260
	all, _ := container.OffloadBinaries(data)
	for _, b := range all {
		for word := range bytes.SplitSeq(b.Data[:min(len(b.Data), tableSize)], []byte{0}) {
			if arch, ok := bytes.CutPrefix(word, []byte("sm_")); ok {
				if n, err := strconv.Atoi(strings.TrimRight(string(arch), "af")); err == nil {
					images = append(images, Image{Arch: n})
				}
			}
		}
	}
	return images
}

// Unlinked returns the inputs whose device code none of the inputs has linked.
func Unlinked(inputs []Input) []Input {
	registered := map[string]bool{}
	for _, in := range inputs {
		for _, module := range in.Registered {
			registered[module] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(inputs), func(in Input) bool {
		return !slices.ContainsFunc(in.Unregistered, func(module string) bool { return !registered[module] })
	})
}

// A Place is where one folder may hold a library.
type Place struct{ Shared, Archive string }

// Places returns where the host linker and nvlink look for the library of an
// option -lNAME, in order. dirs are the folders of the options -L.
func Places(env process.Env, name string, dirs []string) []Place {
	var places []Place
	for _, dir := range slices.Concat(dirs, env.List("LIBRARY_PATH")) {
		dir = cmp.Or(dir, ".")
		place := Place{dir + "/lib" + name + ".so", dir + "/lib" + name + ".a"}
		if file, exact := strings.CutPrefix(name, ":"); exact {
			place.Archive = dir + "/" + file
		}
		places = append(places, place)
	}
	return places
}
