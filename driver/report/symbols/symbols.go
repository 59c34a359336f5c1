// Package symbols gives functions the names that their authors know.
package symbols

import (
	"os/exec"
	"regexp"
	"strings"
)

// Demangle replaces a name in each row. It asks binutils, since every hit would pay for the tables of a library. Without them the names stay.
func Demangle[T any](rows []T, name func(*T) *string) {
	var mangled []string
	for i := range rows {
		mangled = append(mangled, *name(&rows[i]))
	}
	if len(rows) == 0 {
		return
	}
	filter := exec.Command("c++filt", "--no-params")
	filter.Stdin = strings.NewReader(strings.Join(mangled, "\n") + "\n")
	out, err := filter.Output()
	if names := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n"); err == nil && len(names) == len(rows) {
		for i := range rows {
			*name(&rows[i]) = names[i]
		}
	}
}

// Brief leaves the namespaces out of a long name, so that the function's own stands first.
func Brief(name string) string {
	if len(name) <= 80 {
		return name
	}
	return regexp.MustCompile(`(\w+|\(anonymous namespace\))::`).ReplaceAllString(name, "")
}
