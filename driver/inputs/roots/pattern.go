package roots

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A pattern stands for folders whose names are not known beforehand. It is matched
// against the paths that a call spells out, never against the disk, where the
// folders of other builds come and go.

// maxRoots keeps the aliases below the descriptors that a call sets aside.
const maxRoots = 64

// isPattern reports whether dir has wildcards. A folder that has just that name stands for itself.
func isPattern(dir string) bool {
	return strings.ContainsAny(dir, `*?[\`) && !isFolder(dir)
}

// QuotePattern returns a pattern that fits a path.
func QuotePattern(path string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `:`, `?`).Replace(path) // a colon would end an entry of base_dir
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// matches reports whether the names along a path fit those of a pattern, in which ** is any number of names.
func matches(pattern, names []string) bool {
	for len(pattern) > 0 {
		last := pattern[len(pattern)-1]
		if pattern = pattern[:len(pattern)-1]; last == "**" {
			for n := range len(names) + 1 {
				if matches(pattern, names[:n]) {
					return true
				}
			}
			return false
		}
		if len(names) == 0 {
			return false
		}
		name := names[len(names)-1]
		if fits, _ := filepath.Match(last, name); !fits || name == "." || name == ".." {
			return false
		}
		names = names[:len(names)-1]
	}
	return len(names) == 0
}

func namesOf(path string) []string { return strings.Split(strings.TrimPrefix(path, "/"), "/") }

// A folder is one on the way to a path that a call spells out.
type folder struct {
	path  string
	names []string
}

// foldersIn lists the folders that words lead through, in order and outer ones first.
// A path below one of named counts only from there on, since that root claims it.
func foldersIn(words []string, named []base) []folder {
	var folders []folder
	seen := map[string]bool{}
	for _, word := range words {
		for start := range Starts(word) {
			path, end := word[start:], 1
			for _, x := range named {
				for _, spelling := range []string{x.path, x.physical} {
					if spelling != "/" && strings.HasPrefix(path, spelling) && endsPath(path[len(spelling):]) {
						end = max(end, len(spelling)+1)
					}
				}
			}
			for ; end <= len(path) && !strings.HasPrefix(path[end-1:], ":/"); end++ {
				if dir := path[:end]; endsPath(path[end:]) && !seen[dir] {
					seen[dir] = true
					folders = append(folders, folder{dir, namesOf(dir)})
				}
			}
		}
	}
	return folders
}

// Starts yields each place in a word at which an absolute path starts.
func Starts(word string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range len(word) {
			if word[i] == '/' && startsPath(word[:i]) && !yield(i) {
				return
			}
		}
	}
}

// matching returns the outermost of folders that fit a pattern.
func matching(pattern string, folders []folder) []string {
	var found []string
	names := namesOf(pattern)
	for _, f := range folders {
		if matches(names, f.names) && !slices.ContainsFunc(found, func(outer string) bool { return Within(f.path, outer) }) && isFolder(f.path) {
			found = append(found, f.path)
		}
	}
	return found
}
