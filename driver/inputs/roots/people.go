package roots

import (
	"fmt"
	"strings"
)

// ForPeople spells the aliases in text by the setting that they come from. It is
// for records of earlier calls, whose roots may be gone.
func ForPeople(text string) string {
	for i := range maxRoots {
		name := "<base_dir>"
		if i > 0 {
			name = fmt.Sprintf("<base_dir %d>", i+1)
		}
		text = strings.ReplaceAll(text, fmt.Sprint("/proc/self/fd/", firstDescriptor+i), name)
	}
	return strings.NewReplacer(hereAlias, "<working directory>", above, "/..").Replace(text)
}

// CutAlias parts a path into the alias that starts it, if one does, and the way from there.
func CutAlias(path string) (alias, below string) {
	number, ok := strings.CutPrefix(path, "/proc/self/fd/")
	if !ok {
		return "", ""
	}
	number, below, _ = strings.Cut(number, "/")
	return "/proc/self/fd/" + number, below
}
