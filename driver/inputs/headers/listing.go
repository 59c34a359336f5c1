package headers

import "github.com/warpcc/warpcc/driver/inputs/facts"

// manyQuestions is how often a folder is asked for a name before it is listed.
// A long search path then costs a listing for each folder, and not a system
// call for each header in each folder.
const manyQuestions = 16

type listing struct {
	questions int
	names     facts.Names
}

// mayHold reports false only if a folder surely has no entry of this name.
func (t *Tracker) mayHold(dir, name string) bool {
	l := t.folders[dir]
	if l.names != nil {
		return l.names.MayHave(name)
	}
	if l.questions++; l.questions == manyQuestions {
		l.names = facts.NamesIn(dir)
	}
	t.folders[dir] = l
	return true
}
