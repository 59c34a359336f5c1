package setup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mesonLanguages gives the variable by which users choose each compiler, and the names that Meson tries otherwise.
var mesonLanguages = []struct {
	name, variable string
	programs       []string
}{
	{"c", "CC", []string{"cc", "gcc", "clang"}},
	{"cpp", "CXX", []string{"c++", "g++", "clang++"}},
	{"cuda", "", []string{"nvcc"}},
}

// forMeson gives "meson setup" a machine file that names the links in bin. Meson writes a compiler
// that it found on PATH by its bare name, so its build folder would otherwise forget them.
// The file goes first, so that any of the user's outranks it.
func (m Machine) forMeson(command []string, bin string) ([]string, error) {
	// A machine file has no way to quote these.
	if len(command) < 2 || filepath.Base(command[0]) != "meson" || command[1] != "setup" || strings.ContainsAny(bin, `'\@`) {
		return command, nil
	}
	lines := []string{"[binaries]\n"}
	for _, language := range mesonLanguages {
		programs := language.programs
		if chosen := os.Getenv(language.variable); chosen != "" {
			programs = []string{chosen}
		}
		if i := slices.IndexFunc(programs, func(name string) bool { return exists(bin + "/" + name) }); i >= 0 {
			lines = append(lines, language.name+" = '"+filepath.Join(bin, programs[i])+"'\n")
		} else if path := programs[0]; filepath.IsAbs(path) && m.caches(filepath.Base(path)) && !strings.ContainsAny(path, ` '\@`) {
			lines = append(lines, language.name+" = ['"+bin+"/warpcc', '"+path+"']\n")
		}
	}
	f := newFolder("")
	f.file("meson.ini", strings.Join(lines, ""))
	dir, err := m.place(f)
	return slices.Insert(slices.Clone(command), 2, "--native-file="+filepath.Join(dir, "meson.ini")), err
}
