package overview

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/report/symbols"
	"github.com/warpcc/warpcc/linkwrap/container"
)

// An Architecture is what one has cost. Its PTX counts for it, and is named compute_NN only where no machine code is made of it.
type Architecture struct {
	Name string  `json:"name"`
	CPU  Seconds `json:"seconds"`
	// Bytes are those of the objects as they are now, and PTX is a part of them.
	Bytes int64 `json:"bytes"`
	PTX   int64 `json:"ptx_bytes"`
}

// A Kernel is the machine code of one, before any compression.
type Kernel struct {
	Name         string `json:"name"`
	Architecture string `json:"architecture"`
	File         string `json:"file"`
	Bytes        int64  `json:"bytes"`
}

// unpackedAtMost bounds the time that finding the largest kernels takes.
const unpackedAtMost = 256 << 20

// codeOf reads the objects of a build's calls. Those that are gone count for nothing.
func codeOf(calls []*call, name func(path string) string) ([]Architecture, []Kernel) {
	byChip := map[string]*Architecture{}
	row := func(arch string) *Architecture {
		chip := chipOf(arch)
		if byChip[chip] == nil {
			byChip[chip] = &Architecture{Name: arch}
		}
		if a := byChip[chip]; isVirtual(a.Name) && !isVirtual(arch) {
			a.Name = arch
		}
		return byChip[chip]
	}
	objects := map[string]bool{}
	for _, c := range calls {
		for _, s := range c.steps {
			if s.owner != "" {
				row(s.owner).CPU += Seconds(s.cpu)
			}
		}
		if !c.links && !c.host && c.reason != journal.CompileFailed {
			objects[c.path] = true
		}
	}
	type object struct {
		path  string
		bytes int64
	}
	var withCode []object
	paths := slices.Sorted(maps.Keys(objects))
	for i, images := range each(paths, func(path string) []container.Code { return container.CodeIn(path, false) }) {
		o := object{path: paths[i]}
		for _, image := range images {
			a := row(image.Arch)
			if a.Bytes += image.Size; image.IsPTX {
				a.PTX += image.Size
			} else {
				o.bytes += image.Unpacked
			}
		}
		withCode = append(withCode, o)
	}
	slices.SortStableFunc(withCode, func(a, b object) int { return cmp.Compare(b.bytes, a.bytes) })

	kernels, read := []Kernel{}, int64(0)
	for _, o := range withCode {
		if o.bytes == 0 || read > unpackedAtMost || len(kernels) == rows && o.bytes < kernels[rows-1].Bytes {
			break
		}
		largest := map[string]Kernel{} // of each kernel's architectures
		for _, image := range container.CodeIn(o.path, true) {
			for symbol, size := range image.Kernels {
				if size > largest[symbol].Bytes {
					largest[symbol] = Kernel{symbol, row(image.Arch).Name, name(o.path), size}
				}
			}
		}
		found := slices.SortedFunc(maps.Values(largest), func(a, b Kernel) int { return strings.Compare(a.Name, b.Name) })
		kernels, read = top(append(kernels, found...), func(k Kernel) int64 { return k.Bytes }), read+o.bytes
	}
	symbols.Demangle(kernels, func(k *Kernel) *string { return &k.Name })

	var all []Architecture
	for _, chip := range slices.Sorted(maps.Keys(byChip)) {
		all = append(all, *byChip[chip])
	}
	all = top(all, func(a Architecture) int64 { return a.Bytes })
	return top(all, func(a Architecture) Seconds { return a.CPU }), kernels
}

func isVirtual(arch string) bool { return strings.HasPrefix(arch, "compute_") }

// chipOf returns the number of an NVIDIA architecture, which is all that a fatbin's header has, and any other as it is.
func chipOf(arch string) string {
	if _, chip, isNVIDIA := strings.Cut(arch, "_"); isNVIDIA {
		return strings.TrimRight(chip, "af")
	}
	return arch
}
