package places

import (
	"slices"
	"strconv"
	"strings"
)

// A Map is a prefix map: it names a folder, and what stands for it in __FILE__ or in debug records.
type Map struct {
	Old, New     string
	Macro, Debug bool
	// Unclear says that gcc and clang would part the option at different places.
	Unclear bool
}

// CutMap reads an option such as -ffile-prefix-map=OLD=NEW.
func CutMap(word string) (option string, m Map, ok bool) {
	option, value, _ := strings.Cut(word, "=")
	m.Old, m.New, ok = strings.Cut(value, "=")
	m.Macro, m.Debug = option == "-fmacro-prefix-map" || option == "-ffile-prefix-map", option == "-fdebug-prefix-map" || option == "-ffile-prefix-map"
	m.Unclear = strings.Contains(m.New, "=")
	return option, m, ok && strings.HasPrefix(option, "-f") && strings.HasSuffix(option, "-prefix-map")
}

// MapsIn returns those among a tool's words.
func MapsIn(words []string) (maps []Map) {
	for _, word := range words {
		if _, m, ok := CutMap(word); ok && !slices.Contains(maps, m) {
			maps = append(maps, m)
		}
	}
	return maps
}

// mapped returns a name as maps spell it. Of several that fit, some compilers take the last and others the longest.
func mapped(name string, maps []Map) (_ string, sure bool) {
	var last Map
	sure = true
	for _, m := range maps {
		if strings.HasPrefix(name, m.Old) {
			sure, last = sure && !m.Unclear && (len(m.Old) > len(last.Old) || m.Old == last.Old && m.New == last.New || last == Map{}), m
		}
	}
	return last.New + name[len(last.Old):], sure
}

// See adds files whose names code can see, as the compiler's maps spell them.
func (p *Place) See(files []string, maps []Map) {
	maps = slices.DeleteFunc(slices.Clone(maps), func(m Map) bool { return !m.Macro })
	for _, file := range files {
		name, sure := mapped(file, maps)
		p.Seen, p.Fixed = append(p.Seen, name), p.Fixed || !sure
	}
}

// Record gives the place the names that a compiler in dir writes into debug records.
func (p *Place) Record(dir string, maps []Map, byClang bool) {
	maps = slices.DeleteFunc(slices.Clone(maps), func(m Map) bool { return !m.Debug })
	spell := func(name string) string {
		name, sure := mapped(name, maps)
		again, _ := mapped(name, maps) // as the assembler does after gcc
		p.Fixed = p.Fixed || !sure || again != name
		return name
	}
	dir = spell(dir)
	p.Debug = []string{dir + "/"}
	for i, file := range p.Files {
		if strings.HasSuffix(file, "//") { // gcc's marker of the working directory
			continue
		}
		name := spell(file)
		if p.Debug = append(p.Debug, name); name != file {
			p.renamed = append(p.renamed, strconv.Itoa(i))
		}
		// clang parts a full path after the folders that it has in common with the directory.
		if common := commonFolder(name, dir+"/"); byClang && len(common) > 1 && common[0] == '/' {
			p.Debug = append(p.Debug, common, strings.TrimLeft(name[len(common):], "/"))
		}
	}
}

// commonFolder returns the longest that both names start with, with its slash.
func commonFolder(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return folderOf(a[:n])
}
