package facts

import (
	"os"
	"strings"
)

// Names are those in a folder, in lower case, for file systems that ignore it.
type Names map[string]bool

// NamesIn lists a folder, or returns nil if it cannot.
func NamesIn(dir string) Names {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil
	}
	names := Names{"": true, ".": true, "..": true}
	for _, entry := range entries {
		names[strings.ToLower(entry.Name())] = true
	}
	return names
}

// MayHave reports false only if the folder surely had no entry of this name.
func (n Names) MayHave(name string) bool { return n == nil || n[strings.ToLower(name)] }
