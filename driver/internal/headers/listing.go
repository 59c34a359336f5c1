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
		if entries, err := os.ReadDir(dir); err == nil {
			l.names = map[string]bool{"": true, ".": true, "..": true}
			for _, entry := range entries {
				l.names[strings.ToLower(entry.Name())] = true
			}
		}
	}
	t.folders[dir] = l
	return true
}
