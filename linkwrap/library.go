package linkwrap

import (
	"cmp"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// A Place is where one folder may hold a library.
type Place struct{ Shared, Archive string }

// Places returns where the host linker and nvlink look for the library of an
// option -lNAME, in order. dirs are the folders of the options -L.
func Places(env process.Env, name string, dirs []string) []Place {
	var places []Place
	for _, dir := range slices.Concat(dirs, env.List("LIBRARY_PATH")) {
		dir = cmp.Or(dir, ".")
		place := Place{dir + "/lib" + name + ".so", dir + "/lib" + name + ".a"}
		if file, exact := strings.CutPrefix(name, ":"); exact {
			place.Archive = dir + "/" + file
		}
		places = append(places, place)
	}
	return places
}
