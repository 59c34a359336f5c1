package warm

import "strings"

// gcc leaves the state of pragmas out of a precompiled header. So a prefix
// cannot end within a push, nor after a pragma that is not known to leave no state.

// knownPragmas tells pragmas by how they start, without spaces.
var knownPragmas = []struct {
	start  string
	stack  string // that it concerns
	change int    // of that stack's height; a pragma with a stack and no change needs a push before it
}{
	{"GCCvisibilitypush", "visibility", 1}, {"GCCvisibilitypop", "visibility", -1},
	{"GCCpush_options", "options", 1}, {"GCCpop_options", "options", -1}, {"GCCtarget", "options", 0}, {"GCCoptimize", "options", 0},
	{"pack(push", "pack", 1}, {"pack(pop)", "pack", -1}, {"pack(pop", "never pushed", 0}, {"pack(", "pack", 0},
	// Where the loss of these matters, gcc prints a warning too many, which is
	// noticed. The loss of a "diagnostic warning" would not be.
	{start: "GCCdiagnosticpush"}, {start: "GCCdiagnosticpop"}, {start: "GCCdiagnosticignored"},
	// These concern the next statement.
	{start: "unroll"}, {start: "GCCunroll"}, {start: "GCCivdep"}, {start: "ompparallel"}, {start: "ompfor"},
	{start: "ompsimd"}, {start: "ompatomic"}, {start: "ompcritical"}, {start: "ompbarrier"},
}

// pushes holds the height of each stack that is not empty.
type pushes map[string]int

// follow takes in what comes after "#pragma", and reports whether a later pop will undo all of it.
func (p pushes) follow(pragma string) bool {
	pragma = strings.ReplaceAll(pragma, " ", "")
	for _, known := range knownPragmas {
		if !strings.HasPrefix(pragma, known.start) {
			continue
		}
		if known.stack != "" && known.change <= 0 && p[known.stack] == 0 {
			return false
		}
		if p[known.stack] += known.change; p[known.stack] == 0 {
			delete(p, known.stack)
		}
		return true
	}
	return false
}
