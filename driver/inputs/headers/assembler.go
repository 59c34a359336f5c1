package headers

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
)

// An Assembly is one run of the GNU assembler.
type Assembly struct {
	Source string // the file that was compiled to assembly
	Args   []string
	Read   []string // the prerequisites in its depfile
}

// TrackAssembly returns the facts on which an assembler that has just run depends.
func (t *Tracker) TrackAssembly(a Assembly) (facts.Set, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.newReplay(Pass{})
	dirs := append([]string{"."}, values(a.Args, "-I")...)
	for _, path := range a.Read {
		switch there := r.world.Stat(path).What == facts.Present; {
		case plan.InScratch(path):
			continue
		case !there && path == filepath.Base(a.Source):
			continue // the name in the .file directive is listed, but not opened
		case !there && isTemporaryOfGCC(path):
			continue // behind a wrapper, gcc keeps the user's folder for temporary files
		case !there:
			return nil, fmt.Errorf("the assembler lists %s, which is not there", path)
		}
		r.state(facts.File, strings.TrimPrefix(path, "./"))
		r.stateAll(r.world.Given(path))
		// The list does not say by which name a file was asked for, so each counts.
		for i, dir := range dirs {
			if name, ok := strings.CutPrefix(path, dir+"/"); ok {
				r.passOver(dirs[:i], name)
			}
		}
		if filepath.IsAbs(path) {
			r.passOver(dirs, path) // .include puts each folder even before a full path
		}
	}
	return r.facts(), nil
}

func isTemporaryOfGCC(path string) bool {
	matches, _ := filepath.Match("cc??????.s", filepath.Base(path)) // the pattern is well formed
	return matches
}
