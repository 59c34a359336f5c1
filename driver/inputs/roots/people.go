package roots

import (
	"fmt"
	"strings"
)

// From undoes the aliases in the record of a call that ran in dir. It reports false if one is left, whose root only that call knew.
func From(dir, text string) (_ string, whole bool) {
	if strings.Contains(text, descriptors) {
		text = strings.NewReplacer(hereAlias, dir, above, "/..", resolved, "").Replace(text)
	}
	return text, !strings.Contains(text, descriptors)
}

// ForPeople spells the aliases in text by the setting that they come from. It is
// for records of earlier calls, whose roots may be gone.
func ForPeople(text string) string {
	for i := range maxRoots {
		name := "<base_dir>"
		if i > 0 {
			name = fmt.Sprintf("<base_dir %d>", i+1)
		}
		text = strings.ReplaceAll(text, fmt.Sprint(descriptors, firstDescriptor+i), name)
	}
	return strings.NewReplacer(hereAlias, "<working directory>", above, "/..", resolved, "").Replace(text)
}
