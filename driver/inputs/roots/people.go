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
		text = strings.ReplaceAll(text, fmt.Sprint(descriptors, firstDescriptor+i), name)
	}
	return strings.NewReplacer(hereAlias, "<working directory>", above, "/..", resolved, "").Replace(text)
}
