package driver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// stabilizeCUIDs replaces the ids that clang derives from the whole command line
// by ones that do not depend on the architectures or on base folders. Another
// architecture then leaves the others alone, and one source still links with itself.
func (w *workshop) stabilizeCUIDs(p *plan.Plan) {
	if !w.choosesCUID() {
		return
	}
	var given []string
	for _, s := range p.Steps {
		if cuid := s.Value("-cuid"); s.Kind == plan.Cc1 && cuid != "" {
			if !slices.Contains(given, cuid) {
				given = append(given, cuid)
			}
			s.Set("-cuid", w.cuid(slices.Index(given, cuid)))
		}
	}
}

// choosesCUID reports whether the ids are warpcc's to choose. In a link of
// relocatable code they are not, for clang has by then derived names from them.
func (w *workshop) choosesCUID() bool {
	inv := w.cmd.inv
	return inv.Style == flags.Clang && len(w.sources()) > 0 && !inv.Has("cuid") && !inv.Has("fuse-cuid") && (!w.links() || !inv.Has("fgpu-rdc"))
}

// cuid returns the id of the call's nth GPU source.
func (w *workshop) cuid(n int) string {
	h := cache.NewHasher("cuid").String("index", fmt.Sprint(n)).String("directory", w.world.Observe(facts.Call, facts.Directory).Value)
	for _, arg := range w.cmd.inv.Args {
		if !namesArchitecture(arg) && !strings.HasSuffix(arg.Name, "cuda-include-ptx") {
			h.String("argument", w.roots.Portable(arg.String()))
		}
	}
	if w.roots.InUse() {
		// The files of two projects can then have the same names.
		for _, source := range w.sources() {
			h.String("text", w.world.Observe(facts.File, source).Value)
		}
	}
	return h.Key().String()[:16]
}
