package relocate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// moveGCC frees the steps from the location of a gcc that lies in a base directory, as conda's
// does. gcc finds its headers from the path by which it is called, and these options keep it from
// resolving that path.
func (m Move) moveGCC(ask dryrun.Func, p *plan.Plan) error {
	for _, s := range p.Steps {
		if len(s.Expansion) == 0 {
			continue
		}
		// Only a gcc that has found its compiler proper from its own place says it like this.
		prefix, _, isMovable := strings.Cut(s.Expansion[0][0], "/bin/../lib")
		if _, inRoot := m.AliasOf(prefix); !isMovable || !inRoot {
			continue
		}
		tool, err := toolchain.Identify(m.cmd.Env, s.Tool, p.Env...)
		if err != nil || tool.Opaque { // a wrapper calls gcc by a path of its own
			continue
		}
		driver := filepath.Join(prefix, "bin", filepath.Base(tool.Path))
		if !toolchain.SameFile(driver, tool.Path) {
			continue
		}
		p.Basis.Add(tool.Basis)
		p.Basis.Files = append(p.Basis.Files, tool.Path)
		s.Tool, s.Expansion = m.ForTool(driver), nil
		s.Args = slices.Insert(s.Args, 0, "-no-canonical-prefixes", "-fno-canonical-system-headers")
		if m.cmd.Plain {
			profiles := s.Files
			err := dryrun.Expand(ask, m.cmd.Env, p, s)
			s.Files = append(s.Files, profiles...)
			return err
		}
	}
	return dryrun.ExpandHost(ask, m.cmd.Env, p)
}
