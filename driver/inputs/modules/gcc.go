package modules

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"strings"
)

// MapperVariable can name a mapper in place of the option.
const MapperVariable = "CXX_MODULE_MAPPER"

// A Mapper gives the files of gcc's modules.
type Mapper struct {
	root  string
	files map[string]string // nil where they are named after their modules
}

// ReadMapper returns the one that -fmodule-mapper names, or with "" gcc's own. It takes only a file of named modules.
func ReadMapper(path string) (Mapper, error) {
	if path == "" {
		return Mapper{root: "gcm.cache"}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || strings.ContainsAny(path, "=|<>:?") {
		return Mapper{}, errors.New("the mapper " + path + " is no plain file")
	}
	text, err := os.ReadFile(path)
	m := Mapper{files: map[string]string{}}
	for line := range strings.SplitSeq(string(text), "\n") {
		switch words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' }); {
		case len(words) == 0:
		case len(words) != 2 || strings.Contains(words[0], "/") || m.files[words[0]] != "":
			return m, fmt.Errorf("the mapper %s has the line %q", path, line)
		case words[0] == "$root":
			m.root = words[1]
		default:
			m.files[words[0]] = words[1]
		}
	}
	return m, err
}

// File returns that of a module, or "" if it has none.
func (m Mapper) File(module string) string {
	if m.files == nil {
		return m.inRoot(strings.ReplaceAll(module, ":", "-") + ".gcm")
	}
	return m.inRoot(m.files[module])
}

// HeaderUnit returns the file that gcc would import in place of a header, if it were there.
func (m Mapper) HeaderUnit(header string) string {
	if !strings.HasPrefix(header, "/") {
		header = "/,/" + strings.TrimPrefix(header, "./")
	}
	for strings.Contains(header, "/../") {
		header = strings.ReplaceAll(header, "/../", "/,,/")
	}
	return m.inRoot(strings.TrimLeft(header, "/") + ".gcm")
}

func (m Mapper) inRoot(file string) string {
	if file == "" || file[0] == '/' || m.root == "" || m.root == "." {
		return file
	}
	return m.root + "/" + file
}

// ImportsOf returns the files that gcc may read for the imports of a module file: those that
// it recorded in the section which is meant for people, and those that the mapper gives now.
func (m Mapper) ImportsOf(path string) (files []string, _ error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the module file %s: %w", path, err)
	}
	defer f.Close()
	section := f.Section(".gnu.c++.README")
	if section == nil {
		return nil, errors.New(path + " does not list its imports")
	}
	text, err := section.Data()
	for line := range strings.SplitSeq(string(text), "\x00") {
		if label, rest, _ := strings.Cut(line, ": "); label == "import" || label == "export" {
			module, file, _ := strings.Cut(rest, " ")
			files = append(files, m.inRoot(file), m.File(module))
		}
	}
	return files, err
}
