package features

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/flags"
)

// The kinds of entry in the variable "inputs".
const (
	fileItem         = "file"
	languageItem     = "language"
	libraryItem      = "library"
	folderItem       = "folder"
	linkerItem       = "linker"
	deviceLinkerItem = "device_linker"
)

// arrangeInputs turns the files and link options, as they came, into what means the same to the back end.
func (t *translation) arrangeInputs() error {
	items := t.lists[linkItems]
	if !slices.Contains(links, t.job.link) {
		items = slices.DeleteFunc(items, func(e entry) bool { return e.kind != fileItem })
	}
	arrange := t.inputsForClang
	if t.backend == flags.NVCC {
		arrange = t.inputsForNVCC
	}
	var err error
	t.lists[linkItems], err = arrange(items)
	return err
}

// languageName returns the value of -x for a language, or "" if the file's name must tell.
func languageName(l flags.Language) string {
	switch l {
	case flags.CUDA:
		return "cu"
	case flags.HIP:
		return "hip"
	case flags.C:
		return "c"
	case flags.CXX:
		return "c++"
	default:
		return ""
	}
}

// languageByName returns what a compiler takes a file for when no -x applies.
func languageByName(style flags.Style, path string) flags.Language {
	inv, err := flags.Parse(style, []string{"file" + filepath.Ext(path)})
	if err != nil {
		return flags.Unknown
	}
	return inv.Inputs[0].Language
}

func (t *translation) inputsForClang(items []entry) ([]entry, error) {
	asNVCC := t.foreign() && t.job.link == actionLink
	if asNVCC {
		items = t.linkedAsNVCC(items)
	}
	var arranged []entry
	inputs, current := t.inv.Inputs, ""
	for _, item := range items {
		if item.kind == fileItem {
			language := inputs[0].Language
			inputs = inputs[1:]
			switch {
			case language == flags.PTXSource, language == flags.DeviceCode:
				return nil, fmt.Errorf("cannot translate %s for clang: it takes no %s as an input", item.value, language)
			case language == flags.CUDA && t.set.enabled(modeHIP):
				language = flags.HIP
			case !t.foreign() && language == languageByName(flags.Clang, item.value):
				language = flags.Unknown // no -x, as clang++ takes a .c file for C++
			}
			if name := cmp.Or(languageName(language), "none"); name != current && t.job.compile != "" {
				arranged, current = append(arranged, entry{languageItem, name}), name
			}
		}
		arranged = append(arranged, item)
	}
	return arranged, nil
}

// linkedAsNVCC orders a link as nvcc does: by kind, with the CUDA runtime last, and all in one group.
func (t *translation) linkedAsNVCC(items []entry) []entry {
	order := []string{fileItem, linkerItem, folderItem, libraryItem}
	slices.SortStableFunc(items, func(a, b entry) int { return slices.Index(order, a.kind) - slices.Index(order, b.kind) })
	if !t.set.enabled("cuda_libraries") && !t.set.forAMD(t.inv) {
		if folder := t.set.inputs.CUDALib; folder != "" {
			items = append(items, entry{folderItem, filepath.Join(folder, "stubs")}, entry{folderItem, folder})
		}
		var libraries []string
		if t.last(deviceRuntime) != "none" {
			libraries = []string{"cudadevrt"}
		}
		switch t.last(runtime) {
		case "none":
		case "shared":
			libraries = append(libraries, "cudart")
		default:
			libraries = append(libraries, "cudart_static", "rt", "pthread", "dl")
		}
		for _, name := range libraries {
			items = append(items, entry{libraryItem, name})
		}
	}
	return slices.Concat([]entry{{linkerItem, "--start-group"}}, items, []entry{{linkerItem, "--end-group"}})
}

// positional are the linker's options that act on the libraries after them.
var positional = []string{"whole-archive", "as-needed", "no-as-needed", "Bstatic", "Bdynamic", "static", "push-state"}

func (t *translation) inputsForNVCC(items []entry) ([]entry, error) {
	var arranged []entry
	x, err := t.languageForNVCC()
	if err != nil {
		return nil, err
	}
	if x != "" {
		arranged = append(arranged, entry{languageItem, x})
	}
	// nvcc sorts its arguments by kind. What must keep its place goes behind -Xlinker, and the device link is told apart.
	inputs, inPlace := t.inv.Inputs, false
	for _, item := range items {
		language := flags.Object
		if item.kind == fileItem {
			language, inputs = inputs[0].Language, inputs[1:]
		}
		switch {
		case !t.foreign() || t.job.link != actionLink:
			arranged = append(arranged, item)
		case item.kind == libraryItem && inPlace:
			arranged = append(arranged, entry{linkerItem, "-l" + item.value}, entry{deviceLinkerItem, "-l" + item.value})
		case language == flags.Archive && inPlace:
			arranged = append(arranged, entry{linkerItem, item.value}, entry{deviceLinkerItem, item.value})
		case language == flags.Unknown, language == flags.SharedLibrary && inPlace:
			arranged = append(arranged, entry{linkerItem, item.value})
		default:
			inPlace = inPlace || item.kind == linkerItem && slices.Contains(positional, strings.TrimLeft(item.value, "-"))
			arranged = append(arranged, item)
		}
	}
	return arranged, nil
}

// languageForNVCC returns the one -x that nvcc needs, or "" if the files' names tell their languages.
func (t *translation) languageForNVCC() (string, error) {
	for _, in := range t.inv.Inputs {
		if !in.Language.IsSource() || in.Language == languageByName(flags.NVCC, in.Path) {
			continue
		}
		if languageName(in.Language) == "" || hasInput(t.inv, func(l flags.Language) bool { return l != in.Language }) {
			return "", fmt.Errorf("cannot translate %s for nvcc, whose -x holds for every input: compile it in a call of its own", in.Path)
		}
		return languageName(in.Language), nil
	}
	return "", nil
}

func isCUDARuntime(item entry) bool {
	name := filepath.Base(item.value)
	if item.kind == libraryItem {
		name = "lib" + name + "."
	}
	return strings.HasPrefix(name, "libcudart.") || strings.HasPrefix(name, "libcudart_static.")
}
