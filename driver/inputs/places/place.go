// Package places lets a result that was made in one place serve in another.
//
// Tools always see the true paths. A step's key holds only the shape of its [Place], and the place is
// stored with the result. Whoever finds that result elsewhere makes a [Move] of the two places, which puts the
// present names into messages, assembly, PTX and ELF files. It renames only whole names, and only
// where code cannot see them. If an old folder is named anywhere else, it refuses, and the step runs.
package places

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/cache"
)

// A Place holds the names by which a step's result tells where it was made.
type Place struct {
	// Dir is the working directory.
	Dir string
	// Files are spelled as in line markers and messages.
	Files []string
	// Debug holds the names in debug records. One that ends in a slash stands for a folder.
	Debug []string
	// IDs are the parts of symbols that follow from a path. Each has the same length everywhere.
	IDs []string
	// Quoted holds the content of each of Files that messages may quote, and else "".
	Quoted []string

	// Seen holds the names that code can see, which must therefore stay the same.
	Seen []string
	// Fixed says that names may reach the result in any way, so that all must.
	Fixed bool
	// Wraps says that the lines of messages are broken by their length.
	Wraps bool

	// renamed holds the numbers of the files to which a map gives another name in debug records. gcc's DWARF 4 lists those twice.
	renamed []string
	// asSpelled says that the tool takes a backslash for a letter.
	asSpelled bool
}

// Shape digests all that two places must agree in for a result to move between them.
func (p Place) Shape() cache.Digest {
	if p.Fixed {
		return p.Digest()
	}
	ids := make([]string, len(p.IDs))
	for i, id := range p.IDs {
		ids[i] = strconv.Itoa(len(id))
	}
	h := cache.NewHasher("shape").Strings("seen", p.Seen).Strings("ids", ids).Strings("renamed", p.renamed)
	// Tools list each folder of their debug records once, and gcc keeps the shortest strings apart from the others.
	const shortest = len("/abc/")
	h.Strings("files", p.shapeOf(p.Files, func(string) bool { return true }, filepath.Clean))
	h.Strings("debug", p.shapeOf(p.Debug, func(folder string) bool { return folder[0] == '/' && len(folder) >= shortest }, folderOf))
	return cache.Digest(h.Key())
}

// shapeOf reduces each name whose folder may move to its last part, and to which earlier ones are the same or akin.
func (p Place) shapeOf(names []string, mayMove func(folder string) bool, kin func(name string) string) []string {
	shape, same, akin := make([]string, len(names)), map[string]int{}, map[string]int{}
	first := func(seen map[string]int, name string, i int) string {
		seen[name] = cmp.Or(seen[name], i+1)
		return strconv.Itoa(seen[name]) + " "
	}
	for i, name := range names {
		if folder := folderOf(name); strings.Trim(folder, "./") != "" && (p.asSpelled || isPlain(name)) && mayMove(folder) {
			shape[i] = "*/" + name[len(folder):]
		} else {
			shape[i] = "=" + name
		}
		shape[i] = first(same, name, i) + first(akin, kin(name), i) + shape[i]
	}
	return shape
}

// isPlain reports whether every tool writes a name in one piece, and escapes at most its accents.
func isPlain(name string) bool {
	const longest = 240 // gcc breaks a longer string into several directives
	return len(name) < longest && !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == 0x7f })
}

// folderOf returns a name up to its last slash. It does not clean it, as tools do not.
func folderOf(name string) string { return name[:strings.LastIndexByte(name, '/')+1] }

// Digest tells a place from every other.
func (p Place) Digest() cache.Digest {
	p.Quoted = nil
	return cache.Digest(cache.NewHasher("place").Digest("names", cache.Sum(p.Encode())).Strings("seen", p.Seen).Key())
}

// lists returns the stored ones by their tags.
func (p *Place) lists() map[byte]*[]string {
	return map[byte]*[]string{'f': &p.Files, 'd': &p.Debug, 'i': &p.IDs, 'q': &p.Quoted}
}

// Encode returns the stored form: the working directory, and then each name after a NUL and the tag of its list.
func (p Place) Encode() []byte {
	data, lists := []byte(p.Dir), p.lists()
	for _, tag := range []byte("fdiq") {
		for _, name := range *lists[tag] {
			data = append(append(data, 0, tag), name...)
		}
	}
	return data
}

// Decode reads what Encode wrote.
func Decode(data []byte) (p Place) {
	dir, rest, _ := strings.Cut(string(data), "\x00")
	lists := p.lists()
	for name := range strings.SplitSeq(rest, "\x00") {
		if name != "" && lists[name[0]] != nil {
			*lists[name[0]] = append(*lists[name[0]], name[1:])
		}
	}
	p.Dir = dir
	return p
}

// WithoutFolders returns a text with only the last part of each of some files' names.
func WithoutFolders(text []byte, files []string) []byte {
	if len(text) == 0 {
		return text
	}
	for _, file := range longestFirst(slices.Clone(files)) {
		if folder := folderOf(file); folder != "" && folder != file {
			text = replace(text, file, file[len(folder):])
		}
	}
	return text
}

func longestFirst(names []string) []string {
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return names
}

// replace is bytes.ReplaceAll without the copy of a text that does not change.
func replace(text []byte, old, now string) []byte {
	if old == now || !bytes.Contains(text, []byte(old)) {
		return text
	}
	return bytes.ReplaceAll(text, []byte(old), []byte(now))
}
