package container

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"strings"
)

// Code is an object's device code for one architecture.
type Code struct {
	Arch           string
	IsPTX          bool
	Size, Unpacked int64
	// Kernels holds the bytes of each one's machine code, if they were asked for.
	Kernels map[string]int64
}

// CodeIn returns the device code that can be read of an object.
func CodeIn(path string, withKernels bool) (all []Code) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // opening a pipe would wait
		return nil
	}
	object, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer object.Close()
	add := func(code Code, image func() ([]byte, error)) {
		if withKernels && !code.IsPTX {
			data, _ := image() // what is damaged has no kernels
			code.Kernels = kernelsIn(data)
		}
		all = append(all, code)
	}
	addPlain := func(arch string, data []byte) {
		if size := int64(len(data)); size > 0 && arch != "" {
			add(Code{Arch: arch, Size: size, Unpacked: size}, func() ([]byte, error) { return data, nil })
		}
	}
	for _, section := range object.Sections {
		data := func() []byte { content, _ := section.Data(); return content }
		switch target, isPart := strings.CutPrefix(section.Name, BundleMagic); {
		case section.Name == ".nv_fatbin", section.Name == "__nv_relfatbin":
			fatbins, _ := Fatbins(data())
			for _, fatbin := range fatbins {
				for _, e := range fatbin.Entries {
					code := Code{Arch: fmt.Sprint("compute_", e.Arch), IsPTX: e.Kind == PTX, Size: int64(len(e.Header) + len(e.Stored))}
					if e.Kind == Cubin {
						code.Arch, code.Unpacked = fmt.Sprint("sm_", e.Arch), max(code.Size, int64(min(e.UnpackedSize, MaxUnpacked)))
					}
					add(code, e.Image)
				}
			}
		case section.Name == ".hip_fatbin":
			for rest := data(); bytes.HasPrefix(rest, []byte(BundleMagic)); {
				var images []Image
				images, rest, _ = Bundle(rest)
				for _, image := range images {
					addPlain(archOf(image.Target), image.Data)
				}
			}
		case section.Name == ".llvm.offloading":
			binaries, _ := OffloadBinaries(data())
			for _, b := range binaries {
				image, _ := b.Image()
				addPlain(image.Arch, image.Data)
			}
		case isPart:
			addPlain(archOf(target), data())
		}
	}
	return all
}

// archOf returns the AMD architecture in a bundle's name for a target, or "".
func archOf(target string) string {
	if _, rest, found := strings.Cut(target, "-gfx"); found {
		return "gfx" + rest
	}
	return ""
}

// ELF reads an ELF file, even a cubin of CUDA 12, whose toolkit version in e_version debug/elf refuses.
func ELF(data []byte) (*elf.File, error) {
	const machineAt, versionAt = 18, 20
	if machine, _ := DecodeAt[elf.Machine](data, machineAt); machine == elf.EM_CUDA && len(data) >= versionAt+4 {
		data = bytes.Clone(data)
		binary.LittleEndian.PutUint32(data[versionAt:], uint32(elf.EV_CURRENT))
	}
	return elf.NewFile(bytes.NewReader(data))
}

// kernelsIn reads a cubin or an AMD code object. The first marks a kernel's symbol, and the second gives it a descriptor.
func kernelsIn(image []byte) map[string]int64 {
	const entryMark = 0x10
	f, err := ELF(image)
	if err != nil {
		return nil
	}
	symbols, _ := f.Symbols()
	kernels, described := map[string]int64{}, map[string]bool{}
	for _, s := range symbols {
		if name, ok := strings.CutSuffix(s.Name, ".kd"); ok {
			described[name] = true
		}
	}
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && (described[s.Name] || f.Machine == elf.EM_CUDA && s.Other&entryMark != 0) {
			kernels[s.Name] = int64(s.Size)
		}
	}
	return kernels
}
