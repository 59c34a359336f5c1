package facts

import (
	"os"
	"strings"
)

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
