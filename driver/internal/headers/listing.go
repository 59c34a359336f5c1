package headers

import (
	"os"
	"strings"
)

// manyQuestions is how often a folder is asked for a name before it is listed.
// A long search path then costs a listing for each folder, and not a system
// call for each header in each folder.
const manyQuestions = 16

type listing struct {
	questions int
	names     map[string]bool // in lower case, for file systems that ignore it
}

// mayHold reports false only if a folder surely has no entry of this name.
func (t *Tracker) mayHold(dir, name string) bool {
	l := t.folders[dir]
	if l.names != nil {
		return l.names[strings.ToLower(name)]
	}
	if l.questions++; l.questions == manyQuestions {
		l.names = namesIn(dir)
	}
	t.folders[dir] = l
	return true
}

// namesIn lists a folder in lower case, or returns nil if it cannot.
func namesIn(dir string) map[string]bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil
	}
	names := map[string]bool{"": true, ".": true, "..": true}
	for _, entry := range entries {
		names[strings.ToLower(entry.Name())] = true
	}
	return names
}

// mayHaveHeld reports false only if a name that a folder lacks now was not there
// for any pass either. A header that was only probed leaves no other trace.
func (t *Tracker) mayHaveHeld(dir, name string) bool {
	if before := t.before[t.world.Stat(dir).ID]; before != nil {
		return before[strings.ToLower(name)]
	}
	return t.epoch.Precedes(dir)
}
