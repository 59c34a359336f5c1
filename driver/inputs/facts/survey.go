package facts

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A survey is how some folders stood before a compile. A build changes the times
// of the folders that it writes to, so those cannot tell what else became of them.
type survey struct {
	seats      map[seat]watch
	names      map[FileID]Names
	watches    map[FileID]watch // of the folders in names
	departures *departures
}

// kept reports whether a folder is known to have had its seat all along.
func (v survey) kept(s seat) bool {
	w, watched := v.seats[s]
	return watched && !v.departures.mayInclude(departure{watch: w})
}

// A seat is a folder under its name in its parent.
type seat struct {
	parent, folder FileID
	name           string
}

// What a survey spends on folders that nobody named.
const (
	surveyEntries = 1000
	openingCost   = 16       // in entries
	largeFolder   = 32 << 10 // in bytes; it would use up all
)

// Survey notes the folders that a compile is about to search, those that lead to
// them, and the nearest below and beside them. Nothing else may use o meanwhile.
func (o *Observer) Survey(dirs []string) {
	o.before = survey{map[seat]watch{}, map[FileID]Names{}, map[FileID]watch{}, newDepartures()}
	w := walk{seen: map[string]bool{}, visit: func(path string, st *unix.Stat_t) bool {
		if !isFolder(st) {
			return true
		}
		if w, ok := o.before.departures.watch(path, ofFolder); ok {
			s, _ := seatOf(path, st)
			o.before.seats[s] = w
		}
		return true
	}}
	w.along(o.Env.PhysicalDir, 0)

	var queue []string
	for _, dir := range dirs {
		queue = append(queue, o.Roots.Actual(dir))
	}
	for i, budget := 0, surveyEntries; i < len(queue) && budget > 0; i++ {
		dir, named := queue[i], i < len(dirs)
		w.along(dir, 0)
		var st unix.Stat_t
		if unix.Stat(dir, &st) != nil || o.before.names[idOf(&st)] != nil || !named && st.Size > largeFolder {
			continue
		}
		if w, ok := o.before.departures.watch(dir, ofNames); ok {
			o.before.watches[idOf(&st)] = w
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			continue
		}
		o.before.names[idOf(&st)] = namesOf(entries)
		for _, entry := range entries {
			if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				queue = append(queue, dir+"/"+entry.Name())
			}
		}
		if named {
			queue = append(queue, dir+"/..")
		} else {
			budget -= len(entries) + openingCost
		}
	}
}

// MayHaveHeld reports false only if a name that is missing from a folder, or is a link to nothing, has been so since e.
func (o *Observer) MayHaveHeld(dir, name string, e Epoch) bool {
	if o.changes(e).along(o.Roots.Actual(dir)+"/"+name, 0) != "" {
		return true
	}
	var st unix.Stat_t
	if unix.Stat(o.Roots.Actual(dir), &st) != nil || !o.changedSince(e, o.Roots.Actual(dir), &st) {
		return false
	}
	before := o.before.names[idOf(&st)]
	if before == nil {
		return true
	}
	if w, watched := o.before.watches[idOf(&st)]; watched && o.before.departures.mayInclude(departure{w, name}) {
		return true
	}
	// If another spelling is still there, the file system tells the two apart.
	for spelling := range strings.SplitSeq(before[strings.ToLower(name)], "/") {
		if spelling != "" && o.Stat(dir+"/"+spelling) == (Info{}) {
			return true
		}
	}
	return false
}

// seatOf also returns the status of the parent.
func seatOf(path string, st *unix.Stat_t) (seat, *unix.Stat_t) {
	var parent unix.Stat_t
	if unix.Stat(parentOf(path), &parent) != nil {
		return seat{}, st
	}
	return seat{idOf(&parent), idOf(st), filepath.Base(path)}, &parent
}

// parentOf does not clean the path: ".." after a link is the kernel's to resolve.
func parentOf(path string) string {
	dir, _ := filepath.Split(path)
	return dir + "."
}

func idOf(st *unix.Stat_t) FileID   { return FileID{st.Dev, st.Ino} }
func isFolder(st *unix.Stat_t) bool { return st.Mode&unix.S_IFMT == unix.S_IFDIR }

// A walk visits all that the kernel passes in resolving paths, each once: every
// part of a path, and of the target of each link.
type walk struct {
	visit func(path string, st *unix.Stat_t) bool
	seen  map[string]bool
}

// along returns the first path that visit refuses, or "".
func (w walk) along(path string, links int) string {
	const mostLinks = 40 // the kernel's limit
	path = strings.TrimRight(path, "/")
	if path == "" || w.seen[path] || links > mostLinks {
		return ""
	}
	w.seen[path] = true
	dir, name := filepath.Split(path)
	if refused := w.along(dir, links); refused != "" || name == "." || name == ".." {
		return refused
	}
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return ""
	}
	if !w.visit(path, &st) {
		return path
	}
	if st.Mode&unix.S_IFMT != unix.S_IFLNK {
		return ""
	}
	target, _ := os.Readlink(path) // if it has just gone, it leads nowhere
	if !filepath.IsAbs(target) {
		target = dir + target
	}
	return w.along(target, links+1)
}

// Names are those in a folder by their lower case, for file systems that ignore
// case. Each has its spellings, joined by slashes.
type Names map[string]string

// NamesIn lists a folder, or returns nil if it cannot.
func NamesIn(dir string) Names {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil
	}
	return namesOf(entries)
}

func namesOf(entries []os.DirEntry) Names {
	names := make(Names, len(entries))
	for _, entry := range entries {
		lower, spellings := strings.ToLower(entry.Name()), entry.Name()
		if others := names[lower]; others != "" {
			spellings += "/" + others
		}
		names[lower] = spellings
	}
	return names
}

// MayHave reports false only if the folder surely had no entry of this name.
func (n Names) MayHave(name string) bool {
	return n == nil || name == "" || name == "." || name == ".." || n[strings.ToLower(name)] != ""
}
