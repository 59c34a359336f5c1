package setup

import (
	"os"
	"path/filepath"

	"github.com/warpcc/warpcc/driver"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// Shims returns a folder of links for PATH. It has one only for a compiler that
// exists, since build systems and hipcc take a name on PATH as proof of that.
func (m Machine) Shims(dir string) Folder {
	f := newFolder(dir)
	f.link("warpcc-cc", m.Warpcc)
	f.link("warpcc-c++", m.Warpcc)
	if _, err := toolchain.FindToolkit(driver.Hints(m.Settings)); err == nil {
		f.link("nvcc", m.Warpcc)
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		programs, _ := os.ReadDir(folder) // PATH may name folders that do not exist
		for _, program := range programs {
			if _, isCompiler := driver.StyleOfProgram(program.Name()); !isCompiler {
				continue
			}
			if _, err := toolchain.Next(program.Name()); err == nil {
				f.link(program.Name(), m.Warpcc)
			}
		}
	}
	return f
}
